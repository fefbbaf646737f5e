package plan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// headName names an item's first line and the box on it, whatever they say.
const headName = "\x00head"

var (
	anyMark     = regexp.MustCompile(`\[ ?[^\[\]\d]?\x{FE0F}? ?\]`)
	bulletLead  = regexp.MustCompile(`^[\s>]*(?:(?:[-*+•◦–—]|\d{1,9}[.)])[ \t]+)?`)
	headingLine = regexp.MustCompile(`^ {0,3}#{1,6}\s`)
	fenceStart  = regexp.MustCompile("^(?:`{3,}|~{3,})")
)

func (p *Plan) at(s span) string { return p.text[s.start:s.end] }

// pieces cuts a plan into its items and the lines between them. Of JSON it gives lists and entries.
func (p *Plan) pieces() (all []*piece) {
	if p.format == formatJSON {
		return p.listPieces()
	}
	at := 0
	for i, u := range p.units {
		start := max(p.lineStart(u.start), at)
		end := u.end
		if i+1 < len(p.units) {
			end = min(end, p.lineStart(p.units[i+1].start))
		}
		end = p.nextLine(max(trimmedEnd(p.text[:end])-1, start))
		lines, gapAt := p.linePieces(span{at, start})
		c := p.itemPiece(u)
		c.span = span{start, end}
		c.gapAt = gapAt
		all = append(append(all, lines...), c)
		at = end
	}
	lines, _ := p.linePieces(span{at, len(p.text)})
	all = append(all, lines...)
	section := ""
	for _, c := range all {
		c.heading = c.unit == nil && p.opensSection(p.at(c.span))
		c.section = section
		if c.heading {
			section = c.name
		}
	}
	return all
}

func (p *Plan) opensSection(line string) bool {
	if p.format == formatYAML {
		return !strings.HasPrefix(strings.TrimSpace(line), "#")
	}
	return headingLine.MatchString(line)
}

func (p *Plan) listPieces() (all []*piece) {
	units := p.units
	for _, list := range p.lists {
		name := list.key
		if len(list.values) > 0 && units[0].stage > 0 {
			tag, _, _ := strings.Cut(units[0].ID, "/")
			name += " of " + tag
		}
		all = append(all, &piece{span: list.span, name: "list " + name, heading: true, list: list})
		for _, u := range units[:len(list.values)] {
			c := p.itemPiece(u)
			c.section = name
			all = append(all, c)
		}
		units = units[len(list.values):]
	}
	return all
}

func (p *Plan) itemPiece(u *unit) *piece {
	return &piece{
		span: u.span, name: "\x00" + u.name + "\x00" + normal(u.Title), unit: u,
		title: normal(afterID(u.Title)), body: strings.Join(u.asks, "\n"),
	}
}

// linePieces gives a piece for each line, or fenced block, and says where the last blank lines begin.
func (p *Plan) linePieces(s span) (all []*piece, gapAt int) {
	gapAt = s.start
	for at := s.start; at < s.end; {
		end := min(p.nextLine(at), s.end)
		if line := p.text[at:end]; strings.TrimSpace(line) != "" {
			if fence := fenceStart.FindString(afterLead(line)); fence != "" && p.format == formatMarkdown {
				end = p.fenceEnd(fence, span{end, s.end})
			}
			name := "line " + normal(anyMark.ReplaceAllString(afterLead(p.text[at:end]), "[]"))
			all = append(all, &piece{span: span{at, end}, gapAt: gapAt, name: name})
			gapAt = end
		}
		at = end
	}
	return all, gapAt
}

// fenceEnd is the end of the line in s that closes a fence, or the start of s if none does.
func (p *Plan) fenceEnd(fence string, s span) int {
	for at := s.start; at < s.end; at = p.nextLine(at) {
		if strings.HasPrefix(afterLead(p.text[at:p.nextLine(at)]), fence) {
			return p.nextLine(at)
		}
	}
	return s.start
}

func afterLead(line string) string { return line[len(bulletLead.FindString(line)):] }

// linesOf cuts up an item of Markdown.
func (p *Plan) linesOf(item span) []*piece {
	lines, _ := p.linePieces(item)
	if len(lines) > 0 {
		lines[0].name = headName
	}
	return lines
}

// fieldOf is the folded label of a line.
func (p *Plan) fieldOf(line *piece) string {
	key, _ := cutField(afterLead(p.at(line.span)))
	return key
}

// isHold reports the name of a field that keeps an item from being worked, or says why.
func isHold(key string) bool {
	return slices.Contains([]string{foldKey(asideLabel), foldKey(asideField), "skip", "skipreason"}, key)
}

func (p *Plan) isNote(line *piece) bool {
	key := p.fieldOf(line)
	return line.name != headName && (isHold(key) || (slices.Contains(noteKeys, key) && !isDependKey(key)))
}

func boxPieces(item *piece) (all []*piece) {
	if item == nil {
		return nil
	}
	inRow := 0
	for _, b := range item.unit.boxes {
		c := &piece{name: "box " + b.name, title: b.name, box: b}
		if b.text == item.unit.head.text {
			c.name = headName + strconv.Itoa(inRow)
			c.title = ""
			inRow++
		}
		all = append(all, c)
	}
	return all
}
