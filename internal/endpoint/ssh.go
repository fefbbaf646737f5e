package endpoint

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/tail"
)

// These values reach ssh's options, a ProxyCommand's shell and the remote shell.
var (
	sshHost   = regexp.MustCompile(`^\w[\w.-]*$`)
	sshUser   = regexp.MustCompile(`^\w[\w.@+-]*$`)
	sshSocket = regexp.MustCompile(`^/[\w./@+-]+$`)
)

// exitGrace is how long ssh gets to exit once its output has ended.
const exitGrace = 2 * time.Second

func sshArgs(address string) ([]string, error) {
	u, err := url.Parse(address)
	if err != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, addressError("the ssh address is malformed")
	}
	args := []string{"-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=30", "-o", "ServerAliveInterval=30"}
	if u.User != nil {
		if _, ok := u.User.Password(); ok {
			return nil, addressError("an ssh address cannot hold a password")
		}
		if !sshUser.MatchString(u.User.Username()) {
			return nil, addressError("the ssh user is not a plain name")
		}
		args = append(args, "-l", u.User.Username())
	}
	if port := u.Port(); port != "" {
		if !validPort(port) {
			return nil, addressError("the port is not between 1 and 65535")
		}
		args = append(args, "-p", port)
	}
	host := u.Hostname()
	ip, err := netip.ParseAddr(host)
	isPlainIP := err == nil && ip.Zone() == ""
	if !isPlainIP && !sshHost.MatchString(host) {
		return nil, addressError("the ssh host is not a plain name or address")
	}
	args = append(args, "--", host, "docker")
	if u.Path != "" && u.Path != "/" {
		if !sshSocket.MatchString(u.Path) {
			return nil, addressError("the remote socket is not a plain path")
		}
		args = append(args, "--host", "unix://"+u.Path)
	}
	return append(args, "system", "dial-stdio"), nil
}

func findSSH(path string) (string, error) {
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) {
			continue // a relative folder would lead into the repository
		}
		if program, err := exec.LookPath(filepath.Join(dir, "ssh")); err == nil {
			return program, nil
		}
	}
	return "", hint.Errorf("install OpenSSH's client", "an ssh:// engine needs the ssh command, which is not in PATH")
}

// sshConn is the standard input and output of one ssh process.
type sshConn struct {
	address sshAddr
	process *os.Process
	in, out *os.File
	exited  chan struct{}
	failure error // set before exited is closed
	closing sync.Once
}

func dialSSH(address, path string) (net.Conn, error) {
	args, err := sshArgs(address)
	if err != nil {
		return nil, hint.Errorf(hostForms, "%w", err)
	}
	program, err := findSSH(path)
	if err != nil {
		return nil, err
	}
	stdin, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer stdout.Close()

	stderr := tail.New(1024)
	cmd := exec.Command(program, args...)
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	// In a session of its own, ssh neither gets the terminal's Ctrl-C nor stops on a prompt.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = exitGrace / 4 // a ControlPersist master may keep stderr open
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	c := &sshConn{address: sshAddr(address), process: cmd.Process, in: in, out: out, exited: make(chan struct{})}
	go func() {
		defer close(c.exited)
		if err := cmd.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			c.failure = fmt.Errorf("ssh: %w: %s", err, oneLine(stderr.String()))
		}
	}()
	return c, nil
}

func (c *sshConn) Read(p []byte) (int, error) {
	n, err := c.out.Read(p)
	return n, c.cause(err)
}

func (c *sshConn) Write(p []byte) (int, error) {
	n, err := c.in.Write(p)
	return n, c.cause(err)
}

// cause replaces the end of a pipe with ssh's failure, if it failed.
func (c *sshConn) cause(err error) error {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return os.ErrDeadlineExceeded // unwrapped, it is a net.Error
	case errors.Is(err, os.ErrClosed):
		return net.ErrClosed
	case errors.Is(err, io.EOF), errors.Is(err, syscall.EPIPE):
		select {
		case <-c.exited:
			if c.failure != nil {
				return c.failure
			}
		case <-time.After(exitGrace):
		}
	}
	return err
}

func (c *sshConn) CloseWrite() error { return c.in.Close() }

// Close ends ssh and waits for it. A ProxyCommand ends when its input does.
func (c *sshConn) Close() error {
	c.closing.Do(func() {
		_ = c.in.Close()
		_ = c.out.Close()
		_ = c.process.Signal(syscall.SIGTERM)
		select {
		case <-c.exited:
		case <-time.After(exitGrace):
			_ = c.process.Kill()
			<-c.exited
		}
	})
	return nil
}

func (c *sshConn) LocalAddr() net.Addr                { return sshAddr("ssh") }
func (c *sshConn) RemoteAddr() net.Addr               { return c.address }
func (c *sshConn) SetReadDeadline(t time.Time) error  { return c.out.SetReadDeadline(t) }
func (c *sshConn) SetWriteDeadline(t time.Time) error { return c.in.SetWriteDeadline(t) }

func (c *sshConn) SetDeadline(t time.Time) error {
	_ = c.in.SetWriteDeadline(t) // fails only after CloseWrite or Close
	return c.out.SetReadDeadline(t)
}

type sshAddr string

func (sshAddr) Network() string  { return "ssh" }
func (a sshAddr) String() string { return string(a) }

// oneLine makes what ssh said into one line with no control characters.
func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return strings.Join(words, " ")
}
