// Package webaddr puts hosts, origins and folders of the web in a normal form, so that == compares them.
// A name that some resolver would read as an IP address is refused. No error repeats the address, which may
// hold a password.
package webaddr

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// A Target is a host and a port.
type Target struct {
	Host string // a name in lower case, or an IP address
	Port uint16
}

var (
	hostName = regexp.MustCompile(`^([A-Za-z0-9_][A-Za-z0-9_-]{0,62}\.)*[A-Za-z0-9_][A-Za-z0-9_-]{0,62}$`)
	// Some resolvers read 2130706433 and 0x7f.1 as addresses.
	numericEnd = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[0-9a-f]*)$`)

	errHost = errors.New("not a host name or address with an optional port")
)

// ParseTarget normalises HOST or HOST:PORT.
func ParseTarget(authority string, defaultPort uint16) (Target, error) {
	t := Target{Host: authority, Port: defaultPort}
	if host, port, err := net.SplitHostPort(authority); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return Target{}, errHost
		}
		t = Target{host, uint16(n)}
	} else if strings.HasPrefix(authority, "[") && strings.HasSuffix(authority, "]") {
		t.Host = authority[1 : len(authority)-1]
	}
	if ip, err := netip.ParseAddr(t.Host); err == nil && ip.Zone() == "" {
		return Target{ip.String(), t.Port}, nil
	}
	name := strings.TrimSuffix(t.Host, ".")
	if len(name) > 253 || !hostName.MatchString(name) || numericEnd.MatchString(name) {
		return Target{}, errHost
	}
	return Target{strings.ToLower(name), t.Port}, nil
}

func (t Target) String() string { return net.JoinHostPort(t.Host, strconv.Itoa(int(t.Port))) }

// WebPort reports whether the port is that of HTTP or of HTTPS.
func (t Target) WebPort() bool { return t.Port == 80 || t.Port == 443 }

// Short is the target as a flag would name it.
func (t Target) Short() string {
	if t.WebPort() {
		return t.Host
	}
	return t.String()
}

// Loopback reports whether the host, by its spelling alone, is this machine.
func (t Target) Loopback() bool {
	if ip, err := netip.ParseAddr(t.Host); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return t.Host == "localhost" || strings.HasSuffix(t.Host, ".localhost")
}

// An Origin is a Target, and whether it speaks http or https.
type Origin struct {
	Scheme string
	Target
}

var defaultPorts = map[string]uint16{"http": 80, "https": 443}

// DefaultPort is the port of the origin's scheme.
func (o Origin) DefaultPort() uint16 { return defaultPorts[o.Scheme] }

// OriginOf refuses a URL that is not http or https.
func OriginOf(u *url.URL) (Origin, error) {
	port, ok := defaultPorts[u.Scheme]
	if !ok {
		return Origin{}, errors.New("not an http or https address")
	}
	t, err := ParseTarget(u.Host, port)
	return Origin{u.Scheme, t}, err
}

func (o Origin) String() string {
	return o.Scheme + "://" + strings.TrimSuffix(o.Target.String(), ":"+strconv.Itoa(int(o.DefaultPort())))
}

// A Place is a folder of an origin.
type Place struct {
	Origin
	Path string // escaped; it begins and ends with a slash
}

// ParsePlace keeps the origin and the path of a URL.
func ParsePlace(address string) (Place, error) {
	u, err := url.Parse(address)
	if err != nil {
		return Place{}, errors.New("not a URL")
	}
	o, err := OriginOf(u)
	return Place{o, strings.TrimRight(u.EscapedPath(), "/") + "/"}, err
}

// KnownPlace is ParsePlace for an address that is a constant or was parsed before.
func KnownPlace(address string) Place {
	p, _ := ParsePlace(address)
	return p
}

func (p Place) String() string { return p.Origin.String() + p.Path }
