// Package textfile reads text as editors really save it, and writes it back the same way.
//
// For any data that Decode accepts, enc.Encode(text) is data again, byte for byte. Line endings
// are left alone. So are bytes that are not UTF-8: pass text through [Readable] before it is
// shown, or given to a parser that insists on UTF-8.
package textfile

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/ralph-box/ralph-box/internal/hint"
)

const (
	bom = "\uFEFF"
	fix = "save the file as UTF-8 text"
)

// Encoding is how a file was saved. The zero value is UTF-8 with no byte order mark.
type Encoding struct {
	wide, bigEndian bool
	marks           int // tools that add a byte order mark blindly leave several
}

// Decode returns the text of UTF-8, UTF-16 or 8-bit data, without its byte order mark.
// It refuses binary data, UTF-32 and damaged UTF-16.
func Decode(data []byte) (text string, enc Encoding, err error) {
	if bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")) {
		return "", Encoding{}, hint.Errorf(fix, "the file is UTF-32")
	}
	if enc = sniff(data); !enc.wide {
		text = string(data)
	} else if text, err = enc.narrow(data); err != nil {
		return "", Encoding{}, err
	}
	if i := strings.IndexByte(text, 0); i >= 0 {
		return "", Encoding{}, hint.Errorf(fix, "line %d has a NUL byte, so this is not a text file", 1+strings.Count(text[:i], "\n"))
	}
	for strings.HasPrefix(text, bom) {
		text = text[len(bom):]
		enc.marks++
	}
	return text, enc, nil
}

// sniff knows unmarked UTF-16 by its spaces and line ends, which every script has:
// they put zero bytes on one side of the pair.
func sniff(data []byte) Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return Encoding{wide: true}
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return Encoding{wide: true, bigEndian: true}
	}
	var little, big int
	for i := 0; i+1 < len(data); i += 2 {
		switch a, b := data[i], data[i+1]; {
		case b == 0 && a >= '\t' && a < 0x7f:
			little++
		case a == 0 && b >= '\t' && b < 0x7f:
			big++
		}
	}
	// One stray NUL in 8-bit text is damage, not UTF-16.
	n := max(little, big)
	if n == 0 || n*64 < len(data) || n == 1 && len(data) > 4 {
		return Encoding{}
	}
	return Encoding{wide: true, bigEndian: big > little}
}

func (e Encoding) narrow(data []byte) (string, error) {
	if len(data)%2 != 0 {
		return "", hint.Errorf(fix, "the file is UTF-16 but ends in half a character")
	}
	var order binary.ByteOrder = binary.LittleEndian
	if e.bigEndian {
		order = binary.BigEndian
	}
	var b strings.Builder
	b.Grow(len(data) / 2)
	for i := 0; i < len(data); i += 2 {
		r := rune(order.Uint16(data[i:]))
		if utf16.IsSurrogate(r) {
			var low rune
			if i += 2; i < len(data) {
				low = rune(order.Uint16(data[i:]))
			}
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return "", hint.Errorf(fix, "line %d has a damaged UTF-16 character", 1+strings.Count(b.String(), "\n"))
			}
		}
		b.WriteRune(r)
	}
	return b.String(), nil
}

// Encode returns text as a file in this encoding.
func (e Encoding) Encode(text string) []byte {
	text = strings.Repeat(bom, e.marks) + text
	if !e.wide {
		return []byte(text)
	}
	var order binary.AppendByteOrder = binary.LittleEndian
	if e.bigEndian {
		order = binary.BigEndian
	}
	out := make([]byte, 0, 2*len(text))
	var pair [2]uint16
	for _, r := range text {
		for _, unit := range utf16.AppendRune(pair[:0], r) {
			out = order.AppendUint16(out, unit)
		}
	}
	return out
}

// Readable returns text as valid UTF-8, taking each byte that is not as one Windows-1252 character.
func Readable(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var b strings.Builder
	for len(text) > 0 {
		r, n := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && n == 1 {
			r = charmap.Windows1252.DecodeByte(text[0])
		}
		b.WriteRune(r)
		text = text[n:]
	}
	return b.String()
}
