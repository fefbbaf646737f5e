package proxy

import (
	"net/netip"
	"slices"
)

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

// public reports whether an address is one of the internet's, and not private, local or reserved.
func public(ip netip.Addr) bool {
	return (ip.Is4() || globalIPv6.Contains(ip)) && !within(special, ip)
}
