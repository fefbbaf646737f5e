package plan

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// budget bounds the containers that goldmark opens, since each line costs it the nesting depth.
type budget struct {
	blocks  int
	spentAt int // where it ran out, or -1
}

// bounded is a block parser that opens nothing once the budget is spent.
type bounded struct {
	parser.BlockParser
	*budget
}

func (b bounded) Open(parent ast.Node, r text.Reader, pc parser.Context) (ast.Node, parser.State) {
	if b.spentAt >= 0 {
		return nil, parser.NoChildren
	}
	n, state := b.BlockParser.Open(parent, r, pc)
	if n != nil {
		b.blocks++
		if b.blocks > maxParts/4 || len(pc.OpenedBlocks()) > 2*maxDepth {
			_, at := r.Position()
			b.spentAt = at.Start
		}
	}
	return n, state
}

// parseBlocks parses the block structure alone. Inline syntax decides nothing about a plan,
// and is where Markdown parsers take quadratic time.
func (p *Plan) parseBlocks() (ast.Node, error) {
	src := p.takeFrontMatter(p.plainBytes())
	p.untangleFences(src)
	limit := &budget{spentAt: -1}
	doc := parser.NewParser(parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 100),
		util.Prioritized(parser.NewThematicBreakParser(), 200),
		util.Prioritized(bounded{parser.NewListParser(), limit}, 300),
		util.Prioritized(parser.NewListItemParser(), 400),
		util.Prioritized(parser.NewCodeBlockParser(), 500),
		util.Prioritized(parser.NewATXHeadingParser(), 600),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
		util.Prioritized(bounded{parser.NewBlockquoteParser(), limit}, 800),
		util.Prioritized(parser.NewHTMLBlockParser(), 900),
		util.Prioritized(parser.NewParagraphParser(), 1000),
	)).Parse(text.NewReader(src))
	if limit.spentAt >= 0 {
		return nil, p.errorAt(limit.spentAt, "flatten or split the plan",
			"lists are nested more than %d deep, or there are more than %d", maxDepth, maxParts/4)
	}
	return doc, nil
}

var frontMatter = regexp.MustCompile(
	`^\s*---[ \t]*\n((?:\s*#.*\n)*\s*[\w"'-]+ ?:(?s:.*?)\n)(?:---|\.\.\.)[ \t]*(?:\n|$)`)

// takeFrontMatter reads the settings in any front matter, and returns src with it blanked.
func (p *Plan) takeFrontMatter(src []byte) []byte {
	if m := frontMatter.FindSubmatchIndex(src[:min(len(src), 64<<10)]); m != nil {
		for line := range strings.Lines(withLF(p.text[m[2]:m[3]])) {
			if !strings.HasPrefix(line, " ") {
				p.readSetting(line, true)
			}
		}
		copy(src, bytes.Repeat([]byte("\n"), m[1]))
	}
	return src
}
