package proxy

import (
	"bytes"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

// archive matches the files whose checksums a package manager knows, and which must pass unchanged.
var archive = regexp.MustCompile(`\.(tgz|zip|whl|gz|bz2|egg|crate|mod|metadata|[jaw]ar|gem|rz)$`)

// A mask lists the tokens in a mirror's path.
type mask []masked

// masked is a token, and the alias that stands for it in boxes.
type masked struct{ token, alias string }

// maskOf gives the mask of registries[i]. An address that the image gave is in the box already.
func maskOf(registries []registry.Registry, i int) (m mask) {
	if !registries[i].OnHost {
		return nil
	}
	kind := registries[i].Kind
	n := ordinal(registries, i)
	for _, token := range registry.PathTokens(webaddr.KnownPlace(registries[i].URL).Path) {
		m = append(m, masked{token, fmt.Sprintf("ralph-box-alias-%s-%d", kind, n)})
	}
	return m
}

// Shown is the address of registries[i] without the tokens in its path.
func Shown(registries []registry.Registry, i int) string {
	return maskOf(registries, i).place(webaddr.KnownPlace(registries[i].URL)).String()
}

func (m mask) place(at webaddr.Place) webaddr.Place {
	at.Path = m.text(at.Path)
	return at
}

func (m mask) text(s string) string {
	var out strings.Builder
	_ = m.copy(&out, strings.NewReader(s)) // neither can fail
	return out.String()
}

func (m mask) copy(dst io.Writer, src io.Reader) error {
	if len(m) == 0 {
		_, err := io.Copy(dst, src)
		return err
	}
	w := m.writer(dst)
	if _, err := io.Copy(w, src); err != nil {
		return err
	}
	return w.Close()
}

// writer replaces each token that follows a slash, as it does in the links of a mirror's index.
// Close writes what was held back.
func (m mask) writer(dst io.Writer) io.WriteCloser {
	w := &maskWriter{dst: dst}
	for _, pair := range m {
		decoded, _ := url.PathUnescape(pair.token) // it came from a parsed URL
		for _, slash := range []string{"/", "%2F", "%2f"} {
			for _, token := range []string{pair.token, decoded, url.QueryEscape(decoded)} {
				w.swaps = append(w.swaps, [2][]byte{[]byte(slash + token), []byte(slash + pair.alias)})
				w.longest = max(w.longest, len(slash+token))
			}
		}
	}
	return w
}

type maskWriter struct {
	dst     io.Writer
	swaps   [][2][]byte // from, to
	longest int
	held    []byte // may end in a part of a token
}

func (w *maskWriter) Write(p []byte) (int, error) {
	w.held = append(w.held, p...)
	for _, swap := range w.swaps {
		if bytes.Contains(w.held, swap[0]) {
			w.held = bytes.ReplaceAll(w.held, swap[0], swap[1])
		}
	}
	ready := max(0, len(w.held)-w.longest)
	_, err := w.dst.Write(w.held[:ready])
	w.held = append(w.held[:0], w.held[ready:]...)
	return len(p), err
}

func (w *maskWriter) Close() error {
	_, err := w.dst.Write(w.held)
	w.held = nil
	return err
}
