package sandbox

import (
	"context"
	"encoding/binary"
	"io"
	"strings"
	"sync"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
)

const maxGuestStderr = 2 << 10

// attachment is a container's stdin and stdout as one connection. The
// engine's own demultiplexer reports a stream cut mid-frame as a clean end,
// and costs a copy and a goroutine.
type attachment struct {
	hijacked types.HijackedResponse
	left     int64 // of the current stdout frame

	mu     sync.Mutex
	stderr []byte // the guest writes here only when it fails
}

// attach returns when ctx ends, which the engine's client does not.
func (d *docker) attach(ctx context.Context, id string) (*attachment, error) {
	var hijacked types.HijackedResponse
	done := make(chan error)
	go func() {
		var err error
		all := container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true}
		hijacked, err = d.api.ContainerAttach(ctx, id, all)
		select {
		case done <- err:
		case <-ctx.Done():
			if err == nil {
				hijacked.Close()
			}
		}
	}()
	select {
	case err := <-done:
		return &attachment{hijacked: hijacked}, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (a *attachment) Read(p []byte) (int, error) {
	const stdout = 1
	r := a.hijacked.Reader
	for a.left == 0 {
		var header [8]byte
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return 0, err
		}
		size := int64(binary.BigEndian.Uint32(header[4:]))
		if header[0] == stdout {
			a.left = size
		} else if _, err := io.CopyN(stderrKeeper{a}, r, size); err != nil {
			return 0, err
		}
	}
	n, err := r.Read(p[:min(int64(len(p)), a.left)])
	a.left -= int64(n)
	return n, err
}

func (a *attachment) Write(p []byte) (int, error) { return a.hijacked.Conn.Write(p) }
func (a *attachment) Close() error                { return a.hijacked.Conn.Close() }

// complaint is the first line that the guest, or the runtime, wrote to stderr.
func (a *attachment) complaint() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	line, _, _ := strings.Cut(string(a.stderr), "\n")
	return line
}

type stderrKeeper struct{ a *attachment }

func (k stderrKeeper) Write(p []byte) (int, error) {
	k.a.mu.Lock()
	defer k.a.mu.Unlock()
	k.a.stderr = append(k.a.stderr, p[:min(len(p), maxGuestStderr-len(k.a.stderr))]...)
	return len(p), nil
}
