package clean

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

const minSecret = 6

// Spellings returns the forms in which the secrets would appear once controls
// are stripped, longest first.
func Spellings(secrets []string) [][]byte {
	var list [][]byte
	for _, s := range secrets {
		s = strings.TrimSpace(s)
		if len(s) < minSecret {
			continue
		}
		quoted, _ := json.Marshal(s) // a string always marshals
		forms := []string{
			s, string(quoted[1 : len(quoted)-1]), url.QueryEscape(s), base64.RawStdEncoding.EncodeToString([]byte(s)),
		}
		for _, form := range forms {
			for line := range bytes.Lines(new(controls).strip(nil, []byte(form), true)) {
				line = bytes.TrimSpace(line)
				if len(line) >= minSecret {
					list = append(list, line)
				}
			}
		}
	}
	return longestFirst(list)
}

func longestFirst(list [][]byte) [][]byte {
	slices.SortFunc(list, func(a, b []byte) int {
		if len(a) != len(b) {
			return len(b) - len(a)
		}
		return bytes.Compare(a, b)
	})
	return slices.CompactFunc(list, bytes.Equal)
}

// redactor replaces secrets in a stream. Secrets that overlap become one mark,
// so that no part of either shows.
type redactor struct {
	list    [][]byte
	held    []byte // may be the start of a secret
	covered int    // how much of held the last mark stands for
	next    []int  // where each secret next occurs in the current buffer
}

func (r *redactor) hide(out, p []byte, last bool) []byte {
	if len(r.list) == 0 {
		return append(out, p...)
	}
	buf := append(r.held, p...) //nolint:gocritic // stored back in held below
	end := len(buf)
	if !last {
		end = r.undecided(buf)
	}
	r.next = r.next[:0]
	for _, s := range r.list {
		r.next = append(r.next, find(buf, s, 0))
	}
	done := r.covered
	for {
		at := slices.Min(r.next)
		if at >= end {
			break
		}
		if at >= done {
			out = append(append(out, buf[done:at]...), Redacted...)
		}
		i := slices.Index(r.next, at)
		done = max(done, at+len(r.list[i]))
		r.next[i] = find(buf, r.list[i], at+1)
	}
	if done < end {
		out = append(out, buf[done:end]...)
	}
	r.covered = max(done-end, 0)
	r.held = buf[:copy(buf, buf[end:])]
	return out
}

// undecided returns where the longest tail of buf that more input could turn
// into a secret begins.
func (r *redactor) undecided(buf []byte) int {
	for i := max(len(buf)-len(r.list[0])+1, 0); i < len(buf); i++ {
		for _, s := range r.list {
			if s[0] == buf[i] && len(s) > len(buf)-i && bytes.HasPrefix(s, buf[i:]) {
				return i
			}
		}
	}
	return len(buf)
}

// find returns the index of s in buf at or after from, or len(buf).
func find(buf, s []byte, from int) int {
	if i := bytes.Index(buf[from:], s); i >= 0 {
		return from + i
	}
	return len(buf)
}
