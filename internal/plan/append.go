package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Draft is an item to add. All its text may be untrusted: none of it can become a verify command,
// another field, a box, a heading or a fence.
type Draft struct {
	Title       string
	Description string
	Criteria    []string
	Priority    string
	GitHubIssue int
	SkipReason  string // if not empty, the item is skipped
}

// Append returns the file with these items at its end, and how many were added: a draft whose
// GitHubIssue the plan already has is left out. For a new file, append to Parse(name, nil).
func (p *Plan) Append(drafts []Draft) (data []byte, added int, err error) {
	have := map[int]bool{}
	for _, u := range p.units {
		have[u.GitHubIssue] = true
	}
	var fresh []Draft
	for _, d := range drafts {
		if d.GitHubIssue == 0 || !have[d.GitHubIssue] {
			have[d.GitHubIssue] = true
			fresh = append(fresh, d.inert())
		}
	}
	if len(fresh) == 0 {
		return p.apply(nil), 0, nil
	}
	var tries []edit
	switch p.format {
	case formatMarkdown: // a top-level heading ends even a top-level manual section
		tries = []edit{p.appendMarkdown("##", fresh), p.appendMarkdown("#", fresh)}
	case formatJSON:
		tries = []edit{p.appendJSON(fresh)}
	case formatLines:
		tries = []edit{p.appendLines(fresh)}
	case formatYAML:
		tries = []edit{p.appendYAML(fresh)}
	}
	for _, e := range tries {
		if !p.enc.Holds(e.with) {
			return nil, 0, hint.Errorf("save the plan as UTF-8",
				"%s is saved as Windows-1252, which lacks characters of the new items", p.name)
		}
		e.with = strings.ReplaceAll(e.with, "\n", p.eol)
		data = p.apply([]edit{e})
		if len(data) > MaxSize {
			return nil, 0, hint.Errorf("import fewer issues, with --limit or --labels",
				"%s would pass the limit of %d MiB", p.name, MaxSize>>20)
		}
		if q, err := Parse(p.name, data); err == nil && len(q.Items) == len(p.Items)+len(fresh) {
			return data, len(fresh), nil
		}
	}
	return nil, 0, hint.Errorf("close any open code fence or comment, and write a YAML list with dashes",
		"cannot add items at the end of %s", p.name)
}

func (d Draft) inert() Draft {
	d.Title = cmp.Or(inert(d.Title), "Untitled")
	d.Description = inert(d.Description)
	d.SkipReason = inert(d.SkipReason)
	d.Priority = firstGroup(priorityAny, d.Priority)
	d.Criteria = slices.Clone(d.Criteria)
	for i, c := range d.Criteria {
		d.Criteria[i] = inert(c)
	}
	return d
}

// breakAt is a line ending, if the text before an offset lacks one.
func (p *Plan) breakAt(at int) string {
	if at == p.lineStart(at) {
		return ""
	}
	return "\n"
}

// appendMarkdown starts every line with a label of its own, so that the text after it is only text.
func (p *Plan) appendMarkdown(hashes string, drafts []Draft) edit {
	var b strings.Builder
	if p.text != "" {
		b.WriteString(p.breakAt(len(p.text)) + "\n")
	}
	b.WriteString(hashes + " " + importedHeading + "\n\n")
	writeField := func(name, value string) {
		if value != "" {
			b.WriteString("  - " + name + ": " + value + "\n")
		}
	}
	for _, d := range drafts {
		b.WriteString("- [ ] " + d.Title + "\n")
		if d.GitHubIssue != 0 {
			writeField("github_issue", strconv.Itoa(d.GitHubIssue))
		}
		if d.Priority == "" && titlePriority(d.Title) != "" {
			d.Priority = "medium" // a stranger's title does not jump the queue
		}
		writeField("priority", d.Priority)
		if d.SkipReason != "" {
			writeField("skip", "true")
			writeField("skipReason", d.SkipReason)
		}
		writeField("Description", d.Description)
		for _, c := range d.Criteria {
			writeField("Criterion", c)
		}
	}
	return insert(len(p.text), b.String())
}

