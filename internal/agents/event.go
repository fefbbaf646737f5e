package agents

import "strings"

// An EventKind says what an Event reports.
type EventKind int

// The kinds of Event.
const (
	Say        EventKind = iota // the agent's own words
	Tool                        // a tool call
	ToolFailed                  // the end of one that failed
	ToolDenied                  // one that the agent's settings did not let run
	Notice                      // a retry, a limit, a compaction or an error
	Output                      // a line that is no event
)

// An Event is a short sign of life, for live output. It is not cleaned.
type Event struct {
	Kind     EventKind
	Tool     string // the tool's name, for the three kinds about tools
	Text     string // what was said, or what the tool works on; about 2 KB at most
	Why      string // the start of a failure's or a denial's reason
	Subagent string // who made the call, if not the agent itself
}

func (e Event) String() string {
	text := strings.TrimSpace(e.Tool + " " + e.Text)
	switch e.Kind {
	case ToolFailed:
		text = "failed: " + text
	case ToolDenied:
		text = "denied: " + text
	}
	if e.Why != "" {
		text += " (" + e.Why + ")"
	}
	if e.Subagent != "" {
		text = "[" + e.Subagent + "] " + text
	}
	return text
}

// A Result is how the agent says that it ended. It is not cleaned.
type Result struct {
	Text      string // the final message, or the end of plain output; its last 64 KiB at most
	Failed    bool
	Reason    string // why it failed
	Explained bool   // Reason is in the agent's own words
	SessionID string // safe to pass back as Pass.Session; may be ""
	Acted     bool   // it called a tool or said something
	Denied    int    // calls that its settings did not let run
	Denial    string // the first of them

	// CostUSD is the agent's own figure, to show and never to enforce.
	CostUSD     float64
	HasCost     bool
	CostIsTotal bool // after a resume, it covers the whole conversation
}

// A Stage says how near its end an agent that is still running has come.
type Stage int

// The stages.
const (
	Working  Stage = iota
	Awaiting       // it has answered, and will go on if one of its commands in the background ends
	Over           // it has answered, and awaits nothing
)
