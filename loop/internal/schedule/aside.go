package schedule

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/policy"
)

const (
	maxSetAside = 3 // stuck items in a row
	maxBlocked  = 5 // questions in a row
	costlyShare = 3 // an item may spend one part in so many of the run's cap
)

// SetAside is an item that is given up. Its unverified work has been saved, and is out of the state.
type SetAside struct {
	record.Held
	Asked   bool  // its agent has a question
	Waiting int   // items that depend on it
	Note    *Note // which has later runs leave the item alone
}

// Judgement is what a pass, with those before it, means for the run. Either field may be nil.
type Judgement struct {
	SetAside *SetAside
	Ending   *ending.Ending // once SetAside has been dealt with
}

// Judge ends the run, or sets the item aside, when its agent is blocked or passes keep going nowhere.
// It is for a pass that Apply has taken in. fair says that time was left for it.
func (b *Board) Judge(r Result, fair bool) Judgement {
	if r.Pass.ExitReason == record.Asked {
		return b.judgeQuestion(r)
	}
	if b.spent != nil || !fair {
		return Judgement{} // a limit ends the run
	}
	s, limits, run := b.State, b.config.Limits, &b.streaks
	run.count(r, b.lastWasDone, s.Cycle, s.BaselineFailing)
	waste := run.waste(r, s.Cycle, limits)
	switch {
	case waste == "" || !b.mayMoveOn():
	case !run.excused:
		run.excuse()
		return Judgement{SetAside: b.setAside(r, waste)}
	case isCostly(s.Cycle, limits):
		end := ending.New(ending.NoProgress, "a second item in a row was set aside: %s", waste).WithFix(lookFix)
		return Judgement{SetAside: b.setAside(r, waste), Ending: end}
	}
	if end := run.ending(r, limits); end != nil {
		return Judgement{Ending: end}
	}
	reason := run.stuck(r, s.Cycle, limits)
	if reason == "" || s.BaselineFailing {
		return Judgement{}
	}
	return b.judgeStuck(r, reason)
}

// mayMoveOn reports whether the run could work another item, if it gave this one up.
func (b *Board) mayMoveOn() bool {
	s := b.State
	if s.BaselineFailing || s.Only != "" || b.config.Limits.OnStuck == "stop" {
		return false
	}
	_, another := b.Backlog.nextOf(b.Backlog.plan, func(key string) bool { return key != s.Cycle.Key })
	return another
}

func (b *Board) judgeStuck(r Result, reason string) Judgement {
	aside := b.setAside(r, reason)
	b.streaks.noProgress = 0
	b.streaks.setAside++
	var end *ending.Ending
	switch {
	case b.config.Limits.OnStuck == "stop":
		end = ending.New(ending.NoProgress, "%q was set aside: %s", aside.Title, aside.Reason).WithFix(lookFix)
	case b.streaks.setAside == maxSetAside:
		end = ending.New(ending.NoProgress, "%d items in a row were set aside", maxSetAside).WithFix(lookFix)
	}
	return Judgement{SetAside: aside, Ending: end}
}

func (b *Board) judgeQuestion(r Result) Judgement {
	if !r.Task.BuildsItem() || b.State.BaselineFailing { // there is nothing else to go on with
		end := ending.New(ending.Blocked, "%s: %s", record.AgentIsBlocked, r.Pass.Question).
			WithFix("answer with `ralph-box tell '…'`, then `ralph-box resume`")
		return Judgement{Ending: end}
	}
	aside := b.setAside(r, record.AgentIsBlocked)
	b.streaks.takeQuestion()
	var end *ending.Ending
	switch {
	case b.config.Limits.OnStuck == "stop":
		end = ending.New(ending.Blocked, "%q was set aside: %s", aside.Title, aside.Reason).WithFix(answerFix)
	case b.streaks.blocked == maxBlocked:
		end = ending.New(ending.Blocked, "%d items in a row were blocked", maxBlocked).WithFix(answerFix)
	}
	return Judgement{SetAside: aside, Ending: end}
}

