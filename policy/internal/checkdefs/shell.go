package checkdefs

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// shell is what is known of a shell's state.
type shell struct {
	dir    string
	start  string   // the directory at the start, for when a cd was misjudged
	back   []string // earlier directories
	vars   map[string]string
	judged bool // the current command's output is compared with something
}

func newShell(dir, script string) *shell {
	sh := &shell{dir: dir, start: dir, vars: map[string]string{}}
	if script != "" {
		sh.vars["0"] = script
		sh.vars["BASH_SOURCE"] = script
	}
	return sh
}

func (sh *shell) fork() *shell {
	c := *sh
	c.vars = maps.Clone(sh.vars)
	c.back = slices.Clone(sh.back)
	return &c
}

func among(word, list string) bool { return slices.Contains(strings.Fields(list), word) }

var (
	assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	parameter  = regexp.MustCompile(`^(?:[A-Za-z_]\w*|[0-9@*])`)
)

// shell follows shell text, and returns what its last command prints, where that is known.
func (f *finder) shell(src string, sh *shell) string {
	f.depth++
	defer func() { f.depth-- }()
	out := unknown
	judged := sh.judged
	var outer []string
	commands := split(src)
	for i, c := range commands {
		if !f.step() {
			break
		}
		words := c.words
		for len(words) > 0 && among(words[0], "if then elif else while until do ! { export local readonly declare") {
			words = words[1:]
		}
		if len(words) > 0 {
			compared := among(words[0], "test [ [[")
			var args []string
			for _, w := range words {
				sh.judged = judged || compared || assignment.MatchString(w)
				args = append(args, f.fields(w, sh)...)
			}
			sh.judged = judged
			next := &command{words: []string{""}}
			if c.end == "|" && len(commands[i+1].words) > 0 {
				next = commands[i+1]
			}
			sh.judged = judged || among(next.words[0], "grep egrep diff cmp jq")
			out = f.builtin(args, sh)
			switch {
			case len(args) == 0:
			case among(args[0], shells) && c.stdin != "":
				f.script(f.expand(c.stdin, sh), nil, sh, true)
			case among(args[0], shells) && c.here != "":
				f.shell(c.here, sh.fork())
			case args[0] == "cat" && among(next.words[0], shells):
				for _, a := range args[1:] {
					f.script(a, nil, sh, true)
				}
			}
		}
		if c.end == "(" {
			outer = append(outer, sh.dir)
		} else if n := len(outer) - 1; c.end == ")" && n >= 0 {
			sh.dir = outer[n]
			outer = outer[:n]
		}
	}
	sh.judged = judged
	return out
}

// builtin follows the commands that change a shell's state or compute a path, and passes on the rest.
func (f *finder) builtin(args []string, sh *shell) string {
	for len(args) > 0 && assignment.MatchString(args[0]) {
		name, value, _ := strings.Cut(args[0], "=")
		sh.vars[name] = value
		args = args[1:]
	}
	if len(args) == 0 {
		return unknown
	}
	last := args[len(args)-1]
	switch name := args[0]; {
	case name == "popd" || (name == "cd" && last == "-"):
		if n := len(sh.back) - 1; n >= 0 {
			sh.dir = sh.back[n]
			sh.back = sh.back[:n]
		}
	case name == "cd" || name == "pushd":
		sh.back = append(sh.back[max(0, len(sh.back)-maxDepth):], sh.dir)
		sh.dir = abs(sh.dir, last)
	case name == "for" && len(args) > 3:
		sh.vars[args[1]] = strings.Join(args[3:], alternative)
	case name == "pwd":
		return sh.dir
	case name == "dirname":
		return path.Dir(last)
	case name == "realpath" || name == "readlink":
		return abs(sh.dir, last)
	case name == "git" && last == "--show-toplevel":
		return root
	default:
		f.run(args, sh)
	}
	return unknown
}

// alternative separates the values that a loop's variable takes.
const alternative = "\x01"

// fields expands a word, splitting it only when it is one bare variable.
func (f *finder) fields(word string, sh *shell) []string {
	value := f.expand(word, sh)
	if word[0] == '$' || word == `"$@"` {
		return strings.Fields(value)
	}
	return []string{value}
}

