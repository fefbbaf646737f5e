package proxy

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// target is a host and port in normal form, so that == compares them.
type target struct {
	host string
	port uint16
}

var (
	hostName = regexp.MustCompile(`^([A-Za-z0-9_][A-Za-z0-9_-]{0,62}\.)*[A-Za-z0-9_][A-Za-z0-9_-]{0,62}$`)
	// Some resolvers read 2130706433 and 0x7f.1 as addresses.
	numericEnd = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[0-9a-f]*)$`)

	errHost = errors.New("not a host name or address with an optional port")
)

// parseTarget normalises HOST or HOST:PORT.
func parseTarget(authority string, defaultPort uint16) (target, error) {
	t := target{host: authority, port: defaultPort}
	if host, port, err := net.SplitHostPort(authority); err == nil {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return target{}, errHost
		}
		t = target{host, uint16(n)}
	} else if strings.HasPrefix(authority, "[") && strings.HasSuffix(authority, "]") {
		t.host = authority[1 : len(authority)-1]
	}
	if ip, err := netip.ParseAddr(t.host); err == nil && ip.Zone() == "" {
		return target{ip.String(), t.port}, nil
	}
	name := strings.TrimSuffix(t.host, ".")
	if len(name) > 253 || !hostName.MatchString(name) || numericEnd.MatchString(name) {
		return target{}, errHost
	}
	return target{strings.ToLower(name), t.port}, nil
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }

func (t target) webPort() bool { return t.port == 80 || t.port == 443 }

// short is the target as a flag would name it.
func (t target) short() string {
	if t.webPort() {
		return t.host
	}
	return t.String()
}

func (t target) loopback() bool {
	if ip, err := netip.ParseAddr(t.host); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return t.host == "localhost" || strings.HasSuffix(t.host, ".localhost")
}

type origin struct {
	scheme string
	target
}

var defaultPorts = map[string]uint16{"http": 80, "https": 443}

func originOf(u *url.URL) (origin, error) {
	port, ok := defaultPorts[u.Scheme]
	if !ok {
		return origin{}, errors.New("not an http or https address")
	}
	t, err := parseTarget(u.Host, port)
	return origin{u.Scheme, t}, err
}

func (o origin) String() string {
	return o.scheme + "://" + strings.TrimSuffix(o.target.String(), ":"+strconv.Itoa(int(defaultPorts[o.scheme])))
}

// place is a folder of an origin. Its path is escaped, and begins and ends with a slash.
type place struct {
	origin
	path string
}

// parsePlace keeps the origin and path of an address. Its errors do not repeat it.
func parsePlace(address string) (place, error) {
	u, err := url.Parse(address)
	if err != nil {
		return place{}, errors.New("not a URL")
	}
	o, err := originOf(u)
	return place{o, strings.TrimRight(u.EscapedPath(), "/") + "/"}, err
}

func (p place) String() string { return p.origin.String() + p.path }

// pattern is HOST or *.DOMAIN. Its port is 0 when none was given.
type pattern struct {
	target
	wildcard bool
}

func parsePattern(text string) (pattern, error) {
	rest, wildcard := strings.CutPrefix(text, "*.")
	t, err := parseTarget(rest, 0)
	if _, notIP := netip.ParseAddr(t.host); err != nil || wildcard && (notIP == nil || !strings.Contains(t.host, ".")) {
		return pattern{}, hint.Errorf("write it as example.com, *.example.com or example.com:8443, with no scheme or path",
			"%q is not a host that can be allowed", text)
	}
	return pattern{t, wildcard}, nil
}

// CheckHost reports whether text can be one of Access.Hosts.
func CheckHost(text string) error {
	_, err := parsePattern(text)
	return err
}

func (p pattern) covers(t target) bool {
	if p.port != 0 && p.port != t.port {
		return false
	}
	if p.wildcard {
		return strings.HasSuffix(t.host, "."+p.host)
	}
	return p.host == t.host
}

var (
	// Outside this range lie IPv6's mapped, NAT64, local and multicast addresses.
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	special    = prefixes(
		"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12",
		"192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15",
		"198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
		"168.63.129.16/32",       // Azure's host services
		"2001::/23", "2002::/16", // Teredo and 6to4 carry an IPv4 address
		"2001:db8::/32", "3fff::/20",
	)
)

func prefixes(texts ...string) []netip.Prefix {
	var all []netip.Prefix
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func within(ranges []netip.Prefix, ip netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(ip) })
}

func public(ip netip.Addr) bool {
	return (ip.Is4() || globalIPv6.Contains(ip)) && !within(special, ip)
}
