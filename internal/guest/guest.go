//go:build linux

// Package guest is process 1 of a box. It does what the host asks over the
// link and nothing else.
//
// It runs as the same user as the agent, so it keeps the link out of reach by
// being non-dumpable, and the kernel keeps it from being killed or stopped
// from inside. It exits 0 only when told to exit after a verdict command that
// exited 0, and it ends the box when the link drops or falls silent.
//
// After a plain `go install` it is compiled from embedded source, so it
// imports only the standard library and the link.
package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// Seconds of silence that end the box: before the first frame, and after it.
const (
	firstSilence = 8
	laterSilence = 30
)

type guest struct {
	link      *link.Link
	processes *processes
	home      string
	first     []string // folders that go before the image's PATH
	green     atomic.Bool
	exit      chan int
	tracked   atomic.Pointer[tracked]
	marked    atomic.Pointer[survey]

	started, sealed time.Time // by the clock that stamps files
}

// tracked is what an Export is relative to.
type tracked struct {
	*link.Checkout
	at time.Time
}

// Main serves the link on stdin and stdout and returns the exit status.
func Main() int {
	return serveBox(func() (io.ReadWriteCloser, error) { return stdio{os.Stdin, os.Stdout}, nil })
}

func serveBox(connect func() (io.ReadWriteCloser, error)) int {
	if os.Getpid() != 1 {
		// Anywhere else, killing what a command left would kill the user's processes.
		fmt.Fprintln(os.Stderr, "ralph-box-guest runs only as process 1 of a box")
		return link.ExitRed
	}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0); errno != 0 {
		fmt.Fprintln(os.Stderr, "ralph-box-guest cannot hide the link:", errno)
		return link.ExitRed
	}
	// A host may pipe core dumps to a program of its own, and the kernel then ignores any limit but 1.
	// This fails only under a limit of 0. It is not asked of the engine, since Podman would drop its own limits.
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{Cur: 1, Max: 1})
	// Caught and dropped, not ignored: children would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1))

	reserveThreads()
	conn, err := connect()
	if err != nil {
		fmt.Fprintln(os.Stderr, "ralph-box-guest has no link:", err)
		return link.ExitLinkLost
	}
	g := &guest{
		link:      link.New(conn, link.Guest),
		processes: reap(),
		home:      findHome(),
		exit:      make(chan int, 3),
		started:   time.Now().Add(-clockLag),
	}
	go g.watchSilence()
	go g.accept()
	return <-g.exit
}

type stdio struct {
	io.Reader
	io.Writer
}

func (stdio) Close() error { return nil }

// watchSilence counts ticks, not time, so a suspended machine is no silence.
func (g *guest) watchSilence() {
	var heard uint64
	for left := firstSilence; left > 0; left-- {
		time.Sleep(time.Second)
		if now := g.link.Heard(); now != heard {
			heard = now
			left = laterSilence + 1
		}
	}
	g.exit <- link.ExitLinkLost
}

func (g *guest) accept() {
	for {
		stream, err := g.link.Accept()
		if err != nil {
			g.exit <- link.ExitLinkLost
			return
		}
		go func() {
			defer stream.Close()
			call := link.NewCall(stream, link.MaxFromHost)
			reply, err := g.serve(call)
			if err != nil {
				reply = link.Reply{Error: err.Error()}
			}
			_ = call.SendMessage(reply) // fails only if the host has stopped listening
		}()
	}
}

func (g *guest) serve(call *link.Call) (reply link.Reply, err error) {
	_, data, err := call.Receive()
	if err != nil {
		return reply, err
	}
	var req link.Request
	if err := json.Unmarshal(data, &req); err != nil {
		return reply, err
	}
	switch {
	case req.Hello != nil:
		reply.Facts, err = g.hello(req.Hello)
	case req.Import != nil:
		err = g.importPack(req.Import.Format, call.Reader())
	case req.Checkout != nil && req.Checkout.Rescue:
		err = g.rescue(req.Checkout)
	case req.Overlay != "":
		_, err = g.storeRepo().git("read-tree", "--reset", "-u", req.Overlay)
	case req.Weigh:
		reply.Bytes = weigh(link.ScaleDir)
	case req.Checkout != nil:
		err = g.checkout(req.Checkout)
	case req.Settle != nil:
		err = g.settle(req.Settle)
	case req.Seed:
		err = g.seed()
	case req.Mark:
		g.marked.Store(new(surveyOf("/")))
	case req.Pack:
		err = g.pack(call.Writer(link.KindData))
	case req.Unpack != nil:
		err = unpackBase(req.Unpack.Workspace)
	case req.Stock != nil:
		err = stock(call.Reader(), req.Stock.Unpack)
	case req.Count:
		reply.Tracked = g.countTracked()
	case req.Put:
		err = g.put(call)
	case req.Get != nil:
		err = g.get(call, req.Get.Paths)
	case req.Run != nil:
		before := readHits(cgroupRoot)
		reply.Status, err = g.run(call, req.Run)
		after := readHits(cgroupRoot)
		reply.MemoryKilled = after.memory > before.memory
		reply.ProcessesFull = after.processes > before.processes
	case req.Export != nil:
		reply.Exported, err = g.export(req.Export.Landed)
	case req.SendPack:
		err = sendFile(call, packPath, math.MaxInt64)
		if err == nil {
			err = call.Send(link.KindEnd, nil)
		}
	case req.Disk:
		reply.Free, err = freeDisk()
	case req.Exit && g.green.Load():
		g.exit <- 0
	case req.Exit:
		g.exit <- link.ExitRed
	default:
		err = errors.New("unknown request")
	}
	return reply, err
}
