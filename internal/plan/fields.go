package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Field names, folded, that mean the same in every format.
var (
	verifyKeys = []string{"verify", "verifycommand"}
	dependKeys = []string{"dependson", "depends", "dependencies", "deps"}
	checkKeys  = []string{"check", "checkcommand", "testcommand", "verifycommand", "validationcommand"}
	// An agent may rewrite or remove a line with one of these labels.
	noteKeys = []string{
		"note", "notes", "blocker", "blockers", "blocked", "blockedby", "amendment", "status", "progress",
	}
)

// foldKey makes github_issue, githubIssue and "**GitHub issue**" the same name.
func foldKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '*' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

// cutField splits a Markdown line such as "**Verify:** `make`" into a folded name and a value.
func cutField(line string) (key, value string) {
	i := strings.IndexByte(line[:min(len(line), 40)], ':')
	if i < 0 {
		return "", ""
	}
	value = strings.TrimSpace(line[i+1:])
	if strings.ContainsAny(line[:1], "*_") {
		value = strings.TrimSpace(strings.TrimLeft(value, "*_"))
	}
	return foldKey(line[:i]), value
}

var (
	bareCommand = regexp.MustCompile(`^(\./\S+|(go|npm|npx|pnpm|yarn|bun|deno|node|make|just|cargo|pytest|python3?|` +
		`uv|poetry|tox|mvn|gradle|dotnet|bundle|mix|sh|bash|grep|test)( |$))`)
	sentence = regexp.MustCompile(`^(make (sure|certain|an?|the|it)|go (to|through|over|back)|` +
		`just (check|look|open|run))\b|^test [^-!"'$]`)
	namesAThing = regexp.MustCompile(`^((GET|POST|PUT|PATCH|DELETE) .*|/\S*|\S+\)|` +
		`\S+\.(md|txt|json|ya?ml|toml|html|css|go|rs|tsx?|jsx))$`)
	describes = regexp.MustCompile(`^ +\pL`)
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

var nextSpan = regexp.MustCompile("^ *(?:&&|,? ?and|,? ?then) *`([^`]+)`")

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

var (
	issueRef   = regexp.MustCompile(`^#?(\d{1,9})$`)
	dependsSep = regexp.MustCompile(`\s*(?:[,;]|\band\b)\s*`)
)

// issueNumber reads 12 or #12. A URL may name another repository, so it is no number.
func issueNumber(value string) int {
	n, _ := strconv.Atoi(firstGroup(issueRef, value))
	return n
}

// addDependencies reads a Markdown list of dependencies. People put prose and package names
// there too, so only what is shaped like an id has to exist.
func (u *unit) addDependencies(value string) {
	for _, part := range dependsSep.Split(value, -1) {
		part = strings.Trim(part, "`*[]. ")
		if id := titleID(part); id != "" {
			u.DependsOn = append(u.DependsOn, id)
		} else if part != "" {
			u.wants = append(u.wants, part)
		}
	}
}

// readField takes in a Markdown line under an item.
func (r *markdown) readField(u *unit, line string) {
	key, value := cutField(line)
	switch {
	case key == foldKey(asideLabel):
		u.aside = cmp.Or(u.aside, oneLine(line))
		return
	case slices.Contains(noteKeys, key):
		return
	case slices.Contains(verifyKeys, key):
		if cmd := command(value); cmd != "" {
			r.verify[u] = append(r.verify[u], cmd)
		}
		r.wantsFence = value == ""
	case slices.Contains(dependKeys, key):
		u.addDependencies(value)
	case key == "priority":
		if level := firstGroup(priorityAny, value); level != "" {
			u.Priority = level
		}
	case key == "githubissue":
		u.GitHubIssue = issueNumber(value)
	case key == "id":
		u.ID = strings.Trim(value, "`")
	case key == "skip":
		u.skip, _ = truth(value)
	case key == "skipreason":
		u.Reason = value
	}
	u.asks = append(u.asks, normal(line))
}

// readSetting takes in a line of front matter, or one outside any item.
func (p *Plan) readSetting(line string, frontMatter bool) {
	key, value := cutField(line)
	branch := key == "branchname" || (key == "branch" && frontMatter)
	if !branch && !slices.Contains(checkKeys, key) {
		return
	}
	var decoded string
	if frontMatter && len(value) < 4096 && yaml.Unmarshal([]byte(value), &decoded) == nil {
		value = decoded
	} else if !branch {
		value = command(value)
	}
	if branch && p.BranchName == "" {
		p.BranchName = strings.Trim(value, "`\"'")
	} else if !branch && p.Check == "" {
		p.Check = value
	}
}

// truth reads the usual spellings of a boolean. An empty value is false.
func truth(value string) (yes, ok bool) {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0", "":
		return false, true
	}
	return false, false
}
