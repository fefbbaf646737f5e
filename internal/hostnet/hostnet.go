// Package hostnet is the one reader of the host's proxy, CA and mirror settings. Package managers' registries
// and their tokens are found by the package registry, beneath it.
//
// It runs no tool and finds no settings file by a relative path, so a repository's files have no say.
// A proxy's or a mirror's URL may hold a password: never print one, and never put one in a box or an image.
package hostnet

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Host is the host's variables, and the settings files under its HOME.
type Host struct{ getenv func(string) string }

// New reads nothing yet. A nil getenv means that no variable is set.
func New(getenv func(string) string) Host {
	if getenv == nil {
		getenv = func(string) string { return "" }
	}
	return Host{getenv}
}

// Proxy holds the values of HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
type Proxy struct{ HTTP, HTTPS, Except string }

// Proxy returns the proxy for the host's own requests.
func (h Host) Proxy() Proxy {
	either := func(name string) string { return cmp.Or(h.getenv(name), h.getenv(strings.ToLower(name))) }
	return Proxy{HTTP: either("HTTP_PROXY"), HTTPS: either("HTTPS_PROXY"), Except: either("NO_PROXY")}
}

// Func returns a function that gives the proxy for an address, or nil if it is reached directly.
func (p Proxy) Func() func(*url.URL) (*url.URL, error) {
	config := httpproxy.Config{HTTPProxy: p.HTTP, HTTPSProxy: p.HTTPS, NoProxy: p.Except}
	return config.ProxyFunc()
}

// Transport returns a new transport with the host's proxy and trust. It limits the wait for a
// connection and for a reply's header, but not the time that a body takes.
func (h Host) Transport() *http.Transport {
	proxyFor := h.Proxy().Func()
	return &http.Transport{
		Proxy:                 func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		DialContext:           (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: h.Roots(), MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:   30 * time.Second,
		ResponseHeaderTimeout: 5 * time.Minute, // a mirror may fetch a whole package before it answers
		IdleConnTimeout:       30 * time.Second,
		ForceAttemptHTTP2:     true,
	}
}

const maxFile = 4 << 20

// ReadSettings reads a file of the host's settings. It returns nothing, and no error, for a relative path and
// for one that is absent or is not a regular file.
func ReadSettings(path string) ([]byte, error) {
	if !filepath.IsAbs(path) {
		return nil, nil
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, nil
	case info.Size() > maxFile:
		return nil, fmt.Errorf("%s is larger than %d MB", path, maxFile>>20)
	}
	return os.ReadFile(path)
}

// readFile is ReadSettings for a file that is passed over if it cannot be read.
func readFile(path string) []byte {
	data, _ := ReadSettings(path)
	return data
}

// locate turns a leading "~/" into HOME. It returns "" for a path that is then still relative.
func (h Host) locate(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(h.getenv("HOME"), rest)
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return path
}
