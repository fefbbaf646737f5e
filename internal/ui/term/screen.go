package term

import (
	"bytes"
	"io"
	"regexp"
	"unicode/utf8"
)

// ResetScreen undoes the modes that a program may have left on through a Screen.
const ResetScreen = "\x1b[0m\x1b[?25h\x1b[?7h\x1b[?1l\x1b>\x1b[?2004l\x1b(B\x1b[4l"

const maxSequence = 64

// drawing matches the escape sequences that only draw: cursor movement, erasing,
// scrolling, colour, and the modes that shells and editors need. None makes
// the terminal answer, touch the clipboard, or set a title or a link.
var drawing = regexp.MustCompile(`^\x1b(\[[0-9;:]*[@A-HJKLMPSTXZ` + "`" + `dfmrsu]|` +
	`\[4[hl]|\[\?(1|7|12|25|47|1047|1049|2004)(;(1|7|12|25))*[hl]|[78=>DEM]|[()][0B])$`)

type screen struct {
	out      io.Writer
	pending  []byte // an unfinished sequence or character
	inString bool   // inside an OSC, DCS or the like, which is dropped whole
}

// Screen passes on what an interactive program draws, and nothing else that it
// could ask of the terminal.
func Screen(out io.Writer) io.Writer { return &screen{out: out} }

func (s *screen) Write(p []byte) (int, error) {
	shown := make([]byte, 0, len(p))
	for _, b := range p {
		shown = s.take(shown, b)
	}
	_, err := s.out.Write(shown)
	return len(p), err
}

func (s *screen) take(shown []byte, b byte) []byte {
	const escape = 0x1b
	switch {
	case b == escape:
		s.pending = append(s.pending[:0], b)
		s.inString = false
	case s.inString:
		s.inString = b != '\a' && b != '\n'
	case b < ' ' || b == 0x7f:
		s.pending = s.pending[:0]
		if bytes.IndexByte([]byte("\a\b\t\n\r"), b) >= 0 {
			return append(shown, b)
		}
	case len(s.pending) > 0 && s.pending[0] == escape:
		return s.continueSequence(shown, b)
	default:
		if utf8.RuneStart(b) {
			s.pending = s.pending[:0] // drop a character that was cut short, and keep this one
		}
		s.pending = append(s.pending, b)
		if utf8.FullRune(s.pending) {
			if r, _ := utf8.DecodeRune(s.pending); harmlessRune(r) {
				shown = append(shown, s.pending...)
			}
			s.pending = s.pending[:0]
		}
	}
	return shown
}

// harmlessRune reports whether r is valid, and neither a C1 control nor a change of writing direction.
func harmlessRune(r rune) bool {
	control := 0x80 <= r && r <= 0x9f
	embedding := 0x202a <= r && r <= 0x202e
	isolate := 0x2066 <= r && r <= 0x2069
	return r != utf8.RuneError && !control && !embedding && !isolate
}

// continueSequence takes the next byte of an escape sequence, and shows a finished one if it only draws.
func (s *screen) continueSequence(shown []byte, b byte) []byte {
	s.pending = append(s.pending, b)
	first := len(s.pending) == 2
	intermediate := b < '0'
	opensCSI := first && b == '['
	csiParameter := s.pending[1] == '[' && b < '@'
	unfinished := intermediate || opensCSI || csiParameter
	switch {
	case first && bytes.IndexByte([]byte("]PX^_k"), b) >= 0:
		s.inString = true
	case len(s.pending) < maxSequence && unfinished:
		return shown
	case drawing.Match(s.pending):
		shown = append(shown, s.pending...)
	}
	s.pending = s.pending[:0]
	return shown
}