// expand removes a word's quotes and fills in what is known.
func (f *finder) expand(word string, sh *shell) string {
	f.depth++
	defer func() { f.depth-- }()
	var b strings.Builder
	quoted := false
	for i := 0; i < len(word); {
		if b.Len() > maxWord || f.depth > maxDepth {
			return unknown
		}
		rest := word[i:]
		end := i + 1
		inner := func(open int) string {
			end = skip(word, i, 0)
			return word[min(i+open, end):max(end-1, min(i+open, end))]
		}
		switch c := word[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\'' && !quoted:
			b.WriteString(inner(1))
		case c == '\\' && len(rest) > 1:
			end++
			if rest[1] != '\n' {
				b.WriteByte(rest[1])
			}
		case c == '`':
			b.WriteString(f.shell(inner(1), sh.fork()))
		case strings.HasPrefix(rest, "$("):
			b.WriteString(f.shell(inner(2), sh.fork()))
		case strings.HasPrefix(rest, "${"):
			b.WriteString(f.variable(inner(2), sh))
		case c == '$' && parameter.MatchString(rest[1:]):
			name := parameter.FindString(rest[1:])
			end += len(name)
			b.WriteString(f.variable(name, sh))
		default:
			b.WriteByte(c)
		}
		i = end
	}
	return b.String()
}

func (f *finder) variable(expr string, sh *shell) string {
	name := parameter.FindString(expr)
	op := strings.TrimPrefix(expr[len(name):], "[0]")
	value, set := sh.vars[name]
	if name == "PWD" {
		value = sh.dir
		set = true
	}
	switch bare := strings.TrimPrefix(op, ":"); {
	case set && op == "%/*":
		return path.Dir(value)
	case strings.HasPrefix(bare, "-") || strings.HasPrefix(bare, "="):
		if !set {
			return f.expand(bare[1:], sh)
		}
	case !set || op != "":
		return unknown
	}
	return value
}

var (
	checkLike = regexp.MustCompile(`(?i)test|spec|check|verif|valid|lint|smoke|assert|accept|e2e|gate|grade|` +
		`(^|[/_.-])(ci|run|scripts?|tools|hack)([/_.-]|$)`)
	shellShebang = regexp.MustCompile(`^#!.*\b(ba|da|z|k|a)?sh\b`)
)

// locate returns the paths that a word may mean as a script.
func (f *finder) locate(word string, sh *shell) []string {
	var paths []string
	for w := range strings.SplitSeq(word, alternative) {
		p := abs(sh.dir, w)
		if strings.ContainsAny(p, "*?") {
			paths = append(paths, f.glob(p)...)
			continue
		}
		paths = append(paths, p)
		if f.stat(p).Mode != 0 || (path.IsAbs(w) && !strings.Contains(w, unknown)) {
			continue
		}
		tail := w[strings.LastIndex(w, unknown)+1:]
		for _, dir := range []string{sh.dir, sh.start, path.Dir(sh.vars["0"]), root} {
			if guess := path.Join(dir, tail); f.stat(guess).IsFile() {
				paths = append(paths, guess)
			}
		}
	}
	return paths
}

// script protects a program that the check runs, and follows it if it is a shell script.
func (f *finder) script(word string, args []string, sh *shell, isShell bool) {
	for _, p := range f.locate(word, sh) {
		r, ok := rel(p)
		if !ok {
			continue
		}
		if sh.judged && !checkLike.MatchString(r) {
			f.Subjects[r] = true
			continue
		}
		f.protect(p, "the check runs it")
		firstArgs := strings.Join(args[:min(len(args), 4)], " ")
		if !f.first("script", p, sh.dir, firstArgs, strconv.FormatBool(isShell)) || !f.first("open", p) {
			continue
		}
		src := f.read(p)
		shellName := path.Ext(p) == "" || among(path.Ext(p), ".sh .bash")
		plain := shellName && !strings.HasPrefix(src, "#!") && !strings.Contains(src, "\x00")
		if isShell || plain || shellShebang.MatchString(src) {
			child := sh.fork()
			child.start = sh.dir
			child.judged = false
			child.vars["0"] = p
			child.vars["BASH_SOURCE"] = p
			child.vars["@"] = strings.Join(args, " ")
			for i := range 9 {
				delete(child.vars, strconv.Itoa(i+1))
				if i < len(args) {
					child.vars[strconv.Itoa(i+1)] = args[i]
				}
			}
			f.shell(src, child)
		}
		delete(f.seen, "open\n"+p)
	}
}

// source follows a file that runs in the caller's own shell.
func (f *finder) source(word string, sh *shell) {
	for _, p := range f.locate(word, sh) {
		f.protect(p, "the check sources it")
		if f.first("open", p) {
			caller := sh.vars["BASH_SOURCE"]
			sh.vars["BASH_SOURCE"] = p
			f.shell(f.read(p), sh)
			sh.vars["BASH_SOURCE"] = caller
			delete(f.seen, "open\n"+p)
		}
	}
}
