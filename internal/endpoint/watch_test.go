package endpoint

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// quietEngine answers pings, unless it is mute, and nothing else.
type quietEngine struct {
	mute  atomic.Bool
	pings atomic.Int64
}

func (e *quietEngine) dial(context.Context) (net.Conn, error) {
	ours, theirs := net.Pipe()
	go func() {
		request := make([]byte, 512)
		if n, _ := theirs.Read(request); strings.Contains(string(request[:n]), "/_ping") && !e.mute.Load() {
			e.pings.Add(1)
			_, _ = theirs.Write([]byte("HTTP/1.1 200 OK\r\n\r\n"))
		}
	}()
	return ours, nil
}

func TestAQuietCallIsWaitedForOnlyWhileTheEngineLivesAndThereIsTime(t *testing.T) {
	brief := patience{look: 10 * time.Millisecond, ping: 10 * time.Millisecond, engine: time.Second, call: time.Hour}
	for _, cause := range []string{"silence", "hurry", "signal"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			var engine quietEngine
			var hurried atomic.Bool
			until, abandon := context.WithCancel(t.Context())
			defer abandon()
			w := newWatch(until, engine.dial, hurried.Load, brief)
			conn, err := w.open(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			ended := make(chan error, 1)
			go func() { _, err := conn.Read(make([]byte, 1)); ended <- err }()
			select {
			case err := <-ended:
				t.Fatalf("cut after %d answered pings: %v", engine.pings.Load(), err)
			case <-time.After(2 * brief.engine):
			}
			want := errSilent
			engine.mute.Store(cause == "silence")
			hurried.Store(cause == "hurry")
			if cause == "signal" {
				want = errAbandoned
				abandon()
			}
			if err := <-ended; !errors.Is(err, want) {
				t.Errorf("the call ended with %v, want %v", err, want)
			}
			if cause == "hurry" {
				return
			}
			_, err = w.open(t.Context())
			if !errors.Is(err, want) {
				t.Errorf("the next dial gave %v, want %v", err, want)
			}
			for engine.mute.Store(false); cause == "silence" && err != nil; {
				_, err = w.open(t.Context()) // once it answers again
			}
		})
	}
}
