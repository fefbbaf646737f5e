package plan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"
)

// noWork holds the types of beads that are no work, and that `bd ready` leaves out.
var noWork = []string{"message", "event", "agent", "role", "rig", "merge-request", "molecule", "convoy"}

// looksLikeLines reports a file whose first line is a whole JSON object, and whose next begins another.
func looksLikeLines(text string) bool {
	text = strings.TrimSpace(text)
	end := strings.IndexAny(text, "\r\n")
	return end > 0 && text[0] == '{' && strings.HasPrefix(strings.TrimSpace(text[end:]), "{") &&
		json.Valid([]byte(text[:end]))
}

// readLines reads one JSON entry a line, as beads writes them.
func (p *Plan) readLines() error {
	src := p.plainBytes()
	known := map[string]bool{}
	for _, start := range p.lines {
		line := trimmed(p.text, span{start, p.lineEnd(start)})
		if line.start == line.end {
			continue
		}
		e, err := p.readJSON(src, line)
		if err != nil {
			return err
		}
		if e.kind != object {
			return p.errorAt(e.start, `write one entry a line, like {"title": "...", "status": "open"}`,
				"this line is not a JSON object")
		}
		known[e.text("id")] = true
		if !isIssue(e) {
			continue
		}
		if err := p.readEntry(e, ""); err != nil || p.full() {
			return err
		}
	}
	for _, u := range p.units {
		u.keepKnown(known)
		if created, err := time.Parse(time.RFC3339, u.entry.text("createdat")); err == nil {
			u.created = created
		}
	}
	return nil
}

// isIssue is false for what beads keeps beside its work: deleted issues, templates, memories and messages.
func isIssue(e *node) bool {
	isSet := func(key string) bool { return e.text(key) == "true" }
	status := e.text("status")
	return status != "tombstone" && status != "pinned" && !isSet("pinned") && !isSet("istemplate") &&
		!isSet("ephemeral") && !slices.Contains(noWork, e.text("issuetype")) && e.text("type") != "memory"
}

// keepKnown holds back an entry that waits for one which was removed, or is in another project.
// A tracker's file is not typed by hand, so such an id is no slip to refuse the plan for.
func (u *unit) keepKnown(known map[string]bool) {
	for _, id := range u.DependsOn {
		if !known[id] {
			u.held = "waits for " + short(id) + ", which is not in the plan"
		}
	}
	u.wants = append(u.wants, u.DependsOn...)
	u.DependsOn = nil
}

// readEdge takes in a dependency that is an object with a type. It reports false for any other value.
func (u *unit) readEdge(edge *node) bool {
	if edge.kind != object || edge.get("dependsonid", "dependencytype") == nil {
		return false
	}
	id := oneLine(edge.text("dependsonid", "id"))
	switch edge.text("dependencytype", "type") {
	case "", "blocks", "waits-for":
		u.DependsOn = append(u.DependsOn, id)
	case "parent-child":
		u.parentID = id
	case "conditional-blocks":
		u.held = "is to be worked only if " + short(id) + " fails"
	}
	return true
}

// findParents gives each entry the one that it names as its parent.
func (p *Plan) findParents() {
	byID := map[string]*unit{}
	for _, u := range slices.Backward(p.units) {
		byID[u.ID] = u
	}
	for _, u := range p.units {
		if parent := byID[u.parentID]; u.parentID != "" && parent != u {
			u.parent = parent
		}
	}
}

// appendLines writes drafts with the fields and the kinds of value that beads has.
func (p *Plan) appendLines(drafts []Draft) edit {
	prefix := ""
	if len(p.units) > 0 {
		id := p.units[0].ID
		prefix = id[:strings.LastIndexByte(id, '-')+1]
	}
	var b strings.Builder
	b.WriteString(p.breakAt(len(p.text)))
	for _, d := range drafts {
		rank, ok := ranks[cmp.Or(d.Priority, "medium")]
		if !ok {
			rank, _ = numericRank(d.Priority)
		}
		members := []string{`"status":"open"`, `"priority":` + strconv.Itoa(min(max(rank, 0), ranks["lowest"]))}
		for _, f := range p.fields(d) {
			switch f.name {
			case "id":
				f.value = quote(prefix + "gh" + strconv.Itoa(d.GitHubIssue))
			case "acceptanceCriteria":
				f = field{"acceptance_criteria", quote(strings.Join(d.Criteria, "\n"))}
			case "priority", "status", "passes", "completed", "done":
				continue
			}
			members = append(members, quote(f.name)+":"+f.value)
		}
		b.WriteString("{" + strings.Join(slices.Concat(members[2:], members[:2]), ",") + "}\n")
	}
	return insert(len(p.text), b.String())
}
