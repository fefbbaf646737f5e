// Package textfile reads text as editors really save it, and writes it back the same way.
//
// A file has one encoding. A byte order mark names it; with no mark it is UTF-8 or, if it is not
// valid as that, Windows-1252. For any data that Decode accepts, enc.Encode(text) is data again,
// byte for byte. Line endings are left alone.
package textfile

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ralph-box/ralph-box/internal/hint"
)

const (
	mark = "\uFEFF"
	fix  = "save the file as UTF-8 text"
)

// Encoding is how a file was saved. The zero value is UTF-8 with no byte order mark.
type Encoding int

const (
	plainUTF8 Encoding = iota
	markedUTF8
	utf16Little
	utf16Big
	// Windows1252 is the one encoding here that lacks most characters.
	Windows1252
)

var codecs = [...]struct {
	name string
	mark string // the bytes that the file begins with
	encoding.Encoding
}{
	plainUTF8:   {"UTF-8", "", unicode.UTF8},
	markedUTF8:  {"UTF-8", mark, unicode.UTF8},
	utf16Little: {"UTF-16", "\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	utf16Big:    {"UTF-16", "\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
	Windows1252: {"Windows-1252", "", charmap.Windows1252},
}

// Decode returns the text of a file as valid UTF-8, without its byte order mark. It refuses binary
// data, UTF-32, UTF-16 with no mark, damaged text, and a file that is only partly UTF-8.
func Decode(data []byte) (text string, enc Encoding, err error) {
	if startsWith(data, "\xff\xfe\x00\x00") || startsWith(data, "\x00\x00\xfe\xff") {
		return "", 0, hint.Errorf(fix, "the file is UTF-32")
	}
	enc = encodingOf(data)
	text = enc.decode(data)
	if i := strings.IndexByte(text, 0); i >= 0 {
		return "", 0, hint.Errorf(fix,
			"line %d has a NUL byte, so this is not a text file, or is UTF-16 with no byte order mark", lineAt(text, i))
	}
	if err := enc.checkWhole(data, text); err != nil {
		return "", 0, err
	}
	if strings.HasPrefix(text, mark) {
		return "", 0, hint.Errorf("remove the extra one", "the file begins with more than one byte order mark")
	}
	return text, enc, nil
}

func encodingOf(data []byte) Encoding {
	for _, enc := range []Encoding{markedUTF8, utf16Little, utf16Big} {
		if startsWith(data, codecs[enc].mark) {
			return enc
		}
	}
	if utf8.Valid(data) {
		return plainUTF8
	}
	return Windows1252
}

// checkWhole refuses data unless all of it is in this encoding. text is what it decoded to.
func (e Encoding) checkWhole(data []byte, text string) error {
	if e == plainUTF8 {
		return nil
	}
	if e == Windows1252 && !isASCII(bytes.ToValidUTF8(data, nil)) {
		return hint.Errorf("retype that line, and "+fix,
			"line %d is not UTF-8, though other parts of the file are", InvalidLine(data))
	}
	if bytes.Equal(e.Encode(text), data) {
		return nil
	}
	if (e == utf16Little || e == utf16Big) && len(data)%2 != 0 {
		return hint.Errorf(fix, "the file is UTF-16 but ends in half a character")
	}
	at := max(0, strings.IndexRune(text, utf8.RuneError))
	return hint.Errorf(fix, "line %d has a damaged %s character", lineAt(text, at), codecs[e].name)
}

// decode puts U+FFFD for what is damaged.
func (e Encoding) decode(data []byte) string {
	body := data[len(codecs[e].mark):]
	text, _ := codecs[e].NewDecoder().Bytes(body) // these decoders replace, and never fail
	return string(text)
}

// Encode returns text as a file in this encoding. A character that the encoding lacks becomes "?".
func (e Encoding) Encode(text string) []byte {
	if e == Windows1252 {
		text = strings.Map(inWindows1252, text)
	}
	body, _ := codecs[e].NewEncoder().Bytes([]byte(text)) // every character has a code by now
	return append([]byte(codecs[e].mark), body...)
}

// Holds reports whether Encode keeps every character of text.
func (e Encoding) Holds(text string) bool {
	return e != Windows1252 || strings.Map(inWindows1252, text) == text
}

func inWindows1252(r rune) rune {
	if _, ok := charmap.Windows1252.EncodeRune(r); !ok {
		return '?'
	}
	return r
}

// InvalidLine returns the number of the first line of data that is not UTF-8, or 0.
func InvalidLine(data []byte) int {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) {
			return number
		}
	}
	return 0
}

// TrimMark returns data without its UTF-8 byte order mark. It is for another tool's file that
// the tool itself reads only as UTF-8.
func TrimMark(data []byte) []byte { return bytes.TrimPrefix(data, []byte(mark)) }

// ByMark decodes data that begins with a byte order mark, and returns other data as it is.
// It refuses nothing, so it is for files that are searched and never written back.
func ByMark(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces, and never fails
	return text
}

func startsWith(data []byte, prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }

func isASCII(data []byte) bool {
	return !bytes.ContainsFunc(data, func(r rune) bool { return r >= utf8.RuneSelf })
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
