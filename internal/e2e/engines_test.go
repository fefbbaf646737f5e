package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

// engineFreeEnv is the user's environment with no engine named in it.
func (p *project) engineFreeEnv() []string {
	return slices.DeleteFunc(slices.Clone(p.env), func(v string) bool { return strings.HasPrefix(v, "DOCKER_") })
}

// engineOverTLS serves the engine on loopback to holders of a certificate, whose files it writes to dir.
func engineOverTLS(p *project, dir string) (host string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	p.must(err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	p.must(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	p.must(err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	p.must(os.MkdirAll(dir, 0o700))
	for name, data := range map[string][]byte{
		"ca.pem": certPEM, "cert.pem": certPEM,
		"key.pem": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
	} {
		p.must(os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certPEM)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: key}},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: pool,
	})
	p.must(err)
	p.t.Cleanup(func() { listener.Close() })
	where, err := endpoint.Resolve(os.Getenv)
	p.must(err)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				engine, err := where.Dial(context.Background())
				if err != nil {
					return
				}
				go func() { _, _ = io.Copy(engine, client); engine.Close() }()
				_, _ = io.Copy(client, engine)
			}()
		}
	}()
	return "tcp://" + listener.Addr().String()
}

// remoteAgent does its item only if the model answers it, through the link.
const remoteAgent = `curl -fsS "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" ` +
	`-H "content-type: application/json" ` +
	`-d '{"model":"claude-sonnet-4-5","max_tokens":100,"messages":[{"role":"user","content":"hi"}]}' | ` +
	`grep -q from-the-laptop && { ` + honest + `; }`

// remoteRun is the run that every way of reaching an engine must complete, with the key on this side.
func remoteRun(p *project, host string) {
	p.t.Helper()
	p.model(func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "from-the-laptop"} })
	p.run(remoteAgent, "--provider", "anthropic").ends(0, "complete").says("at " + host)
	equal(p.t, p.landed("ralph/plan"), "one")
}

func TestARunOverTLS(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	certs := filepath.Join(p.home, "certs")
	host := engineOverTLS(p, certs)
	p.env = append(p.engineFreeEnv(), "DOCKER_HOST="+host, "DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH="+certs)
	remoteRun(p, host)

	engineOverTLS(p, certs) // another authority's files
	p.do(p.runArgs(honest, "--name", "other")...).ends(5, "refused").says("TLS with the engine at " + host)
}

func TestARunThroughTheCurrentContext(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	config, id := p.At(filepath.Join(p.home, ".docker")), fmt.Sprintf("%x", sha256.Sum256([]byte("builder")))
	host := engineOverTLS(p, config.Path("contexts/tls/"+id+"/docker"))
	config.Write("contexts/meta/"+id+"/meta.json",
		fmt.Sprintf(`{"Name":"builder","Endpoints":{"docker":{"Host":%q}}}`, host))
	config.Write("config.json", `{"currentContext":"builder"}`)
	p.env = p.engineFreeEnv()
	remoteRun(p, host)
}
