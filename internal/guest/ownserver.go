//go:build linux

package guest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/textproto"
	"net/url"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// Many clients send a request for a server in the box to the proxy, whatever NO_PROXY says.
// The guest serves those itself, so they never leave the box.

// ownRequest is the first line of a proxy request for an address of the box's own.
type ownRequest struct {
	method, protocol string
	target           *url.URL
	port             string
	addresses        []netip.Addr // to try, in order
	// loopback is set for a target that could also be a mirror on the host, under its real address.
	loopback bool
}

var bothLoopbacks = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

// ownNames lists the names that a hosts file gives to loopback: the box's, and its services' aliases.
func ownNames(hosts string) (names []string) {
	for line := range strings.Lines(strings.ToLower(hosts)) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		if ip, err := netip.ParseAddr(fields[0]); err == nil && ip.IsLoopback() {
			names = append(names, fields[1:]...)
		}
	}
	return names
}

// readOwnRequest returns nil for a line that is for the host.
func readOwnRequest(line string, names []string) *ownRequest {
	words := strings.Fields(line)
	if len(words) != 3 {
		return nil
	}
	r := &ownRequest{method: words[0], protocol: words[2]}
	address := words[1]
	if r.method == "CONNECT" {
		address = "http://" + address
	}
	var err error
	r.target, err = url.Parse(address)
	if err != nil || r.target.Scheme != "http" {
		return nil
	}
	r.port = r.target.Port()
	if r.port == "" {
		r.port = "80"
	}
	host := strings.TrimSuffix(strings.ToLower(r.target.Hostname()), ".")
	ip, _ := netip.ParseAddr(host) // a name gives the zero address, which is nobody's
	ip = ip.Unmap()
	r.addresses = bothLoopbacks
	switch {
	case r.target.Host == link.RouteAddr:
		return nil
	case ip.IsLoopback():
		r.addresses = []netip.Addr{ip}
		r.loopback = true
	case host == "localhost" || strings.HasSuffix(host, ".localhost"):
		r.loopback = true
	case !ip.IsUnspecified() && !slices.Contains(names, host):
		return nil
	}
	return r
}

func (r *ownRequest) dial() (server net.Conn, err error) {
	for _, ip := range r.addresses {
		server, err = net.Dial("tcp", net.JoinHostPort(ip.String(), r.port))
		if err == nil {
			break
		}
	}
	return server, err
}

// serve joins a client, whose first line has been read from in, to the server.
func (r *ownRequest) serve(client net.Conn, in *bufio.Reader, server net.Conn) {
	defer server.Close()
	head, err := r.headForServer(textproto.NewReader(in))
	if err != nil {
		return
	}
	if r.method == "CONNECT" {
		head = ""
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // the copies below see a client that has gone
	}
	go func() {
		_, _ = io.Copy(server, io.MultiReader(strings.NewReader(head), in))
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(client, server)
}

// headForServer rewrites the request as a server expects it. It asks the server to close
// afterwards, since the client's next request on this connection could be for another.
func (r *ownRequest) headForServer(in *textproto.Reader) (string, error) {
	var head strings.Builder
	fmt.Fprintf(&head, "%s %s %s\r\n", r.method, r.target.RequestURI(), r.protocol)
	connection := "close"
	for {
		line, err := in.ReadLine()
		if err != nil || line == "" {
			return head.String() + "Connection: " + connection + "\r\n\r\n", err
		}
		name, _, _ := strings.Cut(strings.ToLower(line), ":")
		if name == "upgrade" {
			connection = "Upgrade"
		}
		if name != "connection" && !strings.HasPrefix(name, "proxy-") {
			head.WriteString(line + "\r\n")
		}
	}
}
