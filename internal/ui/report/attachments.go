package report

import (
	"context"
	"encoding/base64"
	"errors"
	"html/template"
	"io"
	"net/http"
	"os"
	"path"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
)

// What the page takes, in bytes.
const (
	maxOutput   = 16 << 10
	maxDiff     = 200 << 10
	maxDiffs    = 4 << 20
	maxPicture  = 5 << 20
	maxPictures = 20 << 20
)

// attachments reads what the page shows from outside the journal.
type attachments struct {
	run                   record.Run
	scrub                 scrubber
	repo                  *git.Private
	repoErr               error
	diffRoom, pictureRoom int
}

type diffView struct {
	Title, Note string
	Parts       []diffPart
}

// diffPart is neighbouring lines of one kind.
type diffPart struct{ Class, Text string }

// capped is a writer that keeps the first room bytes, and then fails so that git ends.
type capped struct {
	data []byte
	room int
	full bool
}

func (c *capped) Write(p []byte) (int, error) {
	n := min(len(p), c.room-len(c.data))
	c.data = append(c.data, p[:n]...)
	if n < len(p) {
		c.full = true
		return n, io.ErrShortWrite
	}
	return n, nil
}

func (a *attachments) unverified(ctx context.Context, s record.State) (views []diffView) {
	if a.repoErr != nil {
		return nil // the section "Work that is not on the branch" still names it
	}
	changes, err := Unverified(ctx, a.repo, s)
	if err != nil {
		return []diffView{a.unreadable("unverified work", err)}
	}
	for _, c := range changes {
		views = append(views, a.diff(ctx, c))
	}
	return views
}

func (a *attachments) unreadable(title string, err error) diffView {
	return diffView{Title: title, Note: "It cannot be read: " + a.scrub.host(err.Error())}
}

func (a *attachments) diff(ctx context.Context, c Change) diffView {
	view := diffView{Title: a.scrub.line(c.Title, 200)}
	room := min(maxDiff, a.diffRoom)
	out := capped{room: room, full: room <= 0}
	err := a.repoErr
	if err == nil && !out.full {
		err = a.repo.Diff(ctx, &out, c.From, c.To)
	}
	a.diffRoom -= len(out.data)
	patch := a.scrub.text(string(out.data))
	if out.full {
		view.Note = "Cut short here; ralph-box diff shows all of it."
		patch = patch[:strings.LastIndexByte(patch, '\n')+1]
	} else if err != nil {
		return a.unreadable(view.Title, err)
	}
	view.Parts = splitDiff(patch)
	return view
}

// splitDiff cuts a patch wherever its kind of line changes.
func splitDiff(patch string) (parts []diffPart) {
	var class string
	var start, end int
	for line := range strings.Lines(patch) {
		if next := diffClass(line, class); next != class {
			parts = append(parts, diffPart{class, patch[start:end]})
			class = next
			start = end
		}
		end += len(line)
	}
	return append(parts, diffPart{class, patch[start:]})
}

func diffClass(line, previous string) string {
	switch {
	case strings.HasPrefix(line, "@@"):
		return "hunk"
	case strings.HasPrefix(line, "diff --git ") || previous == "file":
		return "file"
	case line[0] == '+':
		return "add"
	case line[0] == '-':
		return "del"
	}
	return "same"
}

type picture struct {
	Name, Note string
	Data       template.URL
}

func (a *attachments) pictures(names []string) (list []picture) {
	for _, name := range names {
		p := picture{Name: a.scrub.line(path.Base(name), 200)}
		if data, err := a.picture(name); err != nil {
			p.Note = "not shown: " + a.scrub.host(err.Error())
		} else {
			p.Data = data
		}
		list = append(list, p)
	}
	return list
}

func (a *attachments) picture(name string) (template.URL, error) {
	f, err := os.OpenInRoot(a.run.Dir, name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	room := min(maxPicture, a.pictureRoom)
	data, err := io.ReadAll(io.LimitReader(f, int64(room)+1))
	kind := http.DetectContentType(data)
	switch {
	case err != nil:
		return "", err
	case len(data) > room:
		return "", errors.New("it is too large for the page")
	case kind != "image/png" && kind != "image/jpeg":
		return "", errors.New("it is neither a PNG nor a JPEG")
	}
	a.pictureRoom -= len(data)
	return template.URL("data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(data)), nil
}
