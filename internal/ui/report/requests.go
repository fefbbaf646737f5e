package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
)

// maxRequests is how many requests of each decision the page lists.
const maxRequests = 1000

type egressView struct {
	Allowed, Refused int
	Requests         []request
	Note             string
}

// request is a line of egress.jsonl.
type request struct {
	Time                                              time.Time
	Pass, Status                                      int
	Role, Method, Host, Path, Decision, Reason, Model string
	Cost                                              float64 `json:"cost_usd"`
}

func readEgress(run record.Run, scrub scrubber) (view egressView) {
	f, err := os.Open(run.Path(record.EgressFile))
	if err != nil {
		return egressView{Note: "It cannot be read: " + scrub.host(err.Error())}
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	damaged := 0
	for lines.Scan() {
		var r request
		if json.Unmarshal(lines.Bytes(), &r) != nil {
			damaged++
			continue
		}
		count := &view.Refused
		if r.Decision == "allowed" {
			count = &view.Allowed
		}
		*count++
		if *count <= maxRequests {
			for _, field := range []*string{&r.Role, &r.Method, &r.Host, &r.Path, &r.Decision, &r.Reason, &r.Model} {
				*field = scrub.line(*field, 200)
			}
			view.Requests = append(view.Requests, r)
		}
	}
	if left := view.Allowed + view.Refused - len(view.Requests) + damaged; left > 0 || lines.Err() != nil {
		view.Note = fmt.Sprintf("At least %d more lines are only in the run's %s.", left, record.EgressFile)
	}
	return view
}
