package checkdefs

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

type rule struct{ targets, needs, recipe []string }

// makefile is one run of make. Both arms of a conditional are read.
type makefile struct {
	f     *finder
	sh    *shell
	vars  map[string]string
	fixed map[string]bool // set on the command line
	open  map[string]bool // being read or expanded
	built map[string]bool
	rules []*rule
}

func (f *finder) make(args []string, sh *shell) {
	m := &makefile{
		f: f, sh: newShell(sh.dir, ""), vars: map[string]string{"MAKE": "make"},
		fixed: map[string]bool{}, open: map[string]bool{}, built: map[string]bool{},
	}
	var files, goals []string
	for ; len(args) > 0; args = args[1:] {
		flag, value, joined := strings.Cut(args[0], "=")
		if len(flag) > 2 && among(flag[:2], "-C -f") {
			flag = flag[:2]
			value = args[0][2:]
		} else if !joined && len(args) > 1 && among(flag, "-C -f --directory --file --makefile -I -o -W") {
			value = args[1]
			args = args[1:]
		}
		switch {
		case among(flag, "-C --directory"):
			m.sh.dir = abs(m.sh.dir, value)
		case among(flag, "-f --file --makefile"):
			files = append(files, value)
		case strings.HasPrefix(flag, "-") || duration.MatchString(flag):
		case joined:
			m.vars[flag] = value
			m.fixed[flag] = true
		default:
			goals = append(goals, flag)
		}
	}
	if dirs := strings.Split(path.Base(m.sh.dir), alternative); len(dirs) > 1 {
		for _, dir := range dirs {
			f.make(append([]string{"-C", path.Join(path.Dir(m.sh.dir), dir)}, goals...), sh)
		}
		return
	}
	if !f.first(slices.Concat([]string{"make", m.sh.dir}, files, goals)...) {
		return
	}
	m.vars["CURDIR"] = m.sh.dir
	m.vars["PWD"] = m.sh.dir
	if files == nil {
		for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
			p := abs(m.sh.dir, name)
			r, _ := rel(p)
			if t := f.tree.Resolve(path.Dir(r)); files == nil && f.tree.Stat(path.Join(t.Path, name)).Mode != 0 {
				files = []string{name}
			} else if files == nil {
				f.protect(p, "make would read it for the check")
			}
		}
	}
	for _, file := range files {
		m.include(file)
	}
	if goals == nil {
		goals = m.defaultGoal()
	}
	for _, goal := range goals {
		m.build(goal, true)
	}
}

var makeVariable = regexp.MustCompile(`^(?:(?:export|override)\s+)*([\w.-]+)\s*([:?+!]*)=\s*(.*)`)

func (m *makefile) include(name string) {
	p := abs(m.sh.dir, name)
	if strings.ContainsAny(name, "*?") {
		m.f.protectGlob(m.sh.dir, strings.TrimPrefix(name, m.sh.dir+"/"), "the check's makefile includes it")
		for _, match := range m.f.glob(p) {
			m.parse(match)
		}
		return
	}
	m.parse(p)
}

func (m *makefile) parse(p string) {
	m.f.protect(p, "make reads it for the check")
	if m.open[p] {
		return
	}
	m.open[p] = true
	var cur *rule
	define := ""
	for line := range strings.SplitSeq(strings.ReplaceAll(m.f.read(p), "\\\n", " "), "\n") {
		text, _, _ := strings.Cut(strings.TrimSpace(line), "#")
		words := strings.Fields(text)
		switch v := makeVariable.FindStringSubmatch(text); {
		case len(words) == 0 || !m.f.step():
		case words[0] == "endef":
			define = ""
		case define != "":
			m.set(define, "+", "\n"+line)
		case line[0] == '\t' && cur != nil:
			cur.recipe = append(cur.recipe, line)
		case words[0] == "define" && len(words) > 1:
			define = words[1]
		case v != nil:
			m.set(v[1], v[2], strings.TrimSpace(v[3]))
		case among(words[0], "include -include sinclude"):
			for _, name := range strings.Fields(m.expand(text[len(words[0]):])) {
				m.include(name)
			}
		case among(words[0], "ifeq ifneq ifdef ifndef else endif"):
			m.expand(text)
		default:
			head, inline, _ := strings.Cut(text, ";")
			if targets, needs, ok := strings.Cut(m.expand(head), ":"); ok {
				cur = &rule{targets: strings.Fields(targets), needs: strings.Fields(strings.TrimPrefix(needs, ":"))}
				if v := makeVariable.FindStringSubmatch(strings.TrimSpace(needs)); v != nil {
					m.set(v[1], "?", v[3])
					cur.needs = nil
				}
				if inline != "" {
					cur.recipe = []string{inline}
				}
				m.rules = append(m.rules, cur)
			}
		}
	}
}

