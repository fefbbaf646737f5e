package testfiles

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// source is a file's text in two forms, both with the file's own offsets.
type source struct {
	text  []byte // comments blanked
	code  []byte // the insides of strings blanked too
	pairs map[int]int
}

const maxNesting = 100

var (
	rustRaw  = regexp.MustCompile(`^r(#*)"`)
	rustChar = regexp.MustCompile(`^'(\\.[^']{0,8}|[^\\'])'`)
	verbatim = regexp.MustCompile(`^@\$?"([^"]|"")*"?`) // a C# string with no escapes
	heredoc  = regexp.MustCompile(`^<<[-~]?\s?['"]?([A-Z_]+)['"]?`)
)

func scan(lang string, data []byte) *source {
	s := &source{text: bytes.Clone(data), code: bytes.Clone(data), pairs: map[int]int{}}
	if len(textfile.TrimMark(data)) < len(data) { // the mark is blanked, so that offsets stay
		copy(s.text, "\n\n\n")
		copy(s.code, "\n\n\n")
	}
	for i := 0; i < len(data); {
		if end := commentEnd(lang, data, i); end > i {
			blank(s.text[i:end])
			blank(s.code[i:end])
			i = end
		} else if end := stringEnd(lang, data, i, 0); end > i {
			// Line breaks go too, so that a long string does not end an indented block.
			copy(s.code[i:end], `"`+strings.Repeat(" ", max(0, end-i-2))+`"`)
			i = end
		} else {
			i++
		}
	}
	var open []int
	for i, c := range s.code {
		if c == '(' || c == '[' || c == '{' {
			open = append(open, i)
		} else if n := len(open) - 1; n >= 0 && (c == ')' || c == ']' || c == '}') {
			s.pairs[open[n]] = i + 1
			open = open[:n]
		}
	}
	return s
}

func blank(b []byte) {
	for i, c := range b {
		if c != '\n' {
			b[i] = ' '
		}
	}
}

func isWord(c byte) bool {
	return c == '_' || c >= 0x80 || ('0' <= c && c <= '9') || ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')
}

// past returns the offset after the first stop at or beyond from, or the end.
func past(data []byte, from int, stop string) int {
	if n := bytes.Index(data[from:], []byte(stop)); n >= 0 {
		return from + n + len(stop)
	}
	return len(data)
}

func at(data []byte, i int, s string) bool { return bytes.HasPrefix(data[i:], []byte(s)) }

func before(data []byte, i int) byte {
	if i == 0 {
		return '\n'
	}
	return data[i-1]
}

func commentEnd(lang string, data []byte, i int) int {
	hash := lang == "python" || lang == "ruby" || lang == "shell"
	switch {
	case hash && data[i] == '#' && (lang != "shell" || before(data, i) <= ' '):
		return past(data, i, "\n")
	case lang == "ruby" && before(data, i) == '\n' && at(data, i, "=begin"):
		return past(data, i, "\n=end")
	case lang == "ruby" && before(data, i) == '\n' && at(data, i, "__END__"):
		return len(data)
	case hash || data[i] != '/':
	case at(data, i, "//") && (lang != "js" || !endsInWebScheme(data[:i])):
		return past(data, i, "\n")
	case at(data, i, "/*") && lang == "rust":
		for depth := 0; i < len(data); i++ {
			if at(data, i, "/*") {
				depth++
				i++
			} else if at(data, i, "*/") {
				depth--
				i++
				if depth == 0 {
					return i + 1
				}
			}
		}
		return len(data)
	case at(data, i, "/*"):
		return past(data, i+2, "*/")
	}
	return 0
}

func stringEnd(lang string, data []byte, i, depth int) int {
	head := data[i:min(i+64, len(data))]
	switch c := data[i]; {
	case c == 'r' && lang == "rust" && (!isWord(before(data, i)) || before(data, i) == 'b'):
		if m := rustRaw.FindSubmatch(head); m != nil {
			return past(data, i+len(m[0]), `"`+string(m[1]))
		}
	case c == '@' && lang == "csharp" && (at(data, i, `@"`) || at(data, i, `@$"`)):
		return i + len(verbatim.Find(data[i:]))
	case c == '<' && (lang == "shell" || lang == "ruby") && before(data, i) != '<':
		if m := heredoc.FindSubmatch(head); m != nil {
			return past(data, i+len(m[0]), string(m[1]))
		}
	case c == '\'' && lang == "rust":
		return i + len(rustChar.Find(head))
	case lang == "shell" && before(data, i) == '\\':
	case c == '`' && lang == "go", c == '\'' && lang == "shell":
		return past(data, i+1, string(c))
	case c == '/' && lang == "js":
		lead := bytes.TrimRight(data[max(0, i-32):i], " \t\r\n")
		afterOperator := len(lead) > 0 && strings.IndexByte("(,=:[{!&|?;", lead[len(lead)-1]) >= 0
		if afterOperator || bytes.HasSuffix(lead, []byte("return")) || bytes.HasSuffix(lead, []byte("=>")) {
			return quoteEnd(lang, data, i, "/", false, depth)
		}
	case c == '`' && lang == "js":
		return quoteEnd(lang, data, i, "`", true, depth)
	case c != '"' && c != '\'', lang == "js" && isWord(before(data, i)): // an apostrophe in JSX text
	case (lang == "python" || lang == "java" || lang == "csharp") && at(data, i, strings.Repeat(string(c), 3)):
		return quoteEnd(lang, data, i, string(head[:3]), true, depth)
	default:
		return quoteEnd(lang, data, i, string(c), lang == "rust" || lang == "shell", depth)
	}
	return 0
}

// quoteEnd returns the end of the string that opens at data[i]. One that must close on its line,
// and does not, runs to the line's end.
func quoteEnd(lang string, data []byte, i int, quote string, multiline bool, depth int) int {
	class := false
	for i += len(quote); i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case quote == "`" && at(data, i, "${") && depth < maxNesting:
			i = substitutionEnd(data, i+2, depth+1) - 1
		case quote == "/" && (c == '[' || c == ']'):
			class = c == '['
		case c == quote[0] && !class && at(data, i, quote):
			return i + len(quote)
		case c == '\n' && !multiline:
			return i
		}
	}
	return len(data)
}

// substitutionEnd returns the offset after the brace that closes a JavaScript ${…}, whose code begins at data[i].
func substitutionEnd(data []byte, i, depth int) int {
	for open := 1; i < len(data); {
		end := commentEnd("js", data, i)
		if end <= i {
			end = stringEnd("js", data, i, depth)
		}
		if end > i {
			i = end
			continue
		}
		switch data[i] {
		case '{':
			open++
		case '}':
			open--
		}
		i++
		if open == 0 {
			return i
		}
	}
	return len(data)
}

// closer returns the offset after the bracket that closes the one at i.
func (s *source) closer(i int) int {
	if end, ok := s.pairs[i]; ok {
		return end
	}
	return len(s.code)
}

// endsInWebScheme tells the // of a URL in JSX text from a comment.
func endsInWebScheme(data []byte) bool {
	return bytes.HasSuffix(data, []byte("http:")) || bytes.HasSuffix(data, []byte("https:"))
}
