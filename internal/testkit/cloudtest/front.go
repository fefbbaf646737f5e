package cloudtest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"
)

var hostNames = []string{
	"*.us-east-1.amazonaws.com", "*.eu-west-1.amazonaws.com", "*.af-south-1.amazonaws.com", "*.us-east-1.api.aws",
	"*.googleapis.com", "*.us.rep.googleapis.com", "*.eu.rep.googleapis.com",
	"*.services.ai.azure.com", "*.openai.azure.com", "*.cognitiveservices.azure.com", "openrouter.ai",
}

// front is the ways in. Whatever name is asked for, each leads to loopback.
type front struct {
	secure, proxy, plain *httptest.Server
	caFile               string
}

func newFront(t testing.TB, dir string, h http.Handler) *front {
	f := &front{secure: httptest.NewUnstartedServer(h), caFile: filepath.Join(dir, "ca.pem")}
	f.secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate(t)}}
	f.secure.EnableHTTP2 = true
	f.secure.StartTLS()
	f.proxy = httptest.NewServer(http.HandlerFunc(f.tunnel))
	f.plain = httptest.NewServer(h)
	for _, server := range []*httptest.Server{f.secure, f.proxy, f.plain} {
		t.Cleanup(server.Close)
	}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.secure.Certificate().Raw})
	must(t, os.WriteFile(f.caFile, ca, 0o600))
	return f
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func certificate(t testing.TB) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: "cloudtest"},
		DNSNames: hostNames, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

func (f *front) dial(context.Context, string, string) (net.Conn, error) {
	return net.Dial("tcp", f.secure.Listener.Addr().String())
}

func (f *front) tunnel(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		http.Error(w, "only tunnels", http.StatusMethodNotAllowed)
		return
	}
	cloud, err := f.dial(r.Context(), "", "")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer cloud.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(cloud, buffered)
		cloud.Close()
	}()
	_, _ = io.Copy(client, cloud)
}

// Env makes a program find the commands first, and reach the clouds as through a company's proxy.
func (c *Cloud) Env() []string {
	return []string{
		"PATH=" + c.dir + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HTTPS_PROXY=" + c.front.proxy.URL,
		"SSL_CERT_FILE=" + c.front.caFile,
	}
}

// Client reaches the clouds, and nothing else.
func (c *Cloud) Client() *http.Client {
	transport := c.front.secure.Client().Transport.(*http.Transport).Clone()
	transport.DialContext = c.front.dial
	c.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// OllamaHost is where Ollama listens.
func (c *Cloud) OllamaHost() string { return c.front.plain.Listener.Addr().String() }
