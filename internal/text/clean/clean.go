// Package clean makes what a box says inert before it reaches a terminal, a
// CI log, a commit message or a pull request.
//
// Cleaned text is valid UTF-8 with no control character but newline and tab,
// no terminal escape, no invisible or bidirectional character, no command that
// a CI runner obeys, and none of the Cleaner's secrets. Marks that some reader
// would act on are broken with a space, so they stay legible.
//
// Clean first and cut at line ends afterwards: a cut can halve a secret, and
// can move "::" to the start of a line. A secret that a box disguises (reversed,
// spaced out) is not recognised; keeping secrets out of boxes is the defence.
package clean

import (
	"io"
	"slices"
	"strings"
	"sync"
)

// Redacted stands where a known secret was.
const Redacted = "[redacted]"

// A Cleaner cleans text. It is safe for concurrent use. A nil Cleaner works,
// and knows no secrets.
type Cleaner struct {
	tokens bool

	mu      sync.Mutex
	secrets [][]byte // longest first; it is replaced, and never changed
}

// New returns a Cleaner that also hides the given secrets, as they are and in
// their JSON, URL and base64 spellings. A secret of several lines is hidden
// line by line. One shorter than 6 bytes is ignored, as it would match
// ordinary text.
func New(secrets ...string) *Cleaner {
	return &Cleaner{secrets: Spellings(secrets)}
}

// ForLogs is [New], and also hides every token and private key that [FindSecrets] knows by its shape.
func ForLogs(secrets ...string) *Cleaner {
	return &Cleaner{secrets: Spellings(secrets), tokens: true}
}

// Add hides more secrets from now on, in the streams that are open too.
func (c *Cleaner) Add(secrets ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.secrets = longestFirst(slices.Concat(c.secrets, Spellings(secrets)))
}

func (c *Cleaner) known() [][]byte {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.secrets
}

// Writer returns a writer that cleans a stream into w. The output does not
// depend on how the input is chunked, and memory use is bounded. Only half a
// character or the possible start of a secret is held back, so a complete line
// is always passed on at once. Close flushes, and does not close w.
//
// The writer is not safe for concurrent use: give each stream its own.
func (c *Cleaner) Writer(w io.Writer) io.WriteCloser {
	s := &stream{cleaner: c, dst: w}
	if c != nil && c.tokens {
		s.tokens = new(tokenHider)
		s.keys = new(keyHider)
	}
	return s
}

// Text returns s cleaned.
func (c *Cleaner) Text(s string) string {
	var b strings.Builder
	w := c.Writer(&b)
	_, _ = io.WriteString(w, s) // a Builder never fails
	_ = w.Close()
	return b.String()
}

// Line returns s cleaned, on one line of at most limit characters, the last of
// which is "…" if it was cut. A limit of 0 or less means no limit.
func (c *Cleaner) Line(s string, limit int) string {
	// Joining the words can itself spell a secret, hence the second round.
	s = c.Text(strings.Join(strings.Fields(c.Text(s)), " "))
	n := 0
	last := 0
	for i := range s {
		n++
		if limit > 0 && n > limit {
			return s[:last] + "…"
		}
		last = i
	}
	return s
}

// block bounds the buffers, however large a single write is.
const block = 32 << 10

// stream chains the stages. Controls go first, so that an escape cannot
// hide a secret or a command from the later ones.
type stream struct {
	cleaner  *Cleaner
	dst      io.Writer
	controls controls
	secrets  redactor
	tokens   *tokenHider // nil leaves them
	keys     *keyHider
	commands commands
	a, b     []byte
	err      error
}

func (s *stream) Write(p []byte) (int, error) {
	done := 0
	for done < len(p) && s.err == nil {
		n := min(len(p)-done, block)
		s.pass(p[done:done+n], false)
		if s.err == nil {
			done += n
		}
	}
	return done, s.err
}

func (s *stream) Close() error {
	if s.err == nil {
		s.pass(nil, true)
	}
	return s.err
}

func (s *stream) pass(p []byte, last bool) {
	s.a = s.controls.strip(s.a[:0], p, last)
	s.secrets.list = s.cleaner.known()
	s.b = s.secrets.hide(s.b[:0], s.a, last)
	if s.tokens != nil {
		s.a = s.tokens.hide(s.a[:0], s.b, last)
		s.b = s.keys.hide(s.b[:0], s.a, last)
	}
	s.a = s.commands.defuse(s.a[:0], s.b)
	if len(s.a) > 0 {
		_, s.err = s.dst.Write(s.a)
	}
}
