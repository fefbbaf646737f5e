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

func busyLanes(n int) (tasks []record.LaneTask) {
	phases := []record.LanePhase{record.LaneQueued, record.LaneWorking, record.LaneVerifying, record.LaneWaiting}
	for lane := 1; lane <= n; lane++ {
		task := record.LaneTask{
			Task: record.Task{ID: fmt.Sprint("T", lane), Title: "Add the 長い\x1b[2J\ncart"}, Step: "build",
			Lane: lane, Pass: 20 + lane, Phase: phases[lane%4], Place: n - lane,
			StartedAt: time.Now().Add(-time.Duration(lane) * 17 * time.Second),
		}
		if task.Phase == record.LaneWaiting {
			task.WaitingFor = "a rate limit"
		}
		tasks = append(tasks, task)
	}
	return tasks
}

func TestLanesFitAnyWindow(t *testing.T) {
	v := crowded()
	v.Status.Lanes = 16
	v.Status.Tasks = busyLanes(16)
	v.State.Items[0].State = plan.SetAside
	for _, v.chosen = range []int{0, 1, 16} {
		for _, columns := range []int{1, 12, 40, 80} {
			for rows := 1; rows < 40; rows++ {
				frame := v.frame(Display{Columns: columns, Terminal: true}, rows)
				all := strings.Join(frame, "\n")
				for _, row := range frame {
					if cells(row) > columns || strings.ContainsAny(row, "\x1b\n\t") {
						t.Fatalf("%dx%d has the row %q", columns, rows, row)
					}
				}
				shows := strings.Count(all, ": Add the") == 16
				if v.chosen > 0 {
					shows = strings.Contains(all, "> ") && strings.Contains(all, "the last line")
				}
				shows = shows && strings.Contains(all, "4 to land: T16, T12, T8, T4") && strings.Contains(all, "picks")
				if len(frame) != rows || (columns >= 40 && rows >= 24 && !shows) {
					t.Fatalf("%dx%d, lane %d:\n%s", columns, rows, v.chosen, all)
				}
			}
		}
	}
}

func TestKeysChooseALane(t *testing.T) {
	for typed, want := range map[string]int{
		"\x1b[B": 3, "\x1b[A": 1, "\t\t\t": 0, "kkk": 4, "4": 4, "0": 0, "5": 2, "x": 2, "\x1b[3~": 2,
	} {
		if got := choose(2, 4, typed); got != want {
			t.Errorf("%q: lane %d, want %d", typed, got, want)
		}
	}
}

func TestTheLastPassIsTheLastToEnd(t *testing.T) {
	var v View
	v.Passes = []record.Pass{
		{Iteration: 1, EndedAt: time.Unix(9, 0), ExitReason: record.SentBack}, {Iteration: 2, EndedAt: time.Unix(5, 0)},
	}
	if got := v.pass(); !strings.HasSuffix(got, "pass 1: sent back") {
		t.Error(got)
	}
}
