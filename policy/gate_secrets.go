package policy

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/text/window"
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
	unjudged := 0
	buf := make([]byte, 1<<20)
	for _, c := range j.changes {
		if c.New.IsFile() && !old[c.New.ID] && c.New.Size <= j.rules.MaxFileSize {
			scanSecrets(j.new, c.New, buf, func(s secretSighting, line int) {
				if len(found) == most {
					unjudged++
					return
				}
				found = append(found, Notice{Kind: NoticeSecret, Path: c.Path, Line: line, Detail: s.kind})
				sightings = append(sightings, s)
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
		if c.Old.IsFile() {
			scanSecrets(j.old, c.Old, buf, func(s secretSighting, _ int) { delete(fresh, s) })
		}
	}
	for i, n := range found {
		if fresh[sightings[i]] && (i == 0 || n != found[i-1]) {
			j.notice(n)
		}
	}
	if unjudged > 0 {
		detail := fmt.Sprintf("%d more secret-shaped strings, which may be new or old", unjudged)
		j.verdict.Flags = append(j.verdict.Flags, Notice{Kind: NoticeSecret, Detail: detail})
	}
}

var newline = []byte{'\n'}

// scanSecrets reads a blob through buf. Each fill overlaps the last, so that a secret on the edge
// is seen whole; it may then be seen twice.
func scanSecrets(v *gittree.View, e git.Entry, buf []byte, see func(s secretSighting, line int)) {
	linesBefore := 0
	visit := func(data []byte, last bool) (overlap int) {
		cut := len(data)
		if !last {
			cut = overlapStart(data)
		}
		linesDone := bytes.Count(data[:cut], newline)
		var lines [][]byte
		for _, f := range clean.FindSecrets(data) {
			if !last && f.Line > linesDone && data[cut-1] == '\n' {
				continue // the next fill has this line
			}
			if lines == nil {
				lines = bytes.Split(data, newline)
			}
			text := bytes.TrimSpace(lines[f.Line-1])
			if bytes.Contains(text, []byte("-----BEGIN")) { // every key has this line, so its body tells it apart
				text = bytes.Join(lines[f.Line-1:min(f.Line+3, len(lines))], nil)
			}
			see(secretSighting{f.Kind, sha256.Sum256(text)}, linesBefore+f.Line)
		}
		linesBefore += linesDone
		return len(data) - cut
	}
	v.Stream(e, func(r io.Reader) error { return window.Scan(r, buf, visit) })
}

// overlapStart is where the next fill begins: some way before the end, at the start of a line if one is near.
func overlapStart(data []byte) int {
	const overlap = 16 << 10
	cut := len(data) - overlap
	from := cut - overlap
	if i := bytes.LastIndexByte(data[from:cut], '\n'); i >= 0 {
		return from + i + 1
	}
	return cut
}
