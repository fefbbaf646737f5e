// Package tail keeps the end of a stream of any length.
package tail

import "sync"

// Buffer holds the last bytes written to it. It is safe for concurrent use.
type Buffer struct {
	mu    sync.Mutex
	limit int
	data  []byte
}

// New returns a Buffer that keeps limit bytes.
func New(limit int) *Buffer { return &Buffer{limit: limit} }

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, p[max(0, len(p)-b.limit):]...)
	if len(b.data) > 2*b.limit {
		b.data = append(b.data[:0], b.data[len(b.data)-b.limit:]...)
	}
	return len(p), nil
}

// String returns what is kept. It may begin in the middle of a character.
func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.data[max(0, len(b.data)-b.limit):])
}
