// Company plays a company's network for builds: a proxy that wants a password, and behind it, under
// a name that only the proxy knows, mirrors of the public registries with a CA of their own.
//
// It prints the proxy's address and the CA as one line of JSON, then the kind of each request it serves.
package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"time"
)

const mirrorName = "mirror.company.invalid"

var (
	password = os.Getenv("PASSWORD")
	basic    = "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+password))
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	ca := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "company"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(time.Hour),
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: mirrorName}, DNSNames: []string{mirrorName}, NotBefore: ca.NotBefore,
		NotAfter: ca.NotAfter,
	}
	caDER := must(x509.CreateCertificate(rand.Reader, ca, ca, key.Public(), key))
	leafKey := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	leafDER := must(x509.CreateCertificate(rand.Reader, leaf, must(x509.ParseCertificate(caDER)),
		leafKey.Public(), key))
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{leafDER}, PrivateKey: leafKey}}}

	mirrors := must(tls.Listen("tcp", "127.0.0.1:0", config))
	go http.Serve(mirrors, http.HandlerFunc(mirror))
	proxy := must(net.Listen("tcp", "127.0.0.1:0"))
	json.NewEncoder(os.Stdout).Encode(struct{ Proxy, CA string }{
		proxy.Addr().String(), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: caDER})),
	})
	http.Serve(proxy, tunnelTo(mirrors.Addr().String()))
}

func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != basic:
			w.Header().Set("Proxy-Authenticate", `Basic realm="company"`)
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect || r.Host != mirrorName+":443":
			w.WriteHeader(http.StatusForbidden)
		default:
			to := must(net.Dial("tcp", address))
			defer to.Close()
			from, _, _ := http.NewResponseController(w).Hijack()
			defer from.Close()
			io.WriteString(from, "HTTP/1.1 200 OK\r\n\r\n")
			go io.Copy(to, from)
			io.Copy(from, to)
		}
	}
}

// mirror serves /debian, /debian-security and /conda-forge for the password, and npm at its root for a token.
func mirror(w http.ResponseWriter, r *http.Request) {
	kind := "npm"
	upstream := "https://registry.npmjs.org"
	authorization := "Bearer " + password
	switch {
	case strings.HasPrefix(r.URL.Path, "/debian"):
		kind = "debian"
		upstream = "http://deb.debian.org"
		authorization = basic
	case strings.HasPrefix(r.URL.Path, "/conda-forge/"):
		kind = "conda"
		upstream = "https://conda.anaconda.org"
		authorization = basic
	}
	if r.Header.Get("Authorization") != authorization {
		w.Header().Set("WWW-Authenticate", `Basic realm="company"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	fmt.Println(kind)
	relay := httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) {
		p.SetURL(must(url.Parse(upstream)))
		p.Out.Header.Del("Authorization")
	}}
	relay.ServeHTTP(w, r)
}
