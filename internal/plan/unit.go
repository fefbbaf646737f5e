package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

// unit is an item or a step for a person, with what editing and reviewing need to know of it.
type unit struct {
	Item
	span
	index  int    // among the plan's units
	name   string // what identifies it, normalised
	head   label
	boxes  []*box
	asks   []string // the rest of what it asks for, normalised, notes aside
	manual bool     // it is for a person
	left   leftAs   // why, unless it is a manual step
	skip   bool
	aside  string // the set-aside note
	held   string // why it cannot be worked, whatever its marks say

	// Dependencies as they are written, beside Item.DependsOn.
	wants    []string // ids that are dependencies if an item has them
	mentions []mention
	innerIDs []string // of its subtasks and nested boxes
	parentID string

	needs      []*unit // what it says that it depends on
	waits      []*unit // those, its parts, and what its parents depend on
	parent     *unit
	parts      []*unit
	onlyGroups bool // if it has parts, it asks for nothing else

	// The order of work.
	phase   *phase
	stage   int
	rank    int
	created time.Time

	// What it may be worked beside.
	parallelGroup string
	underParallel bool // a heading above it has [P]

	// Markdown only.
	subject     string // its title without id and tags
	heading     span   // all of its heading's text, if it is a heading
	kind        string // that heading's first word, such as "task" or "us"
	holdsItems  bool   // there are numbered headings under it
	described   bool   // it has lines that are not fields
	saysDone    bool   // by a "Status:" line
	imported    bool
	criteria    *criteria
	looseFields []span // the lines whose label an agent may also use for a note

	entry *node // JSON and YAML
}

// collect gives each unit its key and state, and counts.
func (p *Plan) collect() {
	p.byKey = make(map[string]*unit, len(p.units))
	p.Items = make([]Item, 0, len(p.units))
	seen := make(map[string]int, len(p.units))
	for i, u := range p.units {
		u.index = i
		u.Line = p.lineAt(u.start)
		u.Text = strings.TrimRight(withLF(p.text[u.start:u.end]), " \t\n")
		u.settle()
		p.count(u)
		p.listForPerson(u)
		if u.manual {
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

func (p *Plan) count(u *unit) {
	for _, b := range u.boxes {
		switch {
		case b.implied:
		case b.state == Done:
			p.Done++
		case b.optional || u.skip || (u.manual && u.left != criterion):
			p.Skipped++
		default:
			p.Open++
		}
	}
}

func (p *Plan) listForPerson(u *unit) {
	if u.left == criterion {
		p.Criteria = append(p.Criteria, u.Title)
	}
	switch {
	case !u.manual:
		for _, b := range u.boxes {
			if b.isLeft() {
				p.Manual = append(p.Manual, plainTitle(p.text[b.text.start:b.text.end])+" ("+string(optional)+")")
			}
		}
	case u.State == Done:
	case u.left == "":
		p.Manual = append(p.Manual, u.Title)
	default:
		p.Manual = append(p.Manual, u.Title+" ("+string(u.left)+")")
	}
}

// settle works out the unit's state from its boxes and fields.
func (u *unit) settle() {
	var held *box
	workable := false
	u.State = Open
	for _, b := range u.boxes {
		if b.optional {
			continue
		}
		u.Boxes++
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
	case u.held != "":
		u.State = Blocked
		u.Reason = u.held
	case held != nil && (!workable || held.text == u.head.text):
		u.State = held.state
		if u.Reason == "" {
			u.Reason = "marked " + string(held.state)
		}
	default:
		u.Reason = ""
	}
}
