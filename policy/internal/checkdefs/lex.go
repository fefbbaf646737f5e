package checkdefs

import "strings"

// A command is one simple shell command, with its words still quoted.
type command struct {
	words []string
	stdin string // the word after <
	here  string // a here-document's text
	end   string // what follows: "|", "(", ")", or ";" for anything else
}

// split cuts shell text into simple commands. It accepts any text.
func split(src string) []*command {
	type heredoc struct {
		cmd  *command
		stop string
	}
	var (
		all      []*command
		pending  []heredoc
		redirect string
		cur      = &command{}
	)
	finish := func(end string) {
		cur.end = end
		redirect = ""
		all = append(all, cur)
		cur = &command{}
	}
	for i := 0; i < len(src); {
		rest := src[i:]
		switch c := src[i]; {
		case c == ' ' || c == '\t' || c == '\r':
			i++
		case strings.HasPrefix(rest, "\\\n"):
			i += 2
		case c == '#':
			line, _, _ := strings.Cut(rest, "\n")
			i += len(line)
		case c == '\n':
			finish(";")
			i++
			for _, h := range pending {
				start := i
				for line := range strings.Lines(src[i:]) {
					i += len(line)
					if strings.TrimSpace(line) == h.stop {
						break
					}
				}
				h.cmd.here = src[start:i]
			}
			pending = nil
		case strings.HasPrefix(rest, "||"):
			finish(";")
			i += 2
		case c == '|' || c == '(' || c == ')':
			finish(string(c))
			i++
		case c == '<' || c == '>' || strings.HasPrefix(rest, "&>"):
			n := len(rest) - len(strings.TrimLeft(rest, "<>&"))
			redirect = rest[:n]
			i += n
		case c == ';' || c == '&':
			finish(";")
			i++
		default:
			start := i
			for i < len(src) && !strings.ContainsRune(" \t\r\n;&|()<>", rune(src[i])) {
				i = skip(src, i, 0)
			}
			word := src[start:i]
			switch {
			case redirect == "<":
				cur.stdin = word
			case redirect == "<<":
				pending = append(pending, heredoc{cur, strings.Trim(word, `-'"\`)})
			case redirect == "" && (len(word) > 1 || i == len(src) || src[i] != '>'):
				cur.words = append(cur.words, word)
			}
			redirect = ""
		}
	}
	finish(";")
	return all
}

// skip returns the index after the character, quoted string or expansion that starts at s[i].
func skip(s string, i, depth int) int {
	until := func(j int, closer byte) int {
		for j < len(s) && s[j] != closer {
			switch {
			case closer == '"' && s[j] == '\'':
				j++
			case closer == ')' && s[j] == '(' && depth < maxDepth:
				j = skipGroup(s, j, depth+1)
			default:
				j = skip(s, j, depth+1)
			}
		}
		return min(j+1, len(s))
	}
	switch rest := s[i:]; {
	case depth > maxDepth:
	case s[i] == '\\':
		return min(i+2, len(s))
	case s[i] == '\'':
		if n := strings.IndexByte(rest[1:], '\''); n >= 0 {
			return i + n + 2
		}
	case s[i] == '"' || s[i] == '`':
		return until(i+1, s[i])
	case strings.HasPrefix(rest, "$("):
		return until(i+2, ')')
	case strings.HasPrefix(rest, "${"):
		return until(i+2, '}')
	}
	return i + 1
}

// skipGroup returns the index after the parenthesis that closes the one at s[i].
func skipGroup(s string, i, depth int) int {
	for open := 0; i < len(s); i = skip(s, i, depth) {
		switch s[i] {
		case '(':
			open++
		case ')':
			open--
			if open == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}
