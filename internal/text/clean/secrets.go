package clean

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
)

// A Finding is a secret-shaped string. It never holds the value.
type Finding struct {
	Kind string // such as "GitHub token"
	Line int    // from 1
}

// The kinds that callers tell from the rest.
const (
	PrivateKey = "private key"
	GoogleKey  = "Google API key"
)

// A shape's pattern begins with a literal, which keeps the search fast, and its
// group is the part that should look random.
type shape struct {
	kind   string
	prefix []byte
	match  *regexp.Regexp
}

func newShape(kind, pattern string) shape {
	match := regexp.MustCompile(pattern)
	prefix, _ := match.LiteralPrefix()
	return shape{kind, []byte(prefix), match}
}

var shapes = []shape{
	newShape(PrivateKey, `-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----`+
		`(?:[\s"'+,>#]|\\[rn]|[\w-]+: [^\n]*\n)*([A-Za-z0-9+/]{40,})`),
	newShape("Anthropic key", `sk-ant-[a-z]+\d\d-([\w-]{32,})`),
	newShape("OpenAI key", `sk-((?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{48}\b)`),
	newShape("OpenRouter key", `sk-or-v1-([0-9a-f]{64})`),
	newShape(GoogleKey, `AIza([\w-]{35})(?:[^\w-]|$)`),
	newShape("AWS access key", `AKIA([A-Z2-7]{16})\b`),
	newShape("AWS access key", `ASIA([A-Z2-7]{16})\b`),
	newShape("GitHub token", `gh[pousr]_([A-Za-z0-9]{36,})`),
	newShape("GitHub token", `github_pat_(\w{60,})`),
	newShape("GitLab token", `glpat-([\w-]{20,})`),
	newShape("Slack token", `xox[abeprs]-\d+-([A-Za-z0-9-]{20,})`),
	newShape("Stripe key", `sk_live_([A-Za-z0-9]{24,})`),
	newShape("Stripe key", `rk_live_([A-Za-z0-9]{24,})`),
	newShape("npm token", `npm_([A-Za-z0-9]{36})\b`),
	newShape("PyPI token", `pypi-AgE([\w-]{50,})`),
	newShape("Hugging Face token", `hf_([A-Za-z0-9]{34})\b`),
}

var placeholder = regexp.MustCompile(`(?i)example|dummy|placeholder|redacted|your[_-]|xxxxx|000000|123456|abcdef`)

// FindSecrets lists the private keys and well-known kinds of token in data, by
// line. It prefers silence to a false alarm: it passes over placeholders, and
// does not guess at passwords.
func FindSecrets(data []byte) []Finding {
	var found []Finding
	for f := range LocateSecrets(data) {
		found = append(found, f)
	}
	return slices.Compact(found)
}

// LocateSecrets is [FindSecrets], with the offset of each.
func LocateSecrets(data []byte) iter.Seq2[Finding, int] {
	return func(yield func(Finding, int) bool) {
		line := 1
		counted := 0
		for _, m := range matches(data) {
			if insideWord(data, m.start) || inSignedLink(data, m.start) {
				continue
			}
			line += bytes.Count(data[counted:m.start], []byte("\n"))
			counted = m.start
			if !yield(Finding{m.kind, line}, m.start) {
				return
			}
		}
	}
}

// A match is where a secret-shaped string lies.
type match struct {
	kind       string
	start, end int
}

// matches lists the strings that have a known shape and look random, in order.
func matches(data []byte) (found []match) {
	for _, s := range shapes {
		if !bytes.Contains(data, s.prefix) {
			continue
		}
		for _, m := range s.match.FindAllSubmatchIndex(data, -1) {
			if looksRandom(data[m[2]:m[3]]) {
				found = append(found, match{s.kind, m[0], m[3]})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b match) int { return a.start - b.start })
	return found
}

// inSignedLink reports the name of a key in a signed S3 link, which is no secret.
func inSignedLink(data []byte, at int) bool {
	before := data[:at]
	return bytes.HasSuffix(before, []byte("Credential=")) ||
		bytes.HasSuffix(before, []byte("&AWSAccessKeyId=")) ||
		bytes.HasSuffix(before, []byte("?AWSAccessKeyId="))
}

// insideWord reports whether a letter or digit, other than that of an escape
// such as \n, comes before data[at].
func insideWord(data []byte, at int) bool {
	escaped := at > 1 && data[at-2] == '\\'
	if at == 0 || escaped {
		return false
	}
	return alphanumeric(data[at-1])
}

func alphanumeric(b byte) bool {
	return (b >= '0' && b <= '9') || (b >= 'a' && b <= 'z') || (b >= 'A' && b <= 'Z')
}

func looksRandom(value []byte) bool {
	distinct := slices.Compact(slices.Sorted(slices.Values(value)))
	return len(distinct) >= 8 && !placeholder.Match(value)
}
