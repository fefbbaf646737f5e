package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
)

var (
	bareCommand = regexp.MustCompile(`^(\./\S+|(go|npm|npx|pnpm|yarn|bun|deno|node|make|just|cargo|pytest|python3?|` +
		`uv|poetry|tox|mvn|gradle|dotnet|bundle|mix|sh|bash|grep|test)( |$))`)
	sentence = regexp.MustCompile(`^(make (sure|certain|an?|the|it)|go (to|through|over|back)|` +
		`just (check|look|open|run))\b|^test [^-!"'$]`)
	namesAThing = regexp.MustCompile(`^((GET|POST|PUT|PATCH|DELETE) .*|/\S*|\S+\)|` +
		`\S+\.(md|txt|json|ya?ml|toml|html|css|go|rs|tsx?|jsx))$`)
	describes = regexp.MustCompile(`^ +\pL`)
	nextSpan  = regexp.MustCompile("^ *(?:&&|,? ?and|,? ?then) *`([^`]+)`")

	runWord    = regexp.MustCompile(`^(?i:(?:by )?run(?:ning)?|execute)(?::? +|:?$)`)
	namedInUse = regexp.MustCompile("^`[^` ]+` +\\pL")
	passes     = regexp.MustCompile("^`[^`]+` +(?:(?:should|must|still) )?" +
		"(?:pass|succeed|exit|is green|is clean|and `)")
	neverEnds = regexp.MustCompile(`^(?:npm|npx|pnpm|yarn|bun|deno|make|just) .*\b(?:dev|start|serve|watch)$`)

	shellLanguages = []string{"", "sh", "bash", "zsh", "shell", "console", "shell-session", "text"}
)

// command is the code span that a value begins with, or the whole of a value that is plainly a
// command. Prose, as in "Verify: the page loads" or "Verify: `GET /menu` lists drinks", is none.
func command(value string) string {
	body := strings.TrimLeft(value, "`")
	if fence := value[:len(value)-len(body)]; fence != "" {
		cmd, rest, closed := strings.Cut(body, fence)
		if !closed {
			return ""
		}
		if namesAThing.MatchString(cmd) && !bareCommand.MatchString(cmd) && describes.MatchString(rest) {
			return ""
		}
		cmds := []string{strings.TrimSpace(cmd)}
		for {
			m := nextSpan.FindStringSubmatch(rest)
			if m == nil {
				return allOf(cmds)
			}
			cmds = append(cmds, m[1])
			rest = rest[len(m[0]):]
		}
	}
	if bareCommand.MatchString(value) && !sentence.MatchString(value) {
		return value
	}
	return ""
}

// commandIn is command for text that is as often a step for a person. It may begin with "run".
// "`Basket` shows a total" is no command there, nor is one that starts a server.
func commandIn(text string) string {
	run := runWord.FindString(text)
	text = text[len(run):]
	cmd := command(text)
	isName := run == "" && namedInUse.MatchString(text) && !passes.MatchString(text) && !bareCommand.MatchString(cmd)
	if isName || neverEnds.MatchString(cmd) {
		return ""
	}
	return cmd
}

// allOf is a shell command that passes only if each of these does.
func allOf(cmds []string) string {
	if len(cmds) == 1 {
		return cmds[0]
	}
	parts := make([]string, len(cmds))
	for i, c := range cmds {
		parts[i] = c
		if strings.ContainsAny(c, ";|&#\n") || strings.HasPrefix(c, "cd ") {
			parts[i] = "(\n" + c + "\n)"
		}
	}
	return strings.Join(parts, " && ")
}

func isVerifyKey(key string) bool {
	return slices.Contains(verifyKeys, key) || slices.Contains(looseVerifyKeys, key)
}

// verifyCommand is the command on a verify field's own line.
func verifyCommand(key, value string) string {
	if cmd := command(value); cmd != "" && slices.Contains(verifyKeys, key) {
		return cmd
	}
	return commandIn(value)
}

