package clean

import (
	"unicode"
	"unicode/utf8"
)

// maxSequence is how many characters an unterminated escape may swallow.
const maxSequence = 4096

type escapeState uint8

const (
	inText         escapeState = iota
	afterEscape                // ESC
	inIntermediate             // ESC and bytes such as "(", before the final one
	inCSI                      // ESC [
	inString                   // OSC, DCS, SOS, PM or APC, up to BEL or ST
)

// controls removes escapes and invisible characters, and repairs UTF-8. A
// carriage return ends its line, so that nothing can be overwritten.
type controls struct {
	state   escapeState
	length  int    // of the current sequence
	partial []byte // the start of a character
	midLine bool
	afterCR bool
}

func (c *controls) strip(out, p []byte, last bool) []byte {
	if len(c.partial) > 0 {
		p = append(c.partial, p...)
		c.partial = nil
	}
	for len(p) > 0 {
		if c.state == inText && !c.afterCR {
			if n := plainPrefix(p); n > 0 {
				out = append(out, p[:n]...)
				c.midLine = p[n-1] != '\n'
				p = p[n:]
				continue
			}
		}
		if !last && !utf8.FullRune(p) {
			c.partial = append([]byte(nil), p...)
			break
		}
		r, n := utf8.DecodeRune(p)
		p = p[n:]
		if !c.swallows(r) {
			out = c.text(out, r)
		}
	}
	return out
}

func plainPrefix(p []byte) int {
	for i, b := range p {
		printable := b >= ' ' && b <= '~'
		if !printable && b != '\n' && b != '\t' {
			return i
		}
	}
	return len(p)
}

// swallows reports whether r belongs to the escape sequence under way.
func (c *controls) swallows(r rune) bool {
	was := c.state
	c.state = inText
	c.length++
	switch {
	case was == inText, c.length > maxSequence:
		return false
	case was == inString:
		if r == '\n' || r == 0x1b || r == '\a' || r == 0x9c {
			return false
		}
		c.state = inString
	case r < ' ' || r > '~':
		return false
	case was == inCSI:
		if r < '@' {
			c.state = inCSI
		}
	case r < '0':
		c.state = inIntermediate
	case was == afterEscape && r == '[':
		c.state = inCSI
	case was == afterEscape && (r == ']' || r == 'P' || r == 'X' || r == '^' || r == '_'):
		c.state = inString
	}
	return true
}

func (c *controls) text(out []byte, r rune) []byte {
	switch r {
	case 0x1b:
		c.state = afterEscape
		c.length = 0
	case 0x9b:
		c.state = inCSI
		c.length = 0
	case 0x90, 0x98, 0x9d, 0x9e, 0x9f:
		c.state = inString
		c.length = 0
	case '\r':
		if c.midLine {
			out = append(out, '\n')
			c.midLine = false
			c.afterCR = true
		}
	case '\n', 0x85, 0x2028, 0x2029:
		if !c.afterCR {
			out = append(out, '\n')
		}
		c.midLine = false
		c.afterCR = false
	default:
		if !invisible(r) {
			out = utf8.AppendRune(out, r)
			c.midLine = true
			c.afterCR = false
		}
	}
	return out
}

func invisible(r rune) bool {
	const softHyphen, graphemeJoiner = 0xad, 0x34f // the lowest invisible characters that are not controls
	switch {
	case r < graphemeJoiner:
		return r == softHyphen || (r != '\t' && unicode.IsControl(r))
	case r >= 0x3200 && r < 0xd800: // CJK and Hangul syllables
		return false
	}
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
