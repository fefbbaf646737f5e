package egress

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/egress/internal/ascii"
)

// minSecret is the shortest credential that is removed from replies. A shorter
// one is a placeholder for a local server, and may be an ordinary word.
const minSecret = 8

// redactor removes secrets from a stream. It holds back the tail of an
// unfinished line, so a whole event never waits. What it holds does not depend
// on a partial match, or a box could guess the secret a byte at a time.
type redactor struct {
	forms [][]byte // the longest is first
	held  []byte
}

// secretForms spells each secret as it is and as JSON has it. The longest form is first.
func secretForms(secrets []string) [][]byte {
	var forms [][]byte
	for _, secret := range secrets {
		if len(secret) < minSecret {
			continue
		}
		forms = append(forms, []byte(secret))
		if inJSON := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "/", `\/`).Replace(secret); inJSON != secret {
			forms = append(forms, []byte(inJSON))
		}
	}
	slices.SortFunc(forms, func(a, b []byte) int { return len(b) - len(a) })
	return forms
}

// speltSecrets are the forms of a route's first so many secrets.
type speltSecrets struct {
	count int
	forms [][]byte
}

// secretForms covers every value that the credential has had.
func (r *route) secretForms() [][]byte {
	secrets := r.Secrets()
	spelt := r.spelt.Load()
	if spelt == nil || spelt.count != len(secrets) {
		spelt = &speltSecrets{len(secrets), secretForms(secrets)}
		r.spelt.Store(spelt)
	}
	return spelt.forms
}

func (r *route) redactor() *redactor { return &redactor{forms: r.secretForms()} }

func (r *route) scrub(s string) string { return string(r.redactor().next([]byte(s), true)) }

// quote makes a provider's or a command's words fit to follow a sentence of ours. A provider may
// quote a refused key in part, so a word that is masked or holds a piece of a secret is left out.
func (r *route) quote(text string) string {
	const longest = 600
	text = r.scrub(text)
	words := strings.Fields(text[:min(len(text), 2*longest)])
	secrets := strings.Join(r.Secrets(), "\n")
	for i, word := range words {
		if maskedKey.MatchString(word) || sharesPiece(word, secrets) {
			words[i] = "[redacted]"
		}
	}
	if len(words) == 0 {
		return ""
	}
	return ": " + ascii.Printable(strings.Join(words, " "), longest)
}

var maskedKey = regexp.MustCompile(`\*\*\*|(\.\.\.|…)\w`)

func sharesPiece(word, secrets string) bool {
	for i := 0; i+minSecret <= len(word); i++ {
		if strings.Contains(secrets, word[i:i+minSecret]) {
			return true
		}
	}
	return false
}

// next returns what can be sent now, which may share memory with p.
func (r *redactor) next(p []byte, last bool) []byte {
	if len(r.held) > 0 {
		p = append(r.held, p...)
	}
	for _, form := range r.forms {
		if bytes.Contains(p, form) {
			p = bytes.ReplaceAll(p, form, []byte("[redacted]"))
		}
	}
	hold := 0
	if !last && len(r.forms) > 0 {
		line := len(p) - 1 - bytes.LastIndexAny(p, "\r\n")
		hold = min(line, len(r.forms[0])-1)
	}
	r.held = bytes.Clone(p[len(p)-hold:])
	return p[:len(p)-hold]
}
