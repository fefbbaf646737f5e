package clean

import "bytes"

const (
	shortestKeyLine = 40  // of base64
	longestKeyGap   = 200 // bytes between two such lines, which may hold headers, escapes or a log's prefix
)

// keyHider replaces the lines of base64 that follow the opening line of a private key.
type keyHider struct {
	recent []byte // the last bytes, in which an opening or closing line is recognised
	left   int    // how many more bytes may pass before the next line; 0 outside a key
	run    []byte // base64 that is still too short to be a line
	hiding bool   // the run was long enough, and has not ended
}

func (h *keyHider) hide(out, p []byte, last bool) []byte {
	for _, b := range p {
		if h.left == 0 || !alphanumeric(b) && b != '+' && b != '/' {
			out = append(h.endRun(out), b)
		} else if !h.hiding {
			out = h.extendRun(out, b)
		}
		h.watch(b)
	}
	if last {
		out = h.endRun(out)
	}
	return out
}

func (h *keyHider) extendRun(out []byte, b byte) []byte {
	if h.run = append(h.run, b); len(h.run) < shortestKeyLine {
		return out
	}
	h.run, h.hiding, h.left = h.run[:0], true, longestKeyGap
	return append(out, Redacted...)
}

// endRun is called for each byte that is no part of a run.
func (h *keyHider) endRun(out []byte) []byte {
	out = append(out, h.run...)
	h.run, h.hiding, h.left = h.run[:0], false, max(0, h.left-len(h.run)-1)
	return out
}

func (h *keyHider) watch(b byte) {
	const kept = 64
	if len(h.recent) == 8*kept {
		h.recent = append(h.recent[:0], h.recent[7*kept:]...)
	}
	h.recent = append(h.recent, b)
	if b != '-' || !bytes.HasSuffix(h.recent, []byte("KEY-----")) && !bytes.HasSuffix(h.recent, []byte("BLOCK-----")) {
		return
	}
	line := h.recent[max(0, len(h.recent)-kept) : len(h.recent)-len("-----")]
	line = line[bytes.LastIndexByte(line, '-')+1:]
	h.left = 0
	if bytes.HasPrefix(line, []byte("BEGIN ")) && bytes.Contains(line, []byte("PRIVATE KEY")) {
		h.left = longestKeyGap
	}
}
