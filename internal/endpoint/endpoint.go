// Package endpoint finds the container engine as the Docker CLI does, and dials it.
//
// The order is DOCKER_HOST, DOCKER_CONTEXT, currentContext in config.json, and
// the default socket. When that socket is absent, those of rootless Docker and
// Podman are tried. A setting that is present but unusable is an error: it never
// falls through to another engine, or from TLS to plain TCP.
//
// An ssh:// engine is dialled by this package, not by the Docker CLI's connhelper, which ignores deadlines,
// loses ssh's reason when a write fails, and puts ssh's output into errors with its control characters.
package endpoint

import (
	"crypto/tls"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Endpoint is the address of an engine. One with only Host set dials without TLS.
type Endpoint struct {
	// Host is unix:///path, tcp://host:port or ssh://[user@]host[:port][/socket].
	Host string
	// Source names the setting that Host came from, for messages.
	Source string

	tls       *tls.Config
	certDir   string // of DOCKER_HOST's TLS files
	context   string
	configDir string
	path      string // where to look for ssh
	watch     *watch
}

const hostForms = "use unix:///path/to/socket, tcp://host:port or ssh://user@host"

// Resolve picks the engine. It reads files and opens no connection.
func Resolve(getenv func(string) string) (Endpoint, error) {
	return resolve(getenv, "/")
}

// resolve looks for the system's sockets under root.
func resolve(getenv func(string) string, root string) (Endpoint, error) {
	e := Endpoint{configDir: getenv("DOCKER_CONFIG"), path: getenv("PATH")}
	if home := getenv("HOME"); e.configDir == "" && home != "" {
		e.configDir = filepath.Join(home, ".docker")
	}
	if host := strings.TrimSpace(getenv("DOCKER_HOST")); host != "" {
		return e.fromHost(host, getenv)
	}
	name := getenv("DOCKER_CONTEXT")
	source := "DOCKER_CONTEXT"
	if name == "" {
		var err error
		name, err = currentContext(e.configDir)
		if err != nil {
			return Endpoint{}, err
		}
		source = "currentContext"
	}
	if name != "" && name != "default" {
		return e.fromContext(name, source)
	}
	return e.fromSockets(getenv, root), nil
}

func (e Endpoint) fromHost(host string, getenv func(string) string) (Endpoint, error) {
	e.Source = "DOCKER_HOST"
	verify := getenv("DOCKER_TLS_VERIFY") != ""
	secure := verify || getenv("DOCKER_TLS") != ""
	var err error
	e.Host, err = normalise(host, secure)
	if err != nil {
		return Endpoint{}, hint.Errorf(hostForms, "DOCKER_HOST: %w", err)
	}
	if !secure || !strings.HasPrefix(e.Host, "tcp://") {
		return e, nil
	}
	e.certDir = getenv("DOCKER_CERT_PATH")
	if e.certDir == "" {
		e.certDir = e.configDir
	}
	e.tls, err = loadTLS(e.certDir, verify, verify)
	if err != nil {
		return Endpoint{}, hint.Errorf("point DOCKER_CERT_PATH at a folder with ca.pem, cert.pem and key.pem",
			"TLS files for %s: %w", e.Host, err)
	}
	return e, nil
}

func (e Endpoint) fromSockets(getenv func(string) string, root string) Endpoint {
	run := getenv("XDG_RUNTIME_DIR")
	if run == "" {
		run = filepath.Join(root, "run/user", strconv.Itoa(os.Getuid()))
	}
	sockets := []struct{ path, source string }{
		{filepath.Join(root, "var/run/docker.sock"), "the default socket"},
		{filepath.Join(run, "docker.sock"), "rootless Docker's socket"},
		{filepath.Join(run, "podman/podman.sock"), "rootless Podman's socket"},
		{filepath.Join(root, "run/podman/podman.sock"), "Podman's socket"},
	}
	found := sockets[0]
	for _, s := range sockets {
		if info, err := os.Stat(s.path); err == nil && info.Mode()&os.ModeSocket != 0 {
			found = s
			break
		}
	}
	e.Host = "unix://" + found.path
	e.Source = found.source
	return e
}

// normalise checks an engine's address and fills in its defaults.
// Its errors never repeat the address, which may hold a password.
func normalise(host string, secure bool) (string, error) {
	scheme, rest, ok := strings.Cut(host, "://")
	if !ok {
		scheme = "tcp"
		rest = host
	}
	switch scheme {
	case "unix":
		if rest == "" {
			rest = "/var/run/docker.sock"
		}
		return "unix://" + rest, nil
	case "ssh":
		_, err := sshArgs(host)
		return host, err
	case "tcp":
		u, err := url.Parse("tcp://" + rest)
		if err != nil || u.User != nil || u.RawQuery != "" || u.Fragment != "" || strings.Trim(u.Path, "/") != "" {
			return "", addressError("a tcp address is a host and a port, and nothing else")
		}
		name := u.Hostname()
		port := u.Port()
		if name == "" {
			name = "localhost"
		}
		switch {
		case port == "" && secure:
			port = "2376"
		case port == "":
			port = "2375"
		case !validPort(port):
			return "", addressError("the port is not between 1 and 65535")
		}
		return "tcp://" + net.JoinHostPort(name, port), nil
	}
	return "", addressError("the scheme " + strconv.Quote(scheme) + " is not supported")
}

type addressError string

func (e addressError) Error() string { return string(e) }

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}

// Environ returns base, a list of NAME=value, changed so that a docker or
// devcontainer command run with it uses this endpoint and no other.
func (e Endpoint) Environ(base []string) []string {
	var env []string
	for _, pair := range base {
		switch name, _, _ := strings.Cut(pair, "="); name {
		case "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH":
		case "DOCKER_CONFIG":
			if e.context == "" {
				env = append(env, pair)
			}
		default:
			env = append(env, pair)
		}
	}
	if e.context != "" {
		return append(env, "DOCKER_CONTEXT="+e.context, "DOCKER_CONFIG="+e.configDir)
	}
	env = append(env, "DOCKER_HOST="+e.Host)
	switch {
	case e.tls == nil:
		return env
	case e.tls.InsecureSkipVerify:
		return append(env, "DOCKER_TLS=1", "DOCKER_CERT_PATH="+e.certDir)
	}
	return append(env, "DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH="+e.certDir)
}
