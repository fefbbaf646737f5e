// Package plan reads, judges and edits a Ralph plan: a Markdown checklist, or a JSON or YAML list.
//
// It is bytes in, bytes out, and treats every byte as hostile: time is linear in the input, and
// input past [MaxSize] is refused. Start with [Parse], pick work with [Plan.Next], and pass what
// the agent wrote through [Review] before it is committed. A Plan never changes. An edit returns
// the new file, in the same encoding and with every other byte kept.
//
// Titles, reasons and text are as their author wrote them. The caller makes them inert before
// they reach a terminal or a page, and decides whose verify commands it trusts.
package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// MaxSize is the size in bytes of the largest plan.
const MaxSize = 8 << 20

const (
	maxParts = 1_000_000 // lines, list entries and values: these, not bytes, cost a parser memory
	maxItems = 200_000
	maxDepth = 32
	fixSize  = "split the plan, or move finished items aside with `ralph-box plan archive`"
)

// State is where an item stands.
type State string

// Only Open and InProgress items are worked. Only Done and Skipped ones let a plan be complete.
const (
	Open       State = "open"
	InProgress State = "in_progress"
	Blocked    State = "blocked"
	Deferred   State = "deferred"
	SetAside   State = "set_aside"
	Done       State = "done"
	Skipped    State = "skipped"
)

// Workable reports whether a pass may take an item in this state.
func (s State) Workable() bool { return s == Open || s == InProgress }

// Finished reports whether an item in this state is out of what remains.
func (s State) Finished() bool { return s == Done || s == Skipped }

// Item is one unit of work.
type Item struct {
	// Key names the item in every revision of the file. It comes from the entry's id, else from
	// the title and the item's place among those with the same title.
	Key         string   `json:"key"`
	ID          string   `json:"id"`
	Title       string   `json:"title"`
	Text        string   `json:"text"` // the item's whole source
	Line        int      `json:"line"`
	State       State    `json:"state"`
	Reason      string   `json:"reason,omitempty"`   // why it is not worked, if the plan says
	Priority    string   `json:"priority,omitempty"` // such as "high", "p0" or "3"
	DependsOn   []string `json:"depends_on,omitempty"`
	Verify      string   `json:"verify,omitempty"`
	GitHubIssue int      `json:"github_issue,omitempty"`
	Ticked      int      `json:"ticked"`
	Boxes       int      `json:"boxes"` // a JSON or YAML entry has one
}

// Plan is one revision of a plan file. It marshals to what `plan show --json` prints.
type Plan struct {
	// Open, Done and Skipped count checkboxes, or JSON and YAML entries.
	// An unticked manual step counts as skipped.
	Open       int      `json:"open"`
	Done       int      `json:"done"`
	Skipped    int      `json:"skipped"`
	Items      []Item   `json:"items"`
	Manual     []string `json:"manual,omitempty"` // manual-validation steps that are left for a person
	BranchName string   `json:"branch_name,omitempty"`
	Check      string   `json:"check,omitempty"` // a test command that the plan names; never trusted

	// Unread holds the first lines that look like open boxes and are not read as any.
	Unread []int `json:"unread_lines,omitempty"`

	// UnreadVerify holds the lines of verify fields whose command their item did not get.
	UnreadVerify []int `json:"unread_verify_lines,omitempty"`

	name   string
	format format
	text   string
	enc    textfile.Encoding
	eol    string
	lines  []int   // where each line starts
	units  []*unit // items and manual steps, in file order
	byKey  map[string]*unit
	lists  []*node // JSON and YAML: the lists of entries
}

type format int

const (
	formatMarkdown format = iota
	formatJSON
	formatYAML
)

// span is a range of bytes in Plan.text.
type span struct{ start, end int }

// unit is an item or a manual step, with what editing and reviewing need to know of it.
type unit struct {
	Item
	span
	name   string // what identifies it, normalised
	head   label
	boxes  []*box
	asks   []string // the rest of what it asks for, normalised, notes aside
	manual bool
	skip   bool
	aside  string   // the set-aside note
	wants  []string // ids that are dependencies if an item has them
	needs  []*unit
	rank   int
	entry  *node // JSON and YAML
}

