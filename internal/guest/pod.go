//go:build linux

package guest

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

const (
	// A pod whose host never comes ends by itself. A service waits while the node pulls the images that follow it.
	boxAwaitsHost     = 45 * time.Second
	serviceAwaitsHost = 10 * time.Minute
)

// Pod runs one of the verbs that make a box of a pod, and returns the exit status.
func Pod(args []string) int {
	var err error
	switch verb, name, _ := strings.Cut(strings.Join(args, " "), " "); verb {
	case link.VerbServe:
		forgetCluster()
		return serveBox(func() (io.ReadWriteCloser, error) { return acceptOne(name) })
	case link.VerbLay:
		err = lay(os.Stdin, os.Stdout)
	case link.VerbSeal:
		err = sealNetwork()
	case link.VerbRelay:
		err = relayLink(name, os.Stdin, os.Stdout)
	case link.VerbHold:
		hold()
	default:
		err = errors.New("unknown verb")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "ralph-box-guest:", err)
		return link.ExitRed
	}
	return 0
}

// forgetCluster drops the API server's address, which a node gives to every container.
func forgetCluster() {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "KUBERNETES_PORT") || strings.HasPrefix(name, "KUBERNETES_SERVICE_") {
			os.Unsetenv(name)
		}
	}
}

// socketOf is an abstract address, so only the pod's own network namespace has it.
func socketOf(container string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: "@ralph-box/" + container}
}

// acceptOne returns the first connection, and there can be no second. The host
// makes the box's before anything runs in the pod, and all of them before anything runs in the box.
func acceptOne(container string) (net.Conn, error) {
	listener, err := net.ListenUnix("unix", socketOf(container))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	patience := serviceAwaitsHost
	if container == link.BoxContainer {
		patience = boxAwaitsHost
	}
	if err := listener.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	return listener.Accept()
}

// relayLink copies both ways until either end has gone. The cluster may lose what is on its
// way to the host when the relay exits. But the guest goes only when told to, or when its box dies.
func relayLink(container string, in io.Reader, out io.Writer) error {
	conn, err := dialGuest(container)
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(conn, in) // each end of the link notices a cut
		conn.Close()
	}()
	_, _ = io.Copy(out, conn)
	return nil
}

// dialGuest waits for a guest whose container has started, and which may not be listening yet.
func dialGuest(container string) (conn *net.UnixConn, err error) {
	for range 1000 {
		conn, err = net.DialUnix("unix", nil, socketOf(container))
		if err == nil {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return conn, err
}

// hold keeps the relays' container running, until those have come and gone.
func hold() {
	const tick = time.Second
	for left := boxAwaitsHost; left > 0; left -= tick {
		time.Sleep(tick)
		if len(readProcesses()) > 1 {
			left = 3 * tick
		}
	}
}

// lay says which guest this is, so that the host can tell that it arrived whole, and then makes the layout.
func lay(in io.Reader, out io.Writer) error {
	self, err := os.ReadFile(link.GuestPath)
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(out, "%x\n", sha256.Sum256(self)); err != nil {
		return err
	}
	var layout link.Layout
	if err := json.NewDecoder(in).Decode(&layout); err != nil {
		return err
	}
	if err := makeLayout(layout); err != nil {
		return err
	}
	return os.WriteFile(link.LaidPath, nil, 0o444)
}

func makeLayout(layout link.Layout) error {
	for _, folder := range layout.Folders {
		mode := fs.FileMode(0o755)
		if folder.Shared {
			mode = 0o777 | fs.ModeSticky
		}
		err := os.MkdirAll(filepath.Dir(folder.Path), 0o755)
		if err == nil {
			err = os.Mkdir(folder.Path, mode)
		}
		if err == nil {
			err = os.Chmod(folder.Path, mode) // whatever the umask, and without the volume's setgid bit
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	for _, file := range layout.Files {
		mode := fs.FileMode(0o644)
		if file.Executable {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(file.Path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file.Path, file.Data, mode); err != nil {
			return err
		}
	}
	return nil
}
