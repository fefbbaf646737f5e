package registrytest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"
)

// Network is a resolver and a dialer in which host names lead to Servers.
// It never connects to anything but those servers, on loopback.
type Network map[string]*Server

// Resolve gives a known name a public-looking address, which only Dial understands.
func (n Network) Resolve(_ context.Context, host string) ([]netip.Addr, error) {
	s, ok := n[host]
	if !ok {
		return nil, fmt.Errorf("no test server is named %s", host)
	}
	port := s.address().Port()
	return []netip.Addr{netip.AddrFrom4([4]byte{44, 0, byte(port >> 8), byte(port)})}, nil
}

// Dial connects to the server that address stands for: one from Resolve with any port, or its own.
func (n Network) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	for host, s := range n {
		if ips, _ := n.Resolve(ctx, host); ips[0] == address.Addr() || s.address() == address {
			return new(net.Dialer).DialContext(ctx, "tcp", s.address().String())
		}
	}
	return nil, fmt.Errorf("no test server is at %s", address)
}

// Roots trusts the network's servers.
func (n Network) Roots() *x509.CertPool {
	pool := x509.NewCertPool()
	for _, s := range n {
		pool.AppendCertsFromPEM(s.CA())
	}
	return pool
}

func (s *Server) address() netip.AddrPort {
	return netip.MustParseAddrPort(s.server.Listener.Addr().String())
}

func selfSigned(t testing.TB, names []string) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "registrytest " + rand.Text()},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		DNSNames: names, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}