// Parse reads a plan. The name picks the format and appears in errors. A plan with no items is
// not an error here. An unknown dependency or a cycle is, so [Plan.Next] cannot fail.
func Parse(name string, data []byte) (*Plan, error) {
	if len(data) > MaxSize {
		return nil, hint.Errorf(fixSize, "%s is larger than the limit of %d MiB", name, MaxSize>>20)
	}
	text, enc, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	p := &Plan{Items: []Item{}, name: name, format: formatOf(name, text), text: text, enc: enc}
	if err := p.indexLines(); err != nil {
		return nil, err
	}
	if p.format == formatMarkdown {
		err = p.readMarkdown()
	} else {
		err = p.readEntries()
	}
	if err != nil {
		return nil, err
	}
	if p.full() {
		return nil, hint.Errorf(fixSize, "%s has more than the limit of %d items", name, maxItems)
	}
	p.collect()
	if err := p.link(); err != nil {
		return nil, err
	}
	p.rankItems()
	for _, u := range p.units {
		if !u.manual {
			p.Items = append(p.Items, u.Item)
		}
	}
	if p.format == formatMarkdown {
		p.UnreadVerify = unreadVerifies(text, p.units)
	}
	return p, nil
}

// full tells the readers to stop early.
func (p *Plan) full() bool { return len(p.units) > maxItems }

var jsonStart = regexp.MustCompile(`^\s*(\{\s*"|\[\s*\{)`)

func formatOf(name, text string) format {
	switch strings.ToLower(path.Ext(name)) {
	case ".json", ".jsonc":
		return formatJSON
	case ".yaml", ".yml":
		return formatYAML
	case ".md", ".markdown":
		return formatMarkdown
	}
	if jsonStart.MatchString(text) {
		return formatJSON
	}
	return formatMarkdown
}

// collect gives each unit its key and state, and counts.
func (p *Plan) collect() {
	p.byKey = make(map[string]*unit, len(p.units))
	p.Items = make([]Item, 0, len(p.units))
	seen := make(map[string]int, len(p.units))
	for _, u := range p.units {
		u.Line = p.lineAt(u.start)
		u.Text = strings.TrimRight(withLF(p.text[u.start:u.end]), " \t\n")
		u.settle()
		switch rest := u.Boxes - u.Ticked; {
		case u.manual || u.skip:
			p.Skipped += rest
		default:
			p.Open += rest
		}
		p.Done += u.Ticked
		if u.manual {
			if u.State != Done {
				p.Manual = append(p.Manual, u.Title)
			}
			continue
		}
		sum := sha256.Sum256([]byte(u.name))
		u.Key = hex.EncodeToString(sum[:10])
		seen[u.name]++
		if seen[u.name] > 1 {
			u.Key += fmt.Sprintf("-%d", seen[u.name])
		}
		p.byKey[u.Key] = u
	}
}

// settle works out the unit's state from its boxes and fields.
func (u *unit) settle() {
	var held *box
	workable := false
	u.Boxes = len(u.boxes)
	u.State = Open
	for _, b := range u.boxes {
		switch b.state {
		case Done:
			u.Ticked++
		case InProgress:
			u.State = InProgress
			workable = true
		case Open:
			workable = true
		default:
			if held == nil {
				held = b
			}
		}
	}
	switch {
	case u.Boxes > 0 && u.Ticked == u.Boxes:
		u.State = Done
		u.Reason = ""
	case u.skip:
		u.State = Skipped
	case u.aside != "":
		u.State = SetAside
		u.Reason = asideReason(u.aside)
	case held != nil && (!workable || held.text == u.head.text):
		u.State = held.state
		if u.Reason == "" {
			u.Reason = "marked " + string(held.state)
		}
	default:
		u.Reason = ""
	}
}

// Item returns the item with this key.
func (p *Plan) Item(key string) (Item, bool) {
	if u := p.byKey[key]; u != nil {
		return u.Item, true
	}
	return Item{}, false
}

// Remaining is the number of items that are neither done nor skipped.
func (p *Plan) Remaining() int {
	n := 0
	for _, it := range p.Items {
		if !it.State.Finished() {
			n++
		}
	}
	return n
}

// Complete reports whether the plan has items and none remains.
func (p *Plan) Complete() bool { return len(p.Items) > 0 && p.Remaining() == 0 }
