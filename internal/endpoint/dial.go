package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
)

const dialTimeout = 30 * time.Second

// Dial returns a connection that is ready for plain HTTP: any TLS handshake is
// done. It has a CloseWrite method, its deadlines work, and it outlives ctx.
// Over ssh, a failure to log in is reported by the first read or write.
func (e Endpoint) Dial(ctx context.Context) (net.Conn, error) {
	if e.watch != nil {
		return e.watch.open(ctx)
	}
	return e.dial(ctx)
}

func (e Endpoint) dial(ctx context.Context) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: dialTimeout}
	switch scheme, address, _ := strings.Cut(e.Host, "://"); {
	case scheme == "ssh":
		return dialSSH(e.Host, e.path)
	case scheme == "tcp" && e.tls != nil:
		return (&tls.Dialer{NetDialer: dialer, Config: e.tls}).DialContext(ctx, "tcp", address)
	case scheme == "tcp", scheme == "unix":
		return dialer.DialContext(ctx, scheme, address)
	}
	return nil, hint.Errorf(hostForms, "%q is not an engine's address", e.Host)
}

// Explain takes the error of a failed dial or first request, and returns one
// that names this endpoint, the cause and a fix. It returns nil, a cancellation
// and an error that already has a fix unchanged.
func (e Endpoint) Explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || hint.Fix(err) != "" {
		return err
	}
	where := e.Host
	if e.Source != "" {
		where += " (" + e.Source + ")"
	}
	// Docker's client replaces some errors with text of its own, so text is matched too.
	says := func(s string) bool { return strings.Contains(err.Error(), s) }
	local := strings.HasPrefix(e.Host, "unix://")
	switch {
	case strings.HasPrefix(e.Host, "ssh://"):
		return hint.Errorf("check that ssh logs in to that host with no prompt (a known host key, "+
			"and a key in ssh-agent), and that `docker version` works there",
			"cannot reach the engine at %s: %w", where, err)
	case local && (errors.Is(err, fs.ErrPermission) || says("permission denied")):
		return hint.Errorf(
			"join the group that owns the socket (usually docker) and log in again, or use rootless Docker or Podman",
			"no permission to use the engine at %s: %w", where, err)
	case e.tls == nil && !local && (says("HTTPS server") || says("malformed HTTP response")):
		return hint.Errorf("set DOCKER_TLS_VERIFY=1 and DOCKER_CERT_PATH",
			"the engine at %s expects TLS: %w", where, err)
	case e.tls != nil && (says("tls:") || says("x509:")):
		return hint.Errorf("check that the engine serves TLS under that name, and that ca.pem, "+
			"cert.pem and key.pem are the ones issued for it",
			"TLS with the engine at %s failed: %w", where, err)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED),
		says("Cannot connect to the Docker daemon"):
		return hint.Errorf("start Docker or Podman's socket, or point DOCKER_HOST at an engine",
			"no engine at %s: %w", where, err)
	}
	return hint.Errorf("check that the engine is running and that `docker version` reaches it",
		"cannot reach the engine at %s: %w", where, err)
}
