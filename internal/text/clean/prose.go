package clean

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

type rule struct {
	match *regexp.Regexp
	with  string
}

func newRule(pattern, with string) rule { return rule{regexp.MustCompile(pattern), with} }

// apply repeats each rule until it no longer matches, since matches may overlap.
func apply(s string, rules []rule) string {
	for _, r := range rules {
		for r.match.MatchString(s) {
			s = r.match.ReplaceAllString(s, r.with)
		}
	}
	return s
}

var trailer = regexp.MustCompile(`(?im)^[\t\pZ]*` +
	`(ralph-[\w-]+|[a-z][\w-]*-by|on-behalf-of|change-id|skip-checks|request-checks|release-as)[\t\pZ]*:.*\n?`)

const ciNames = `(?:ci|actions|azp|azure[ -]?pipelines|travis\w*|netlify)`

// forgeRules break what GitHub and GitLab act on, in commits and pull requests
// alike: a pull request's body can become the message of a squashed commit.
var forgeRules = []rule{
	newRule(`(?i)(ralph)-(run|pass)([ \t]*:)`, "$1 $2$3"),
	newRule(`(^|[^A-Za-z0-9])@([^\s@])`, "$1@ $2"),
	newRule(`(?i)\[(\s*(?:(?:skip|no)[\s_-]+`+ciNames+`|`+ciNames+`[\s_-]+skip)\s*)\]`, "($1)"),
	newRule(`(?i)(\*\*\*NO)_(CI\*\*\*)`, "$1 $2"),
	newRule(`(?i)((?:^|[^a-z])(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?))`+
		`((?:[\s\pZ:*_~\x60\\\[(<]|issues?)*`+
		`(?:[\w./-]*\\?#\d|gh-\d|https?://\S+/(?:issues|pull|work_items)/\d))`, "$1 (ref)$2"),
}

// Lines at which git takes a message to end, and a patch to begin.
var messageRules = []rule{
	newRule(`(?m)^(---(?:\s|$)|diff -|Index: |\S -+ >8 -+)`, " $1"),
}

// markdownRules apply inside code too: whether text is code depends on the
// renderer, and on what the caller puts around it.
var markdownRules = []rule{
	newRule(`<([A-Za-z/!?])`, "< $1"),
	newRule(`!\[`, "! ["),
	newRule(`&(#\w+;|(?:commat|num|colon|sol);)`, "& $1"),
	newRule(`(?m)^([\s>*+\d.)-]*\[(?:[^\[\]\\]|\\.)+\]):`, "$1 :"), // a link definition, which is not shown
	newRule(`(?m)^/([a-z_]+(?:\s|$))`, "/ $1"),                     // a GitLab quick action
}

var fence = regexp.MustCompile("([`~])([`~][`~])")

// Message returns s fit to be part of a commit message. Beyond what Text does,
// it drops trailers that speak for somebody (Ralph-Run, Signed-off-by,
// Co-authored-by and the like), and breaks closing keywords, mentions, skip-CI
// marks and lines that would hide the caller's own trailers from git.
func (c *Cleaner) Message(s string) string {
	return apply(apply(c.prose(s), forgeRules), messageRules)
}

// Markdown returns s fit to be part of a report or a pull request. It drops and
// breaks what a forge acts on, as Message does, and also images, raw HTML and
// a code fence left open. A package's name such as @scope/name stays exact in
// a code span of a plain list item, where it is no mention. Put the result in a
// block of its own; for a heading or a list item, use Markdown(Line(s, n)).
func (c *Cleaner) Markdown(s string) string {
	s = apply(markScopes(apply(c.prose(s), markdownRules)), forgeRules)
	s = strings.ReplaceAll(s, scopeMark, "@")
	if leavesFenceOpen(s) {
		s = apply(s, []rule{{fence, "$1 $2"}})
	}
	return s
}

// scopeMark stands in for an @ that is to be kept. Cleaned text holds no NUL.
const scopeMark = "\x00"

var (
	// The start of a list item, for as long as every renderer agrees on which of
	// it is code: no link, autolink, formula, table or escape can take a backtick.
	plainItem  = regexp.MustCompile("(?m)^- (?:(?:[\\w ,;()*·]|:[ *])*`[^`|\\n]+`(?:[ ,;]|: |$))+")
	scopedName = regexp.MustCompile("([`\\s/=])@([a-z0-9][\\w.-]*/\\w)")
)

func markScopes(s string) string {
	return plainItem.ReplaceAllStringFunc(s, func(item string) string {
		return scopedName.ReplaceAllString(item, "${1}"+scopeMark+"${2}")
	})
}

func (c *Cleaner) prose(s string) string {
	return strings.TrimSpace(trailer.ReplaceAllString(c.Text(s), ""))
}

// Text that is longer or deeper than this is not parsed: nesting makes that quadratic.
const maxFenced = 64 << 10

var deepNesting = regexp.MustCompile(`(?m)^(?:[ \t]*(?:>|[-*+][ \t]|\d+[.)][ \t])){16}`)

// leavesFenceOpen reports whether a paragraph after s might be taken for code.
func leavesFenceOpen(s string) bool {
	if !strings.Contains(s, "```") && !strings.Contains(s, "~~~") {
		return false
	}
	if len(s) > maxFenced || deepNesting.MatchString(s) {
		return true
	}
	blocks := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
	return blocks.Parse(text.NewReader([]byte(s+"\n\nend\n"))).LastChild().Kind() != ast.KindParagraph
}
