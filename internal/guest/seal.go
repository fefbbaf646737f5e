//go:build linux

package guest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// sealNetwork leaves the pod with loopback alone. No other container has a capability, so none can undo that.
func sealNetwork() error {
	// A pod on its node's network has its node's name.
	if name, err := os.Hostname(); err != nil || name != link.Hostname || os.Getpid() != 1 {
		return errors.New("the seal runs only as process 1, in a pod that has a network of its own")
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagLoopback != 0 {
			continue
		}
		if err := changeLink(syscall.RTM_NEWLINK, i.Index); err != nil {
			return fmt.Errorf("taking %s down: %w", i.Name, err)
		}
		// A real card, or one of the kernel's own tunnels, cannot be deleted. It stays down.
		if err := changeLink(syscall.RTM_DELLINK, i.Index); err != nil && !errors.Is(err, syscall.EOPNOTSUPP) {
			return fmt.Errorf("deleting %s: %w", i.Name, err)
		}
	}
	return nil
}

// changeLink asks the kernel to delete an interface, or to take it down. See rtnetlink(7).
func changeLink(kind uint16, index int) error {
	fd, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_RAW|syscall.SOCK_CLOEXEC, syscall.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	request, err := binary.Append(nil, binary.NativeEndian, struct {
		syscall.NlMsghdr
		syscall.IfInfomsg
	}{
		syscall.NlMsghdr{
			Len:  syscall.SizeofNlMsghdr + syscall.SizeofIfInfomsg,
			Type: kind, Flags: syscall.NLM_F_REQUEST | syscall.NLM_F_ACK,
		},
		syscall.IfInfomsg{Index: int32(index), Change: syscall.IFF_UP},
	})
	if err != nil {
		return err
	}
	if err := syscall.Sendto(fd, request, 0, &syscall.SockaddrNetlink{Family: syscall.AF_NETLINK}); err != nil {
		return err
	}
	answer := make([]byte, 4096)
	n, _, err := syscall.Recvfrom(fd, answer, 0)
	if err != nil {
		return err
	}
	if n < syscall.SizeofNlMsghdr+4 {
		return syscall.EBADMSG
	}
	if status := int32(binary.NativeEndian.Uint32(answer[syscall.SizeofNlMsghdr:])); status != 0 {
		return syscall.Errno(-status)
	}
	return nil
}
