package endpoint

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// issueFiles writes Docker's three TLS files, and returns a server's side that requires them.
func issueFiles(t *testing.T, dir string) *tls.Config {
	public, key, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	cert := pem.EncodeToMemory(&pem.Block{
		Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, key)),
	})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	write(t, dir+"/ca.pem", string(cert))
	write(t, dir+"/cert.pem", string(cert))
	write(t, dir+"/key.pem", string(keyPEM))
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(cert)
	return &tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair(cert, keyPEM))}, ClientCAs: pool,
		ClientAuth: tls.RequireAndVerifyClientCert,
	}
}

// echo answers only once the client has closed its sending half.
func echo(t *testing.T, listener net.Listener) string {
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			data, _ := io.ReadAll(conn)
			_, _ = conn.Write(data)
			conn.Close()
		}
	}()
	return listener.Addr().Network() + "://" + listener.Addr().String()
}

func fakeSSH(t *testing.T, script string) string {
	dir := t.TempDir()
	write(t, dir+"/ssh", "#!/bin/sh\n"+script+"\n")
	return dir
}

func exchange(t *testing.T, env vars) (string, error) {
	e := must(resolve(env.get, t.TempDir()))
	conn, err := e.Dial(t.Context())
	if err != nil {
		return "", e.Explain(err)
	}
	defer conn.Close()
	if _, err := io.WriteString(conn, "ping"); err != nil {
		return "", e.Explain(err)
	}
	if err := conn.(interface{ CloseWrite() error }).CloseWrite(); err != nil {
		return "", e.Explain(err)
	}
	data, err := io.ReadAll(conn)
	return string(data), e.Explain(err)
}

func TestEveryTransportHalfCloses(t *testing.T) {
	certs, config := t.TempDir(), t.TempDir()
	secure := echo(t, must(tls.Listen("tcp", "127.0.0.1:0", issueFiles(t, certs))))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	echo(t, tls.NewListener(listener, issueFiles(t, addContext(t, config, "c", "tcp://"+listener.Addr().String()))))
	for name, env := range map[string]vars{
		"unix":        {"DOCKER_HOST": echo(t, listenAt(t, shortDir(t)+"/s"))},
		"tcp":         {"DOCKER_HOST": echo(t, must(net.Listen("tcp", "127.0.0.1:0")))},
		"tls":         {"DOCKER_HOST": secure, "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": certs},
		"tls context": {"DOCKER_CONFIG": config, "DOCKER_CONTEXT": "c"},
		"ssh":         {"DOCKER_HOST": "ssh://a.test", "PATH": fakeSSH(t, "exec /bin/cat")},
	} {
		if got, err := exchange(t, env); got != "ping" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestFailuresAreExplained(t *testing.T) {
	strangers := t.TempDir()
	issueFiles(t, strangers)
	secure := echo(t, must(tls.Listen("tcp", "127.0.0.1:0", issueFiles(t, t.TempDir()))))
	for want, env := range map[string]vars{
		"no engine at":        {"DOCKER_HOST": "unix://" + shortDir(t) + "/none"},
		"TLS with the engine": {"DOCKER_HOST": secure, "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": strangers},
		"Host key? no": {
			"DOCKER_HOST": "ssh://a.test", "PATH": fakeSSH(t, `printf 'Host key?\033\nno' >&2; exit 255`),
		},
		"not in PATH": {"DOCKER_HOST": "ssh://a.test", "PATH": "."},
	} {
		if _, err := exchange(t, env); hint.Fix(err) == "" || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := (Endpoint{Host: "unix:///s"}).Explain(syscall.EACCES); !strings.Contains(hint.Fix(err), "group") {
		t.Errorf("got %v", err)
	}
}

func TestSSHArguments(t *testing.T) {
	got, err := exchange(t, vars{
		"DOCKER_HOST": "ssh://me@[::1]:2222/run/d.sock", "PATH": fakeSSH(t, `/bin/cat >/dev/null; echo "$*"`),
	})
	want := " -l me -p 2222 -- ::1 docker --host unix:///run/d.sock system dial-stdio\n"
	if err != nil || !strings.HasSuffix(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

var injections = []string{
	"ssh://-oProxyCommand=x", "ssh://-F@a.test",
	"ssh://a%20b@a.test", "ssh://$(x)", "ssh://a.test/s;x", "ssh://a.test/$(x)", "ssh://[::1%25$(x)]", "ssh://",
}

func TestSSHAddressCannotInject(t *testing.T) {
	for _, address := range injections {
		if args, err := sshArgs(address); err == nil {
			t.Errorf("%s gave %q", address, args)
		}
	}
}

func FuzzSSHAddress(f *testing.F) {
	for _, seed := range append(injections, "ssh://me@a.test:22/s") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		args, _ := sshArgs(address)
		for i, arg := range args {
			if strings.ContainsAny(arg, " \t\n;&|$`'\"\\()<>*%") ||
				(i > 0 && (args[i-1] == "--" || args[i-1] == "-l") && arg[0] == '-') {
				t.Fatalf("%q gave %q", address, args)
			}
		}
	})
}

func TestSSHHasItsOwnGroupAndIsReaped(t *testing.T) {
	conn := must(dialSSH("ssh://a.test", fakeSSH(t, "exec /bin/sleep 60")))
	pid := conn.(*sshConn).process.Pid
	if group := must(syscall.Getpgid(pid)); group != pid {
		t.Errorf("ssh is in group %d, where Ctrl-C would reach it", group)
	}
	_ = conn.SetDeadline(time.Now())
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a read past the deadline gave %v", err)
	}
	conn.Close()
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("ssh is still there: %v", err)
	}
}
