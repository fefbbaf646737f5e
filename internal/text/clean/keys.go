package clean

import "bytes"

const (
	shortestKeyLine = 40  // of base64
	longestKeyGap   = 200 // bytes between two such lines, which may hold headers, escapes or a log's prefix

	pemWidth, sshWidth = 64, 70
)

// keyHider replaces the base64 that follows the opening line of a private key. Since lines are
// also shown apart from that one, it replaces any whole line that could be from a key.
type keyHider struct {
	recent  []byte // the last bytes, in which an opening or closing line is recognised
	left    int    // how many more bytes may pass before the key's next line; 0 outside a key
	run     []byte // base64 that is held back
	midLine bool   // something other than the run has come on this line
	hiding  bool   // the run was long enough, and has not ended
}

func (h *keyHider) hide(out, p []byte, last bool) []byte {
	for _, b := range p {
		switch base64 := alphanumeric(b) || b == '+' || b == '/'; {
		case base64 && h.hiding:
		case base64 && h.left > 0:
			out = h.extendRun(out, b)
		case base64 && !h.midLine && len(h.run) < sshWidth:
			h.run = append(h.run, b)
		default:
			out = append(h.endRun(out, b == '\n'), b)
		}
		h.watch(b)
	}
	if last {
		out = h.endRun(out, true)
	}
	return out
}

func (h *keyHider) extendRun(out []byte, b byte) []byte {
	h.run = append(h.run, b)
	if len(h.run) < shortestKeyLine {
		return out
	}
	h.run = h.run[:0]
	h.hiding = true
	h.left = longestKeyGap
	return append(out, Redacted...)
}

// endRun is called for each byte that is no part of a run.
func (h *keyHider) endRun(out []byte, endsLine bool) []byte {
	if endsLine && !h.midLine && couldBeOfAKey(h.run) {
		out = append(out, Redacted...)
	} else {
		out = append(out, h.run...)
	}
	h.left = max(0, h.left-len(h.run)-1)
	h.run = h.run[:0]
	h.hiding = false
	h.midLine = !endsLine
	return out
}

// couldBeOfAKey tells a line of random base64 from a digest in hex, a path or a long name.
func couldBeOfAKey(line []byte) bool {
	if len(line) != pemWidth && len(line) != sshWidth {
		return false
	}
	var upper, lower int
	for _, b := range line {
		if b >= 'A' && b <= 'Z' {
			upper++
		} else if b >= 'a' && b <= 'z' {
			lower++
		}
	}
	return min(upper, lower) >= len(line)/6 && bytes.ContainsAny(line, "0123456789+")
}

// watch notices the opening and closing lines of a key.
func (h *keyHider) watch(b byte) {
	const kept = 64
	if len(h.recent) == 8*kept {
		h.recent = append(h.recent[:0], h.recent[7*kept:]...)
	}
	h.recent = append(h.recent, b)
	if b != '-' {
		return
	}
	if !bytes.HasSuffix(h.recent, []byte("KEY-----")) && !bytes.HasSuffix(h.recent, []byte("BLOCK-----")) {
		return
	}
	line := h.recent[max(0, len(h.recent)-kept) : len(h.recent)-len("-----")]
	line = line[bytes.LastIndexByte(line, '-')+1:]
	h.left = 0
	if bytes.HasPrefix(line, []byte("BEGIN ")) && bytes.Contains(line, []byte("PRIVATE KEY")) {
		h.left = longestKeyGap
	}
}
