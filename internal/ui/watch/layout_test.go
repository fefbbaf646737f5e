package watch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
)

func crowded() View {
	output := strings.Split(strings.Repeat("出力\t\x1b[2Jof a box,", 60)+"the last line", ",")
	v := View{Now: time.Now(), Recent: []record.Status{{RunID: "earlier"}}, Output: output}
	v.Status = record.Status{
		Status: record.Running, TotalTasks: 100, RemainingTasks: 40, CostUSD: 30, MaxCostUSD: 20,
		CurrentTask: &record.Task{ID: "60", Title: "長い題名\n60"},
	}
	for i := range 100 {
		item := record.Item{ID: fmt.Sprint(i), Title: fmt.Sprint("長い題名\n", i), State: plan.Open}
		v.State.Items = append(v.State.Items, item)
	}
	return v
}

func TestFrameFitsAnyWindow(t *testing.T) {
	v := crowded()
	for _, columns := range []int{1, 2, 7, 12, 13, 30, 51, 80, 300} {
		for rows := 1; rows < 45; rows++ {
			frame := v.frame(Display{Columns: columns, Terminal: true}, rows)
			for _, row := range frame {
				if cells(row) > columns || strings.ContainsAny(row, "\x1b\n\t") {
					t.Fatalf("%dx%d has the row %q", columns, rows, row)
				}
			}
			all := strings.Join(frame, "\n")
			roomy := columns >= 30 && rows >= 13
			showsBoth := strings.Contains(all, "[>] 60") && strings.Contains(all, "the last line")
			if len(frame) != rows || (roomy && !showsBoth) {
				t.Fatalf("%dx%d:\n%s", columns, rows, all)
			}
		}
	}
}

func TestWideCharactersTakeTwoColumns(t *testing.T) {
	if got := (line{{text: "e\u0301日本語"}}).render(5, false); got != "e\u0301日…" {
		t.Errorf("got %q", got)
	}
}

func TestTimeLeftFollowsThePaceUpToTheLimit(t *testing.T) {
	v := View{Now: time.Now()}
	v.Status = record.Status{
		Status: record.Running, ElapsedSeconds: 3000, UpdatedAt: v.Now.Add(-10 * time.Minute), MaxHours: 8,
	}
	v.State.Items = []record.Item{
		{State: plan.Done}, {State: plan.Open}, {State: plan.Open},
		{State: plan.Open, AgentAdded: true}, {State: plan.Blocked},
	}
	if _, known := v.timeLeft(); known {
		t.Error("an estimate before any item is finished")
	}
	v.State.Items[0].Grade = record.Checked
	for hours, want := range map[float64]time.Duration{8: 2 * time.Hour, 1.5: 30 * time.Minute} {
		v.Status.MaxHours = hours
		if got, _ := v.timeLeft(); got != want {
			t.Errorf("within %v hours: %v, want %v", hours, got, want)
		}
	}
}
