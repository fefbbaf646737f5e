package term

import (
	"hash/crc32"
	"strings"
)

const labelWidth = 32

var (
	// labelColours are those that no Style has, so that a label is not read as a verdict.
	labelColours = []Style{"34", "35", "36", "94", "95", "96"}
	noBrackets   = strings.NewReplacer("[", "(", "]", ")")
)

// For returns a Printer that shares all with p, and begins each line with the label in square brackets.
// The label may be untrusted. With an empty one, lines have none.
func (p *Printer) For(label string) *Printer {
	if strings.HasPrefix(label, "[") && strings.Index(label, "]") == len(label)-1 {
		label = label[1 : len(label)-1]
	}
	return &Printer{output: p.output, label: label}
}

// prefix is what begins each line, plain and as it is shown. The caller holds the lock.
func (p *Printer) prefix() (plain, shown string) {
	if p.label == "" {
		return "", ""
	}
	// A secret is hidden before it can be cut, or lose a bracket.
	label := "[" + noBrackets.Replace(p.cleaner.Line(p.label, labelWidth)) + "]"
	colour := labelColours[crc32.ChecksumIEEE([]byte(label))%uint32(len(labelColours))]
	return label + " ", p.styled(colour, label) + " "
}
