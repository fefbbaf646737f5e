package kube

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	gorilla "github.com/gorilla/websocket"
	"k8s.io/client-go/transport/websocket"
)

// Each message begins with the number of its channel.
const (
	channelStdin = iota
	channelStdout
	channelStderr
)

const maxStderr = 2 << 10

// Stream is the stdin and stdout of a program in a pod.
//
// Its end says nothing. A cluster reports success for a program whose output it
// has lost, so the status is not read, and what travels here must mark its own end.
type Stream struct {
	conn    *gorilla.Conn
	message io.Reader // the rest of one on stdout

	writing sync.Mutex
	out     []byte

	mu     sync.Mutex
	stderr []byte
}

// Exec starts a program in a container. ctx limits only the start.
func (c *Client) Exec(ctx context.Context, pod, container string, argv ...string) (*Stream, error) {
	query := url.Values{
		"container": {container}, "command": argv, "stdin": {"true"}, "stdout": {"true"}, "stderr": {"true"},
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.address(c.Pods.pathOf(pod)+"/exec", query), nil)
	if err != nil {
		return nil, err
	}
	transport, holder, err := websocket.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	conn, err := unlessCancelled(ctx,
		func() (*gorilla.Conn, error) { return websocket.Negotiate(transport, holder, req, "v5.channel.k8s.io") },
		func(late *gorilla.Conn) io.Closer { return late })
	if err != nil {
		return nil, err
	}
	return &Stream{conn: conn, message: strings.NewReader("")}, nil
}

func (s *Stream) Read(p []byte) (int, error) {
	for {
		n, err := s.message.Read(p)
		if err == io.EOF {
			err = nil
		}
		if n > 0 || err != nil || len(p) == 0 {
			return n, err
		}
		if err := s.next(); err != nil {
			return 0, err
		}
	}
}

// next moves to the next message on stdout.
func (s *Stream) next() error {
	for {
		_, message, err := s.conn.NextReader()
		if err != nil {
			return err
		}
		var channel [1]byte
		if n, _ := io.ReadFull(message, channel[:]); n == 0 { // NextReader repeats an error
			continue
		}
		switch channel[0] {
		case channelStdout:
			s.message = message
			return nil
		case channelStderr:
			text, _ := io.ReadAll(io.LimitReader(message, maxStderr))
			s.mu.Lock()
			s.stderr = append(s.stderr, text[:min(len(text), maxStderr-len(s.stderr))]...)
			s.mu.Unlock()
		}
	}
}

func (s *Stream) Write(p []byte) (int, error) {
	const most = 32 << 10 // what fits in the connection's buffer goes as one frame
	s.writing.Lock()
	defer s.writing.Unlock()
	for sent := 0; sent < len(p); sent += most {
		s.out = append(append(s.out[:0], channelStdin), p[sent:min(sent+most, len(p))]...)
		if err := s.conn.WriteMessage(gorilla.BinaryMessage, s.out); err != nil {
			return sent, err
		}
	}
	return len(p), nil
}

// Close cuts the connection, which unblocks Read and Write. The program sees the end of its stdin.
func (s *Stream) Close() error { return s.conn.Close() }

// Stderr is the start of what the program wrote there, as far as Read has come.
func (s *Stream) Stderr() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.TrimSpace(string(s.stderr))
}
