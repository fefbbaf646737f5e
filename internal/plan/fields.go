package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"go.yaml.in/yaml/v3"
)

// Field names, folded, that mean the same in every format.
var (
	verifyKeys = []string{"verify", "verifycommand"}
	dependKeys = []string{"dependson", "depends", "dependencies", "deps"}
	checkKeys  = []string{"check", "checkcommand", "testcommand", "verifycommand", "validationcommand"}
	// These are fields where the operator wrote them, and notes where a builder adds them.
	looseVerifyKeys = []string{"verification", "verificationcommand", "verifywith", "verifyby", "verifybyrunning"}
	looseDependKeys = []string{"blockedby", "requires", "prerequisite", "prerequisites", "dependency", "dependsupon"}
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

var issueRef = regexp.MustCompile(`^#?(\d{1,9})$`)

// issueNumber reads 12 or #12. A URL may name another repository, so it is no number.
func issueNumber(value string) int {
	n, _ := strconv.Atoi(firstGroup(issueRef, value))
	return n
}

// readLine takes in line i of n, which is under an item, and any value that a label there has below it.
func (r *markdown) readLine(u *unit, n ast.Node, i int, line span) (valueBelow bool) {
	commands, mentions := len(r.verify[u]), len(u.mentions)
	r.readField(u, r.source(line))
	key, value := cutField(r.source(line))
	loose := slices.Contains(looseVerifyKeys, key) || slices.Contains(looseDependKeys, key)
	switch {
	case isVerifyKey(key) && pointsBelow(value):
		valueBelow = true
		r.readVerifyBelow(u, n, i)
	case isDependKey(key) && value == "":
		valueBelow = true
		r.readDependsBelow(u, n, i, loose)
	}
	if loose && (len(r.verify[u]) > commands || len(u.mentions) > mentions) {
		u.looseFields = append(u.looseFields, line)
	}
	return valueBelow
}

func isDependKey(key string) bool {
	return slices.Contains(dependKeys, key) || slices.Contains(looseDependKeys, key)
}

// readField takes in a Markdown line under an item.
func (r *markdown) readField(u *unit, line string) {
	key, value := cutField(line)
	switch {
	case key == foldKey(asideLabel):
		u.aside = cmp.Or(u.aside, oneLine(line))
		return
	case isDependKey(key):
		if value != "" {
			u.mentions = append(u.mentions, mention{value, !slices.Contains(dependKeys, key)})
		}
		if slices.Contains(noteKeys, key) {
			return
		}
	case slices.Contains(noteKeys, key):
		u.saysDone = u.saysDone || (key == "status" && doneStatus.MatchString(value))
		return
	case isVerifyKey(key):
		r.addVerify(u, verifyCommand(key, value))
		u.described = true
	case key == "priority":
		if level := firstGroup(priorityAny, value); level != "" {
			u.Priority = level
		}
	case key == "githubissue":
		u.GitHubIssue = issueNumber(value)
	case key == "id":
		u.ID = strings.Trim(value, "`")
	case key == groupKey:
		u.parallelGroup = strings.Trim(value, "`")
		u.described = true
	case key == "skip":
		u.skip, _ = truth(value)
	case key == "skipreason":
		u.Reason = value
	case key != "requirements": // Kiro's pointer to another file
		u.described = true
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
