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
	Boxes       int      `json:"boxes"` // an entry has one, as has a heading with NoBox

	// NoBox says that the item is a heading with nothing to tick. See [Rules.Finished].
	NoBox bool `json:"no_box,omitempty"`
	// Follows says that the item only groups others. It gets no pass, and is done when they are.
	Follows bool `json:"follows,omitempty"`
}

// Plan is one revision of a plan file. It marshals to what `plan show --json` prints.
type Plan struct {
	// Open, Done and Skipped count checkboxes, or JSON and YAML entries.
	// An unticked manual or optional step counts as skipped.
	Open       int      `json:"open"`
	Done       int      `json:"done"`
	Skipped    int      `json:"skipped"`
	Items      []Item   `json:"items"`
	Manual     []string `json:"manual,omitempty"` // what is left for a person, Criteria among it
	BranchName string   `json:"branch_name,omitempty"`
	Check      string   `json:"check,omitempty"` // a test command that the plan names; never trusted

	// Criteria say when the whole plan is done. They are for its last pass and its reviewers.
	Criteria []string `json:"criteria,omitempty"`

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

	sentences []dependencySentence // Markdown: dependencies that are given outside the items
	examples  map[int]bool         // Markdown: the lines in fences and comments
}

type format int

const (
	formatMarkdown format = iota
	formatJSON
	formatYAML
	formatLines // one JSON entry a line
)

// span is a range of bytes in Plan.text.
type span struct{ start, end int }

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
	switch p.format {
	case formatMarkdown:
		err = p.readMarkdown()
	case formatLines:
		err = p.readLines()
	default:
		err = p.readEntries()
	}
	if err != nil {
		return nil, err
	}
	if p.full() {
		return nil, hint.Errorf(fixSize, "%s has more than the limit of %d items", name, maxItems)
	}
	p.findParents()
	p.collect()
	p.settleParents()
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
		p.UnreadVerify = p.unreadVerifies()
	}
	return p, nil
}

// full tells the readers to stop early.
func (p *Plan) full() bool { return len(p.units) > maxItems }

var jsonStart = regexp.MustCompile(`^\s*(\{\s*"|\[\s*\{)`)

func formatOf(name, text string) format {
	switch strings.ToLower(path.Ext(name)) {
	case ".json", ".jsonc":
		return jsonFormat(text)
	case ".jsonl", ".ndjson":
		return formatLines
	case ".yaml", ".yml":
		return formatYAML
	case ".md", ".markdown":
		return formatMarkdown
	}
	if jsonStart.MatchString(text) {
		return jsonFormat(text)
	}
	return formatMarkdown
}

func jsonFormat(text string) format {
	if looksLikeLines(text) {
		return formatLines
	}
	return formatJSON
}

// isJSON reports whether values are written as JSON.
func (f format) isJSON() bool { return f == formatJSON || f == formatLines }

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
