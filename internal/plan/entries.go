package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

var (
	listKeys  = []string{"features", "userstories", "stories", "tasks", "items"}
	titleKeys = []string{"title", "name", "task", "summary", "description", "story", "text", "content"}
	flagKeys  = []string{"passes", "completed", "done"}
	markKeys  = []string{"passes", "completed", "done", "status", "blocked"}
	// askKeys say what an entry asks for. Its other fields are the agent's to keep notes in.
	askKeys = append([]string{
		"acceptancecriteria", "acceptance", "criteria", "steps", "details", "requirements", "donewhen",
		"teststrategy", "tests", "goal", "files", "design",
	}, titleKeys...)

	statuses = map[string]State{
		"done": Done, "complete": Done, "completed": Done, "closed": Done, "finished": Done,
		"passed": Done, "passing": Done, "pass": Done,
		"inprogress": InProgress, "doing": InProgress, "started": InProgress, "active": InProgress, "wip": InProgress,
		"hooked": InProgress, "blocked": Blocked, "onhold": Blocked, "deferred": Deferred, "postponed": Deferred,
		"skip": Skipped, "skipped": Skipped, "cancelled": Skipped, "canceled": Skipped, "wontfix": Skipped,
	}
)

const fixShape = `put the entries in a list named "features", "userStories", "tasks" or "items", ` +
	`each like {"title": "...", "passes": false}`

// readEntries reads a JSON or YAML plan.
func (p *Plan) readEntries() error {
	if strings.TrimSpace(p.text) == "" {
		return nil
	}
	if at := trimmed(p.text, span{0, len(p.text)}).start; strings.HasPrefix(p.text[at:], "```") {
		return p.errorAt(at, "delete the two lines of backticks", "the file is wrapped in a Markdown code fence")
	}
	root, err := p.readRoot()
	if err != nil || root == nil {
		return err
	}
	if root.kind == array {
		return p.readList(root, len(p.text), "")
	}
	if err := p.checkKeys(root); err != nil {
		return err
	}
	p.BranchName = root.text("branchname")
	p.Check = root.text(checkKeys...)
	for _, m := range root.values {
		limit := root.limitOf(m, len(p.text))
		if m.mayHoldEntries() && slices.Contains(listKeys, m.key) {
			err = p.readList(m, limit, "")
		} else {
			err = p.readTag(m, limit)
		}
		if err != nil || p.full() {
			return err
		}
	}
	if len(p.lists) == 0 {
		return p.errorAt(root.start, fixShape, "there is no list of entries")
	}
	for _, m := range root.values {
		p.noteUnreadEntries(m)
	}
	return nil
}

func (p *Plan) readRoot() (*node, error) {
	if p.format == formatYAML {
		return p.readYAML()
	}
	return p.readJSON(p.plainBytes(), span{0, len(p.text)})
}

// mayHoldEntries is false for a list of strings, such as a product's features beside the real list.
func (n *node) mayHoldEntries() bool {
	if n.kind == array {
		return len(n.values) == 0 || slices.ContainsFunc(n.values, func(e *node) bool { return e.kind != scalar })
	}
	return n.kind == scalar && n.value == ""
}

// readList reads a list that ends by limit. Its ids, and those that it depends on, begin with scope.
func (p *Plan) readList(list *node, limit int, scope string) error {
	list.isRead = true
	p.lists = append(p.lists, list)
	if p.format == formatYAML {
		p.yamlSpans(list, limit)
	}
	for _, e := range list.values {
		if err := p.readEntry(e, scope); err != nil || p.full() {
			return err
		}
	}
	return nil
}

// checkKeys refuses a field given twice, which other tools would read differently.
func (p *Plan) checkKeys(n *node) error {
	seen := make(map[string]bool)
	for _, m := range n.values {
		if seen[m.key] {
			return p.errorAt(m.keyAt, "keep one of them", "the field %q is given twice", short(m.key))
		}
		seen[m.key] = true
	}
	return nil
}

func (n *node) findAlias() *node {
	if n.kind == alias {
		return n
	}
	for _, m := range n.values {
		if a := m.findAlias(); a != nil {
			return a
		}
	}
	return nil
}