// pointsBelow reports a verify field whose command is yet to come.
func pointsBelow(value string) bool {
	run := runWord.FindString(value)
	return run == value || (run != "" && strings.HasSuffix(value, ":") && commandIn(value) == "")
}

func (r *markdown) addVerify(u *unit, cmd string) {
	if cmd != "" {
		r.verify[u] = append(r.verify[u], cmd)
	}
}

// readVerifyBelow reads the commands that follow the label on line i of n: on the next lines,
// in a list, or in a fence. It makes them part of the item, even where they are not indented.
func (r *markdown) readVerifyBelow(u *unit, n ast.Node, i int) {
	take := func(line span) bool {
		cmd := commandIn(r.source(line))
		if cmd != "" {
			r.addVerify(u, cmd)
			u.end = max(u.end, r.nextLine(line.end))
		}
		return cmd != ""
	}
	next := i + 1
	for next < n.Lines().Len() && take(r.line(n, next)) {
		next++
	}
	for j := next; j < n.Lines().Len(); j++ {
		line := r.line(n, j)
		if key, _ := cutField(r.source(line)); isVerifyKey(key) || looseBox.MatchString(r.source(line)) {
			return // what follows is that line's
		}
	}
	if fence := blockAfter(n); fence != nil && r.isShell(fence) {
		r.takeFence(u, fence)
		return
	}
	if i+1 < n.Lines().Len() {
		return
	}
	for _, entry := range r.entriesBelow(n) {
		line := r.line(entry, 0)
		if fence := entry.NextSibling(); !take(line) && fence != nil && r.isShell(fence) {
			r.takeFence(u, fence)
		}
	}
}

// entriesBelow returns the paragraph after n, or the first text of each entry of the list after n, up to a box.
func (r *markdown) entriesBelow(n ast.Node) []ast.Node {
	next := n.NextSibling()
	switch {
	case next == nil:
		return nil
	case next.Kind() == ast.KindParagraph && isText(next):
		return []ast.Node{next}
	case next.Kind() != ast.KindList:
		return nil
	}
	var entries []ast.Node
	for entry := next.FirstChild(); entry != nil; entry = entry.NextSibling() {
		first := entry.FirstChild()
		if first == nil || !isText(first) {
			continue
		}
		if line := r.line(first, 0); scanBox(r.text, line.start, line.end, false) != nil {
			break
		}
		entries = append(entries, first)
	}
	return entries
}

// blockAfter is the block that follows n in the file, at whatever depth.
func blockAfter(n ast.Node) ast.Node {
	for n != nil && n.NextSibling() == nil {
		n = n.Parent()
	}
	if n == nil {
		return nil
	}
	return n.NextSibling()
}

func (r *markdown) isShell(n ast.Node) bool {
	fence, ok := n.(*ast.FencedCodeBlock)
	return n.Kind() == ast.KindCodeBlock || (ok && slices.Contains(shellLanguages, r.language(fence)))
}

func (r *markdown) language(fence *ast.FencedCodeBlock) string {
	if fence.Info == nil {
		return ""
	}
	info := r.source(trimmed(r.text, span{fence.Info.Segment.Start, fence.Info.Segment.Stop}))
	language, _, _ := strings.Cut(info, " ")
	return strings.ToLower(language)
}

func (r *markdown) takeFence(u *unit, fence ast.Node) {
	lines := r.commandLines(fence)
	if len(lines) == 0 {
		return
	}
	if len(lines) > 1 {
		lines = slices.Insert(lines, 0, "set -e")
	}
	r.addVerify(u, strings.Join(lines, "\n"))
	end := len(r.text)
	if next := blockAfter(fence); next != nil {
		end = r.startOf(next)
	}
	u.end = max(u.end, end)
}

// commandLines are the lines of a code block, without comments and prompts.
func (r *markdown) commandLines(n ast.Node) []string {
	var lines []string
	for i := range n.Lines().Len() {
		if line := r.source(r.line(n, i)); line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.TrimPrefix(line, "$ "))
		}
	}
	return lines
}
