package policy

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/policy/internal/gittree"
)

// A secretSighting is a secret-shaped string, known by the line that holds it.
type secretSighting struct {
	kind string
	sum  [sha256.Size]byte
}

// secrets flags secret-shaped strings on lines that no changed file held before.
func (j *judgement) secrets() {
	const most = 10_000
	old := map[git.ID]bool{}
	for _, c := range j.changes {
		old[c.Old.ID] = true
	}
	var found []Notice
	var sightings []secretSighting
	window := make([]byte, 1<<20)
	for _, c := range j.changes {
		if e := c.New; e.IsFile() && !old[e.ID] && e.Size <= j.rules.MaxFileSize {
			scanSecrets(j.new, e, window, func(s secretSighting, line int) {
				if len(found) < most {
					found = append(found, Notice{Kind: NoticeSecret, Path: c.Path, Line: line, Detail: s.kind})
					sightings = append(sightings, s)
				}
			})
		}
	}
	if found == nil {
		return
	}
	fresh := map[secretSighting]bool{}
	for _, s := range sightings {
		fresh[s] = true
	}
	for _, c := range j.changes {
		if e := c.Old; e.IsFile() {
			scanSecrets(j.old, e, window, func(s secretSighting, _ int) { delete(fresh, s) })
		}
	}
	for i, n := range found {
		if fresh[sightings[i]] && (i == 0 || n != found[i-1]) {
			j.notice(n)
		}
	}
}

// scanSecrets reads a blob through window. Each fill overlaps the last, so that a secret on the edge
// is seen whole; it may then be seen twice.
func scanSecrets(v *gittree.View, e git.Entry, window []byte, see func(s secretSighting, line int)) {
	const overlap = 16 << 10
	newline := []byte{'\n'}
	v.Stream(e, func(r io.Reader) error {
		for kept, base := 0, 0; ; {
			n, err := fillWindow(r, window[kept:])
			last := errors.Is(err, io.EOF)
			if err != nil && !last {
				return err
			}
			data, cut := window[:kept+n], kept+n
			if !last {
				cut -= overlap
				if i := bytes.LastIndexByte(data[cut-overlap:cut], '\n'); i >= 0 {
					cut += i + 1 - overlap
				}
			}
			done := bytes.Count(data[:cut], newline)
			var lines [][]byte
			for _, f := range clean.FindSecrets(data) {
				if !last && f.Line > done && data[cut-1] == '\n' {
					continue // the next fill has this line
				}
				if lines == nil {
					lines = bytes.Split(data, newline)
				}
				text := bytes.TrimSpace(lines[f.Line-1])
				if bytes.Contains(text, []byte("-----BEGIN")) { // all keys open alike
					text = bytes.Join(lines[f.Line-1:min(f.Line+3, len(lines))], nil)
				}
				see(secretSighting{f.Kind, sha256.Sum256(text)}, base+f.Line)
			}
			if last {
				return nil
			}
			base, kept = base+done, copy(window, data[cut:])
		}
	})
}

// fillWindow is io.ReadFull, except that it tells the blob's end from a read that was cut short.
func fillWindow(r io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = r.Read(buf[n:])
		n += more
	}
	return n, err
}