func (b *Board) setAside(r Result, reason string) *SetAside {
	s, p := b.State, r.Pass
	asked := p.ExitReason == record.Asked
	switch {
	case asked:
	case p.ExitReason == record.CheckFailed:
		last := p.Checks[len(p.Checks)-1]
		reason += fmt.Sprintf("; the last time, %s %s", last.Name, last.Result)
	case len(p.Refusals) > 0:
		first := p.Refusals[0]
		reason += "; the last one was refused: " + strings.TrimSpace(first.Path+" ("+string(first.Rule)+")")
	}
	key := s.Cycle.Key
	item := b.Backlog.item(key)
	item.State = plan.SetAside
	item.Reason = reason
	item.Pass = p.Iteration
	item.Asked = asked
	item.Said = cmp.Or(p.Question, b.Backlog.filter.Note(p.Summary))
	item.Answer = ""
	item.ByHand = false
	b.Backlog.shelve()
	return &SetAside{
		Held: s.HeldOf(*item), Asked: asked, Waiting: len(b.Backlog.plan.Dependants(key)),
		Note: b.Backlog.asideNote(*item),
	}
}

func (b *Backlog) asideNote(item record.Item) *Note {
	reason := item.Reason
	if item.Asked {
		reason += ": " + item.Said
	}
	mark := func(p *plan.Plan) ([]byte, error) { return p.SetAside(item.Key, reason) }
	return b.planNote("a note", mark, func() { b.workedOn = true })
}

// OwedNote returns the note of an item that an earlier process set aside just
// before it ended, or nil. Without it, later runs would try the item again.
func (b *Backlog) OwedNote() *Note {
	for _, item := range b.state.Items {
		mayBeLatest := item.Pass == b.state.Iteration || b.state.OutOfOrder
		if item.State != plan.SetAside || item.Pass == 0 || !mayBeLatest {
			continue
		}
		if inPlan, ok := b.plan.Item(item.Key); ok && inPlan.State.Workable() {
			return b.asideNote(item)
		}
	}
	return nil
}

// shelve ends the cycle, and saves its unverified work with its item.
func (b *Backlog) shelve() {
	s := b.state
	base := s.Base()
	if item := b.item(s.Cycle.Key); item != nil && s.Work.Commit != base.Commit {
		item.Saved = s.Work.Commit
		item.SavedOn = base.Commit
	}
	s.Work = base
	s.Cycle = record.Cycle{}
	s.Feedback = ""
}

// waste says how the pass's item is using up the run for nothing; "" if it is not.
func (s *streaks) waste(r Result, c record.Cycle, limits policy.Limits) string {
	switch {
	case !r.Task.BuildsItem() || r.Pass.ItemsCheckedOff > 0:
		return ""
	case s.failures >= limits.MaxAgentFailures:
		return "the agent failed on it " + term.Count(s.failures, "time", "times") + ": " + r.Pass.AgentError
	case s.noChange >= max(1, limits.MaxNoChange-1):
		return phrase.Passes(s.noChange) + " changed no file" + because(r)
	case isCostly(c, limits):
		return "it has spent " + term.Dollars(c.Cost) + ", a third or more of the run's " + term.Dollars(limits.MaxCost)
	}
	return ""
}

func isCostly(c record.Cycle, limits policy.Limits) bool { return c.Cost >= limits.MaxCost/costlyShare }

// excuse blames an item for the streaks so far. That is done once, until an item is finished.
func (s *streaks) excuse() {
	*s = streaks{excused: true, wrecks: s.wrecks, setAside: s.setAside}
}

// takeQuestion ends the streaks of an item whose agent has said what stands in its way.
func (s *streaks) takeQuestion() {
	*s = streaks{blocked: s.blocked + 1, excused: s.excused, setAside: s.setAside}
}
