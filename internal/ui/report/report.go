// Package report gives the account of a run, and of all that its merge command would merge: as Markdown
// for a pull request, as a few plain lines, and as one self-contained page.
//
// Make a [Record], have it [Record.Look] at the repository, and then ask for a form. One that has
// not looked covers the run's own record, and says so.
//
// Whatever a record or a commit holds is treated as a box's words: it is cleaned,
// and stays text. No form names a folder of the host, or shows more of hidden tests than
// whether they passed. Each is bounded in size, and says what it left out.
package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/unmerged"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// Record is all that is known of a run.
type Record struct {
	Status record.Status
	State  record.State
	Passes []record.Pass

	branch branch
}

// ReadStatus reads a run's status. A run that crashed may have spent more than
// it last wrote down, so its cost comes from the ledger.
func ReadStatus(store record.Store, run record.Run) (record.Status, error) {
	status, err := run.Status()
	if err != nil || status.Status != record.Crashed {
		return status, err
	}
	spend, err := egress.ReadSpend(store.Dir, run.ID)
	if err != nil {
		status.Detail = "the cost may be too low, as the spend ledger does not open: " + err.Error()
	}
	if inFlight := spend.Run - status.CostUSD; inFlight > 0 {
		status.CostUSD = spend.Run
		status.EstimatedUSD += inFlight
	}
	return status, nil
}

// Load reads a run, whether it is live, ended or crashed.
func Load(store record.Store, run record.Run) (Record, error) {
	status, err := ReadStatus(store, run)
	if err != nil {
		return Record{}, err
	}
	state, stateErr := run.State()
	passes, journalErr := run.Journal()
	return Record{Status: status, State: state, Passes: passes}, errors.Join(stateErr, journalErr)
}

var reasons = map[string]string{
	"complete":       "done and verified",
	"single_pass":    "the single pass landed",
	"item_done":      "the one item is done and verified",
	"error":          "an error ended it",
	"agent_failed":   "the agent kept failing, or its provider refused",
	"branch_moved":   "the branch moved",
	"final_check":    "the final check failed",
	"max_iterations": "it reached the pass limit",
	"no_change":      "passes changed nothing",
	"no_progress":    "passes finished no item",
	"stuck_error":    "the same error kept coming back",
	"blocked":        "items are blocked or set aside",
	"only_claims":    "every item is only claimed",
	"stopped":        "it was asked to stop",
	"halted":         "a kill switch is set",
	"refused":        "it was refused",
	"prompt_edited":  "a pass edited the prompt",
	"corruption":     "passes wrecked the worktree",
	"max_cost":       "it reached the cost cap",
	"daily_cap":      "it reached the daily cap",
	"max_hours":      "it reached the time limit",
}

// Outcome says in a few words where the run stands, and why. Beside "done" stands the count of any doubts.
func (r Record) Outcome() string {
	if r.Status.Status.Live() {
		return outcome(r.Status, 0)
	}
	return outcome(r.Status, len(r.account().doubts()))
}

func outcome(s record.Status, doubts int) string {
	words, known := reasons[s.ExitReason]
	words = withDoubts(words, doubts)
	switch {
	case s.Status == record.Crashed:
		return "crashed: its process ended without a last word"
	case s.Status.Live() || s.ExitReason == "":
		return string(s.Status)
	case !known:
		return fmt.Sprintf("%s (%s)", s.Status, s.ExitReason)
	case s.ExitReason == string(s.Status):
		return fmt.Sprintf("%s: %s", s.Status, words)
	default:
		return fmt.Sprintf("%s: %s (%s)", s.Status, words, s.ExitReason)
	}
}

func withDoubts(words string, doubts int) string {
	if doubts == 0 {
		return words
	}
	return strings.Replace(words, "done and verified", "done, with "+term.Count(doubts, "doubt", "doubts"), 1)
}

// Spend gives the cost against the cap.
func Spend(s record.Status) string {
	text := term.Dollars(s.CostUSD) + " of " + term.Dollars(s.MaxCostUSD)
	if s.EstimatedUSD > 0 {
		text += ", " + term.Dollars(s.EstimatedUSD) + " of it estimated"
	}
	if s.Notional {
		text += " (notional: a subscription is not billed by the token)"
	}
	return text
}

// Standing is an item's grade if that is known, else its state in words.
func Standing(item record.Item) string {
	switch {
	case item.State == plan.Done && item.Grade != "":
		return string(item.Grade)
	case item.State == plan.Done:
		return "done earlier"
	case item.AgentAdded:
		return "debt"
	}
	return strings.ReplaceAll(string(item.State), "_", " ")
}

// ItemName is an item's id and title.
func ItemName(id, title string) string {
	if id == "" || strings.HasPrefix(title, id+" ") || strings.HasPrefix(title, id+":") {
		return title
	}
	return strings.TrimSpace(id + ": " + title)
}

// tally counts equal words, in the given order and then as they come.
func tally(words []string, order ...string) string {
	counts := map[string]int{}
	for _, w := range words {
		counts[w]++
		if !slices.Contains(order, w) {
			order = append(order, w)
		}
	}
	var parts []string
	for _, w := range order {
		if counts[w] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[w], w))
		}
	}
	return strings.Join(parts, ", ")
}

func standing(item *unmerged.Item) string {
	if item.Dropped && item.State == plan.Skipped {
		return "dropped"
	}
	return Standing(item.Item)
}

func (r account) itemCounts() string {
	if len(r.items) == 0 {
		return ""
	}
	var words []string
	for _, item := range r.items {
		words = append(words, standing(item))
	}
	return fmt.Sprintf("%d (%s)", len(words), tally(words, "proved", "checked", "claimed", "done earlier"))
}

// PassOutcome says in words how a pass ended.
func PassOutcome(p record.Pass) string { return strings.ReplaceAll(string(p.ExitReason), "_", " ") }

func (r Record) passCounts() string {
	var words []string
	for _, p := range r.Passes {
		words = append(words, PassOutcome(p))
	}
	if len(words) == 0 {
		return "none"
	}
	return fmt.Sprintf("%d (%s)", len(words), tally(words, "landed"))
}

func seconds(s float64) string { return term.Span(time.Duration(s * float64(time.Second))) }

// hiddenTests is the Check.Name of which only the verdict may be shown.
const hiddenTests = "hidden tests"

// public returns what a report may show of a check.
func public(c record.Check) record.Check {
	if c.Name == hiddenTests {
		return record.Check{Name: c.Name, Green: c.Green}
	}
	return c
}

func verdict(c record.Check) string {
	c = public(c)
	switch {
	case c.Green:
		return "passed"
	case c.Result == "":
		return "failed"
	}
	return "failed (" + c.Result + ")"
}
