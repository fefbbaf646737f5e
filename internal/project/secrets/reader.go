package secrets

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/text/window"
)

const (
	windowSize = 1 << 20
	overlap    = 16 << 10 // of two windows, so that a key on the edge is seen whole
)

var newline = []byte{'\n'}

// reader searches streams of any length through one window.
type reader struct {
	ownKeys [][]byte
	in      *bufio.Reader
	window  []byte
}

func newReader(ownKeys []string) reader {
	return reader{ownKeys: clean.Spellings(ownKeys), in: bufio.NewReader(nil), window: make([]byte, windowSize)}
}

func (r reader) read(ctx context.Context, data io.Reader) (found []sighting, err error) {
	r.in.Reset(cancellable{ctx, data})
	mark, err := r.in.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return found, err
	}
	text := io.Reader(r.in)
	if string(mark) == "\xff\xfe" || string(mark) == "\xfe\xff" {
		text = transform.NewReader(text, unicode.BOMOverride(transform.Nop))
	}
	linesBefore := 0
	err = window.Scan(text, r.window, func(data []byte, last bool) int {
		found = r.search(found, data, linesBefore)
		if !last {
			linesBefore += bytes.Count(data[:len(data)-overlap], newline)
		}
		return overlap
	})
	return found, err
}

// cancellable is a stream that fails once its context has ended.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}

// search adds what one window holds to what the earlier ones did.
func (r reader) search(all []sighting, data []byte, linesBefore int) []sighting {
	var found []sighting
	for f, at := range clean.LocateSecrets(data) {
		found = append(found, sight(f, data, at))
	}
	found = slices.Compact(found)
	for _, key := range r.ownKeys {
		if at := bytes.Index(data, key); at >= 0 {
			line := 1 + bytes.Count(data[:at], newline)
			found = append(found, sighting{Finding: clean.Finding{Kind: OwnKey, Line: line}})
			break
		}
	}
	earlier := all
	for _, f := range found {
		f.Line += linesBefore
		if !slices.Contains(earlier[max(0, len(earlier)-overlap/16):], f) { // the last window's end is read twice
			all = append(all, f)
		}
	}
	return all
}
