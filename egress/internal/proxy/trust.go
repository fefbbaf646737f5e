package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
)

// certify makes a CA that can vouch only for the routes' names, and one
// certificate for them all. The CA's key is dropped when it returns.
func certify(routes []route) (caPEM []byte, config *tls.Config, err error) {
	start := time.Now().AddDate(0, 0, -7) // a remote engine's clock may be behind
	end := start.AddDate(1, 0, 0)
	ca := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "ralph-box run " + rand.Text()[:8]},
		NotBefore: start, NotAfter: end,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
		KeyUsage:                    x509.KeyUsageCertSign,
		PermittedDNSDomainsCritical: true,
	}
	leaf := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "ralph-box registry proxy"},
		NotBefore: start, NotAfter: end,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:              []string{aliasDomain}, // an empty list would permit every name
	}
	for _, r := range routes {
		ip, notIP := netip.ParseAddr(r.box.Host)
		switch {
		case r.box.Scheme != "https":
		case notIP == nil:
			leaf.IPAddresses = append(leaf.IPAddresses, ip.AsSlice())
			ca.PermittedIPRanges = append(ca.PermittedIPRanges,
				&net.IPNet{IP: ip.AsSlice(), Mask: net.CIDRMask(ip.BitLen(), ip.BitLen())})
		case !slices.Contains(leaf.DNSNames, r.box.Host):
			leaf.DNSNames = append(leaf.DNSNames, r.box.Host)
		}
	}
	ca.PermittedDNSDomains = leaf.DNSNames
	if len(ca.PermittedIPRanges) == 0 {
		ca.ExcludedIPRanges = []*net.IPNet{
			{IP: make(net.IP, 4), Mask: net.CIDRMask(0, 32)},
			{IP: make(net.IP, 16), Mask: net.CIDRMask(0, 128)},
		}
	}
	root, err := issue(ca, nil)
	if err != nil {
		return nil, nil, err
	}
	server, err := issue(leaf, root)
	if err != nil {
		return nil, nil, err
	}
	config = &tls.Config{
		Certificates: []tls.Certificate{*server}, MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"},
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate[0]}), config, nil
}

// issue gives template a new key. With no signer it signs itself.
func issue(template *x509.Certificate, signer *tls.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: parsed}, err
}

// TrustFiles returns the files that Env names, by their paths: a [Proxy.CABundle] at caFile, and the same for a JVM.
func TrustFiles(caFile string, bundle []byte) map[string][]byte {
	return map[string][]byte{caFile: slices.Clone(bundle), caFile + javaStoreSuffix: javaStore(bundle)}
}

// CABundle is what a box must trust: the run's CA, then the image's
// own roots and the host's, which tunnels to named hosts need.
func (p *Proxy) CABundle(image registry.Image) []byte {
	return slices.Concat(p.ca, p.hostCAs(), image.Roots())
}