func (m *makefile) set(name, op, value string) {
	old, set := m.vars[name]
	switch {
	case m.fixed[name] || (op == "?" && set) || len(old) > maxWord:
	case op == "+":
		m.vars[name] = old + " " + value
	case op == "!":
		m.vars[name] = m.f.shell(m.expand(value), m.sh.fork())
	case strings.HasPrefix(op, ":"):
		m.vars[name] = m.expand(value)
	default:
		m.vars[name] = value
	}
}

func (m *makefile) expand(s string) string {
	m.f.depth++
	defer func() { m.f.depth-- }()
	var b strings.Builder
	for {
		before, rest, ok := strings.Cut(s, "$")
		b.WriteString(before)
		if !ok || rest == "" || b.Len() > maxWord || !m.f.step() {
			return b.String()
		}
		ref := rest[:1]
		end := 1
		if ref == "(" || ref == "{" {
			for open := 1; end < len(rest) && open > 0; end++ {
				open += strings.Count("({", rest[end:end+1]) - strings.Count(")}", rest[end:end+1])
			}
			ref = rest[1:max(1, end-1)]
		}
		b.WriteString(m.value(ref))
		s = rest[end:]
	}
}

func (m *makefile) value(ref string) string {
	name, arg, _ := strings.Cut(ref, " ")
	switch name {
	case "$":
		return "$"
	case "shell":
		return m.f.shell(m.expand(arg), m.sh.fork())
	case "wildcard", "abspath", "realpath", "strip", "sort":
		return m.expand(arg)
	case "call":
		parts := strings.Split(m.expand(arg), ",")
		for i, part := range parts[:min(len(parts), 10)] {
			m.vars[string(rune('0'+i))] = part
		}
		name = strings.TrimSpace(parts[0])
	}
	value, set := m.vars[name]
	if !set && arg == "" {
		return ""
	}
	if !set || m.open[name] {
		m.expand(arg)
		return unknown
	}
	m.open[name] = true
	defer delete(m.open, name)
	return m.expand(value)
}

func (m *makefile) defaultGoal() []string {
	if goal := strings.Fields(m.value(".DEFAULT_GOAL")); len(goal) > 0 {
		return goal
	}
	for _, r := range m.rules {
		if len(r.targets) > 0 && r.targets[0][0] != '.' && !strings.Contains(r.targets[0], "%") {
			return r.targets[:1]
		}
	}
	return nil
}

func (m *makefile) phony(target string) bool {
	return slices.ContainsFunc(m.rules, func(r *rule) bool {
		return slices.Contains(r.targets, ".PHONY") && slices.Contains(r.needs, target)
	})
}

// build follows the rules for a target. One pattern rule is not chained to another.
func (m *makefile) build(target string, patterns bool) {
	if m.built[target] || !m.f.step() {
		return
	}
	m.built[target] = true
	for _, r := range m.rules {
		for _, t := range r.targets {
			prefix, suffix, pattern := strings.Cut(t, "%")
			stem, starts := strings.CutPrefix(target, prefix)
			stem, ends := strings.CutSuffix(stem, suffix)
			if t != target && (!pattern || !patterns || !starts || !ends) {
				continue
			}
			var needs []string
			for _, need := range r.needs {
				needs = append(needs, strings.Replace(need, "%", stem, 1))
				m.build(needs[len(needs)-1], !pattern)
			}
			p := abs(m.sh.dir, target)
			makesNewFile := !pattern && len(r.recipe) > 0 && m.f.stat(p).Mode == 0
			if makesNewFile && !m.phony(target) && !slices.ContainsFunc(needs, m.phony) {
				m.f.protectGlob(p, "**", "make would take the target "+target+" as done, since it is not .PHONY")
			}
			m.vars["@"] = target
			m.vars["*"] = stem
			m.vars["^"] = strings.Join(needs, " ")
			m.vars["<"] = append(needs, "")[0]
			for _, line := range r.recipe {
				for part := range strings.SplitSeq(m.expand(line), "\n") {
					m.f.shell(strings.TrimLeft(part, "@+- \t"), m.sh.fork())
				}
			}
		}
	}
}
