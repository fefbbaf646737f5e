package link

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheHostGivesUpOnlyOnAGuestThatWasHeardAndFellSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		host := New(ours, Host)
		defer host.Close()
		go func() { _, _ = io.Copy(io.Discard, theirs) }()
		time.Sleep(time.Hour) // its box has not started
		for range 100 {
			if _, err := theirs.Write(append([]byte{framePing}, make([]byte, headerSize-1)...)); err != nil {
				t.Fatalf("the link ended: %v", host.Err())
			}
			time.Sleep((hostPatience - 5) * pingEvery)
		}
		time.Sleep(10 * pingEvery)
		if host.Err() == nil {
			t.Error("the link outlives its guest's silence")
		}
	})
}