// A field is a name, and a value as JSON.
type field struct{ name, value string }

// fields are those of a draft's entry, with the status field that the plan already uses.
func (p *Plan) fields(d Draft) []field {
	var out []field
	add := func(when bool, name, value string) {
		if when {
			out = append(out, field{name, value})
		}
	}
	criteria := make([]string, len(d.Criteria))
	for i, c := range d.Criteria {
		criteria[i] = quote(c)
	}
	status := "passes"
	if len(p.units) > 0 {
		if m := p.units[0].entry.get("passes", "completed", "done", "status"); m != nil {
			status = m.key
		}
	}
	add(d.GitHubIssue != 0, "id", quote("GH-"+strconv.Itoa(d.GitHubIssue)))
	add(true, "title", quote(d.Title))
	add(d.Description != "", "description", quote(d.Description))
	add(len(criteria) > 0, "acceptanceCriteria", "["+strings.Join(criteria, ", ")+"]")
	add(d.Priority != "", "priority", quote(d.Priority))
	add(d.GitHubIssue != 0, "github_issue", strconv.Itoa(d.GitHubIssue))
	add(status != "status", status, "false")
	add(status == "status", status, `"pending"`)
	add(d.SkipReason != "", "skip", "true")
	add(d.SkipReason != "", "skipReason", quote(d.SkipReason))
	return out
}

// target is the list that new entries join: the last that has any, or nil in an empty file.
func (p *Plan) target() (list *node) {
	for _, l := range p.lists {
		if list == nil || len(l.values) > 0 {
			list = l
		}
	}
	return list
}

func (p *Plan) appendJSON(drafts []Draft) edit {
	list := p.target()
	outer := "\n    "   // the white space before an entry
	inner := "\n      " // and before each of its fields
	var last *node
	if list != nil && len(list.values) > 0 {
		last = list.values[len(list.values)-1]
		outer = toLF.Replace(p.gapBefore(last.start))
		inner = toLF.Replace(p.gapBefore(last.values[0].keyAt))
	}
	var entries []string
	for _, d := range drafts {
		var members []string
		for _, f := range p.fields(d) {
			members = append(members, inner+quote(f.name)+": "+f.value)
		}
		closing := ""
		if strings.HasPrefix(inner, "\n") {
			closing = outer
		}
		entries = append(entries, outer+"{"+strings.Join(members, ",")+closing+"}")
	}
	text := strings.Join(entries, ",")
	switch {
	case list == nil:
		return insert(len(p.text), "{\n  \"features\": ["+text+"\n  ]\n}\n")
	case list.kind == scalar:
		return edit{list.span, "[" + text + "\n  ]"}
	case last == nil:
		return insert(list.start+1, text+"\n  ")
	}
	return insert(last.end, ","+text)
}

func (p *Plan) appendYAML(drafts []Draft) edit {
	list := p.target()
	indent := "  "
	var e edit
	switch {
	case list == nil:
		e = insert(len(p.text), p.breakAt(len(p.text))+"tasks:\n")
	case len(list.values) == 0: // "[]" or nothing gives way to the entries
		e = edit{span{list.start, max(list.start, list.end)}, "\n"}
		if list.kind == array {
			e.end = list.start + strings.IndexByte(p.text[list.start:], ']') + 1
		}
	default:
		last := list.values[len(list.values)-1]
		line := p.text[last.start:]
		indent = line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		e = insert(last.end, p.breakAt(last.end))
	}
	var b strings.Builder
	for _, d := range drafts {
		lead := "- "
		for _, f := range p.fields(d) {
			b.WriteString(indent + lead + f.name + ": " + f.value + "\n")
			lead = "  "
		}
	}
	e.with += b.String()
	return e
}