func (p *Plan) readEntry(e *node, scope string) error {
	if a := e.findAlias(); a != nil {
		return p.errorAt(a.start, "write the value out",
			"an entry uses a YAML alias, so one edit could change several items")
	}
	if err := p.checkKeys(e); err != nil {
		return err
	}
	u := &unit{span: e.span, entry: e, aside: e.text(foldKey(asideField))}
	u.ID = oneLine(e.text("id"))
	title, _, _ := strings.Cut(withLF(cmp.Or(e.text(titleKeys...), u.ID)), "\n")
	u.Title = oneLine(title)
	if u.Title == "" {
		return p.errorAt(e.start, fixShape, "an entry has no title, description or id")
	}
	u.name = normal(title)
	if u.ID != "" {
		u.ID = scope + u.ID
		u.name = "\x00" + u.ID + "\x00"
	}
	u.Priority = strings.ToLower(e.text("priority"))
	u.parallelGroup = e.text(groupKey)
	u.GitHubIssue = issueNumber(e.text("githubissue"))
	u.Reason = oneLine(e.text("skipreason", "blockedreason", "blocker"))
	var verify []string
	for _, key := range verifyKeys {
		m := e.get(key)
		if m != nil && m.kind == object {
			return p.errorAt(m.keyAt, "give a command, or a list of commands", "verify is an object")
		}
		verify = m.scalars(verify)
	}
	u.Verify = allOf(verify)
	u.readDependencies(scope)
	for _, key := range askKeys {
		for _, s := range e.get(key).scalars(nil) {
			u.asks = append(u.asks, normal(s))
		}
	}
	u.readSubtasks()
	u.onlyGroups = e.text("issuetype") == "epic"
	u.manual = e.text("issuetype") == "gate"
	state, err := p.entryState(e)
	u.skip = state == Skipped
	u.boxes = []*box{{state: state}}
	p.units = append(p.units, u)
	return err
}

func (u *unit) readDependencies(scope string) {
	for _, key := range dependKeys {
		field := u.entry.get(key)
		if field == nil {
			continue
		}
		values := []*node{field}
		if field.kind == array {
			values = field.values
		}
		for _, value := range values {
			if !u.readEdge(value) {
				u.DependsOn = append(u.DependsOn, idsIn(value, scope)...)
			}
		}
	}
	for _, key := range looseDependKeys {
		if field := u.entry.get(key); field != nil && field.kind == array { // a string there is a note
			u.wants = append(u.wants, idsIn(field, scope)...)
		}
	}
}

func idsIn(n *node, scope string) (ids []string) {
	for _, list := range n.scalars(nil) {
		for id := range strings.SplitSeq(list, ",") {
			id = oneLine(id)
			if id != "" && !strings.EqualFold(id, "none") {
				ids = append(ids, scope+id)
			}
		}
	}
	return ids
}

// entryState believes the first of passes, completed and done that the entry has, else its status.
func (p *Plan) entryState(e *node) (State, error) {
	for _, key := range []string{"passes", "completed", "done", "skip"} {
		if m := e.get(key); m != nil {
			if _, ok := truth(m.value); !ok || m.kind != scalar {
				return Open, p.errorAt(m.keyAt, "write true or false", "%q is neither true nor false", key)
			}
		}
	}
	status := cmp.Or(statuses[foldKey(e.text("status"))], Open)
	done := status == Done
	if flag := e.get(flagKeys...); flag != nil {
		done, _ = truth(flag.value)
	}
	skip, _ := truth(e.text("skip"))
	blocked, _ := truth(e.text("blocked"))
	switch {
	case done:
		return Done, nil
	case skip || status == Skipped:
		return Skipped, nil
	case blocked:
		return Blocked, nil
	case status == Done:
		return Open, nil
	}
	return status, nil
}

// markEntry makes each status field of an entry say done, or not done.
func (p *Plan) markEntry(e *node, done bool) []edit {
	flag := strconv.FormatBool(done)
	status := p.statusWord(done)
	var edits []edit
	for _, key := range flagKeys {
		if m := e.get(key); m != nil {
			if is, _ := truth(m.value); is != done {
				edits = append(edits, p.setField(e, key, flag))
			}
		}
	}
	if m := e.get("status"); m != nil && !p.statusSays(m.value, done) {
		if p.format.isJSON() || strings.HasPrefix(p.text[m.start:], `"`) {
			status = quote(status)
		}
		edits = append(edits, p.setField(e, "status", status))
	} else if m == nil && done && p.format == formatLines {
		edits = append(edits, p.setField(e, "status", quote(status)))
	} else if m == nil && done && e.get(flagKeys...) == nil {
		edits = append(edits, p.setField(e, "passes", flag))
	}
	return edits
}

// statusWord is the status to write. beads knows only its own words.
func (p *Plan) statusWord(done bool) string {
	switch {
	case p.format == formatLines && done:
		return "closed"
	case p.format == formatLines:
		return "open"
	case done:
		return "done"
	}
	return "pending"
}

func (p *Plan) statusSays(status string, done bool) bool {
	if p.format == formatLines && done {
		return status == p.statusWord(true)
	}
	return (statuses[foldKey(status)] == Done) == done
}
