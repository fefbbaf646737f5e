//go:build linux

package guest

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"
)

// processes starts children and, being process 1, reaps everyone's. That
// rules out exec.Cmd.Wait, whose child would be reaped from under it.
type processes struct {
	mu      sync.Mutex
	waiting map[int]chan int
}

func reap() *processes {
	p := &processes{waiting: map[int]chan int{}}
	died := make(chan os.Signal, 1)
	signal.Notify(died, syscall.SIGCHLD)
	go func() {
		for range died {
			p.collect()
		}
	}()
	return p
}

func (p *processes) collect() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		var ws syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &ws, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			return
		}
		if status, ok := p.waiting[pid]; ok {
			delete(p.waiting, pid)
			if ws.Exited() {
				status <- ws.ExitStatus()
			} else {
				status <- 128 + int(ws.Signal())
			}
		}
	}
}

type child struct {
	pid    int
	status chan int
}

type spec struct {
	argv, env []string
	dir       string
	terminal  bool
}

// start runs a program in a session of its own, so it has no terminal unless
// it is given one.
func (p *processes) start(s spec, stdin, stdout, stderr *os.File) (child, error) {
	if len(s.argv) == 0 {
		return child{}, errors.New("no command")
	}
	path := s.argv[0]
	if !strings.Contains(path, "/") {
		var err error
		path, err = exec.LookPath(path)
		if err != nil {
			return child{}, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	pid, err := syscall.ForkExec(path, s.argv, &syscall.ProcAttr{
		Dir:   s.dir,
		Env:   (&exec.Cmd{Env: s.env}).Environ(), // the last of each name wins
		Files: []uintptr{stdin.Fd(), stdout.Fd(), stderr.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: s.terminal},
	})
	if err != nil {
		return child{}, &os.PathError{Op: "start", Path: path, Err: err}
	}
	setOOMScore(pid, commandOOMScore())
	c := child{pid, make(chan int, 1)}
	p.waiting[pid] = c.status
	return c, nil
}

// piped runs a program to its end. Once it has exited, end must get rid of
// whatever else holds its output open.
func (p *processes) piped(s spec, stdin io.Reader, stdout, stderr io.Writer, started, end func(child)) (int, error) {
	var r, w [3]*os.File
	for i := range r {
		var err error
		r[i], w[i], err = os.Pipe()
		if err != nil {
			return 0, err
		}
		defer r[i].Close()
		defer w[i].Close()
	}
	c, err := p.start(s, r[0], w[1], w[2])
	if err := errors.Join(err, r[0].Close(), w[1].Close(), w[2].Close()); err != nil {
		return 0, err
	}
	started(c)
	go func() {
		_, _ = io.Copy(w[0], stdin) // the program need not read it
		w[0].Close()
	}()
	var copying sync.WaitGroup
	copying.Go(func() { drain(stdout, r[1]) })
	copying.Go(func() { drain(stderr, r[2]) })
	status := <-c.status
	end(c)
	copying.Wait()
	return status, nil
}

// drain keeps reading when the writer fails, so that the program can finish.
func drain(w io.Writer, r io.Reader) {
	if _, err := io.Copy(w, r); err != nil {
		_, _ = io.Copy(io.Discard, r)
	}
}

func killGroup(c child) { _ = syscall.Kill(-c.pid, syscall.SIGKILL) }

// killAll returns when process 1 is alone in the box.
func killAll(child) {
	for syscall.Kill(-1, syscall.SIGKILL) == nil {
		time.Sleep(time.Millisecond)
	}
}
