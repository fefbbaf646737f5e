package link

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"
)

func pair(tb testing.TB) (host, guest *Link) {
	a, b := net.Pipe()
	host, guest = New(a, Host), New(b, Guest)
	tb.Cleanup(func() { host.Close(); guest.Close() })
	return host, guest
}

func connect(tb testing.TB, from, to *Link) (opened, accepted *Stream) {
	tb.Helper()
	opened, err := from.Open()
	if err == nil {
		accepted, err = to.Accept()
	}
	if err != nil {
		tb.Fatal(err)
	}
	return opened, accepted
}

func frame(kind byte, id, count uint32, payload ...byte) []byte {
	return append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{kind}, id), count), payload...)
}

// fed is a host whose peer says exactly wire, listens to nothing, and hangs up.
func fed(wire []byte) *Link {
	l := New(struct {
		io.Reader
		io.Writer
		io.Closer
	}{bytes.NewReader(wire), io.Discard, io.NopCloser(nil)}, Host)
	<-l.done
	return l
}

func TestStreamsKeepTheirBytesApart(t *testing.T) {
	host, guest := pair(t)
	var all sync.WaitGroup
	for seed := range uint64(16) {
		near, far := connect(t, guest, host)
		random := rand.New(rand.NewPCG(seed, 1))
		sent := make([]byte, random.IntN(3*hostWindow))
		_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(sent)
		all.Go(func() { _, _ = io.Copy(far, far); far.Close() })
		all.Go(func() {
			for rest := sent; len(rest) > 0; {
				n, _ := near.Write(rest[:1+random.IntN(min(len(rest), 2*maxPayload))])
				rest = rest[n:]
			}
			_ = near.CloseWrite()
		})
		all.Go(func() {
			if got, err := io.ReadAll(near); err != nil || !bytes.Equal(got, sent) {
				t.Errorf("seed %d: %d of %d bytes came back, error %v", seed, len(got), len(sent), err)
			}
		})
	}
	all.Wait()
}

func TestAnUnreadStreamHoldsUpNoOther(t *testing.T) {
	host, guest := pair(t)
	stalled, _ := connect(t, guest, host)
	_ = stalled.SetWriteDeadline(time.Now().Add(time.Second))
	if n, err := stalled.Write(make([]byte, 2*hostWindow)); n > hostWindow || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("wrote %d bytes with nobody reading, error %v", n, err)
	}
	near, far := connect(t, guest, host)
	_, _ = near.Write([]byte("hello"))
	near.Close()
	if got, err := io.ReadAll(far); string(got) != "hello" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestACutIsNeverEndOfFile(t *testing.T) {
	host, guest := pair(t)
	near, far := connect(t, guest, host)
	_, _ = near.Write([]byte("half"))
	guest.Close()
	if got, err := io.ReadAll(far); string(got) != "half" || err == nil || errors.Is(err, io.EOF) {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestANewDeadlineWakesAReader(t *testing.T) {
	host, guest := pair(t)
	_, far := connect(t, guest, host)
	time.AfterFunc(10*time.Millisecond, func() { _ = far.SetReadDeadline(time.Unix(1, 0)) })
	if _, err := far.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal(err)
	}
}

func TestFramesThatBreakTheRulesEndTheLink(t *testing.T) {
	open := frame(frameOpen, 2, 0)
	full := bytes.Repeat(frame(frameData, 2, maxPayload, make([]byte, maxPayload)...), hostWindow/maxPayload)
	for want, wire := range map[string][][]byte{
		"unknown frame":          {frame(99, 0, 0)},
		"frame of 4294967295":    {open, frame(frameData, 2, 1<<32-1)},
		"data past the window":   {open, full, frame(frameData, 2, 1, 0)},
		"credit past the window": {open, frame(frameCredit, 2, 1)},
		"id 2 is out of order":   {open, open},
		"id 3 is out of order":   {frame(frameOpen, 3, 0)},
	} {
		if err := fed(bytes.Join(wire, nil)).Err(); !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestStreamsPastTheLimitAreRefusedUntilTheHostLetsGo(t *testing.T) {
	host, guest := pair(t)
	var held *Stream
	for range maxAccepted {
		var near *Stream
		near, held = connect(t, guest, host)
		near.Close() // the guest's closing frees nothing: the host may still hold its data
	}
	extra, _ := guest.Open()
	_ = extra.SetReadDeadline(time.Now().Add(10 * time.Second))
	if _, err := extra.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("a stream past the limit read %v", err)
	}
	held.Close()
	connect(t, guest, host)
}

func TestAnOversizeChunkIsRefusedUnread(t *testing.T) {
	_, _, err := NewCall(bytes.NewBuffer([]byte{byte(KindData), 0x7f, 0xff, 0xff, 0xff}), MaxFromGuest).Receive()
	if err == nil || !strings.Contains(err.Error(), "chunk of") {
		t.Fatal(err)
	}
}

func TestDataWithoutItsEndIsAnError(t *testing.T) {
	call := NewCall(new(bytes.Buffer), MaxFromGuest)
	_, _ = call.Writer(KindData).Write(make([]byte, 3*dataChunk))
	if n, err := io.Copy(io.Discard, call.Reader()); n != 3*dataChunk || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatalf("read %d, %v", n, err)
	}
}

// Whatever a box says, the host holds a bounded number of bounded streams, and no more than it was sent.
func FuzzLink(f *testing.F) {
	f.Add(bytes.Join([][]byte{
		frame(frameOpen, 2, 0), frame(frameData, 2, 7, byte(KindData), 0, 0, 0, 2, 'h', 'i'),
		frame(frameEnd, 2, 0), frame(framePing, 0, 0),
	}, nil))
	f.Add(bytes.Join([][]byte{
		frame(frameOpen, 4, 0), frame(frameCredit, 4, 0), frame(frameClose, 4, 0), frame(frameData, 4, 1, 1),
	}, nil))
	f.Fuzz(func(t *testing.T, wire []byte) {
		l := fed(wire)
		if len(l.streams) > maxAccepted {
			t.Fatalf("holds %d streams", len(l.streams))
		}
		held := 0
		for _, s := range l.streams {
			held += s.unread.Len()
			if s.unread.Len() > hostWindow || s.credit > guestWindow {
				t.Fatalf("stream %d holds %d bytes and %d of credit", s.id, s.unread.Len(), s.credit)
			}
			if n, _ := io.Copy(io.Discard, NewCall(s, MaxFromGuest).Reader()); n > int64(len(wire)) {
				t.Fatalf("read %d bytes out of %d", n, len(wire))
			}
		}
		if held > len(wire) {
			t.Fatalf("holds %d bytes out of %d", held, len(wire))
		}
	})
}
