package proxy

import (
	"bytes"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
)

var (
	// A plain folder is a few words, such as npm-virtual, +simple, v4, MyFeed or a project's number.
	plainWord   = `(?:[a-z]{1,15}\d{0,2}|\d{1,10}|[A-Z]{2,5}|(?:[A-Z][a-z]{1,12}){1,4})`
	plainFolder = regexp.MustCompile(`^[_+@~]?` + plainWord + `(?:(?:[-_.@]|%20|%40|%2[Ff])` + plainWord + `)*$`)
	// These announce a token in the next folder.
	beforeToken = regexp.MustCompile(`(?i)^(t|tokens?|auth|priv|keys?|secret)$`)
	likeToken   = regexp.MustCompile(`(?i)token|secret|[a-z0-9]{16}`)
	// Files whose checksums a package manager knows, and so must pass unchanged.
	archive = regexp.MustCompile(`\.(tgz|zip|whl|gz|bz2|egg|crate|mod|metadata)$`)
)

const shortestToken = 8

// PathTokens lists the folders of an escaped URL path that may be a token.
func PathTokens(path string) (tokens []string) {
	before := ""
	for folder := range strings.SplitSeq(path, "/") {
		odd := !plainFolder.MatchString(folder) || likeToken.MatchString(folder) || beforeToken.MatchString(before)
		if odd && len(folder) >= shortestToken {
			tokens = append(tokens, folder)
		}
		before = folder
	}
	return tokens
}

// A mask lists the tokens in a mirror's path, each with the alias that stands for it in boxes.
type mask []struct{ token, alias string }

// maskOf gives the mask of registries[i]. An address that the image gave is in the box already.
func maskOf(registries []Registry, i int) (m mask) {
	if !registries[i].OnHost {
		return nil
	}
	kind, n := registries[i].Kind, ordinal(registries, i)
	for _, token := range PathTokens(known(registries[i].URL).path) {
		m = append(m, struct{ token, alias string }{token, fmt.Sprintf("ralph-box-alias-%s-%d", kind, n)})
	}
	return m
}

// Shown is the address of registries[i] without the tokens in its path.
func Shown(registries []Registry, i int) string {
	return maskOf(registries, i).place(known(registries[i].URL)).String()
}

func (m mask) place(at place) place {
	at.path = m.text(at.path)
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
