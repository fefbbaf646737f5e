package clean

import "bytes"

// longestToken bounds what is held back while a token may be arriving.
const longestToken = 4 << 10

// tokenHider replaces the well-known kinds of token in a stream.
type tokenHider struct {
	held []byte // may be the start of a token
}

func (h *tokenHider) hide(out, p []byte, last bool) []byte {
	buf := append(h.held, p...) //nolint:gocritic // stored back in held below
	end := len(buf)
	if !last {
		end = unfinishedToken(buf)
	}
	done := 0
	for _, m := range matches(buf[:end]) {
		if m.kind == PrivateKey {
			continue
		}
		if m.start >= done {
			out = append(append(out, buf[done:m.start]...), Redacted...)
		}
		done = max(done, m.end)
	}
	out = append(out, buf[done:end]...)
	h.held = buf[:copy(buf, buf[end:])]
	return out
}

// unfinishedToken returns where, in the last word of buf, a token may have begun; else len(buf).
func unfinishedToken(buf []byte) int {
	word := len(buf)
	for word > 0 && len(buf)-word < longestToken && inToken(buf[word-1]) {
		word--
	}
	for at := word; at < len(buf); at++ {
		for _, s := range shapes {
			n := min(len(s.prefix), len(buf)-at)
			if s.kind != PrivateKey && bytes.Equal(buf[at:at+n], s.prefix[:n]) {
				return at
			}
		}
	}
	return len(buf)
}

func inToken(b byte) bool { return alphanumeric(b) || b == '_' || b == '-' }
