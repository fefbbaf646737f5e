package report

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"os"
	"path"
	"strings"
	"time"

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

// capped keeps the first bytes, and then fails so that git ends.
type capped struct {
	data []byte
	room int
	full bool
}

func (c *capped) Write(p []byte) (int, error) {
	n := min(len(p), c.room-len(c.data))
	if c.data = append(c.data, p[:n]...); n < len(p) {
		c.full = true
		return n, io.ErrShortWrite
	}
	return n, nil
}

func (a *attachments) unverified(ctx context.Context, s record.State) (views []diffView) {
	if a.repoErr != nil {
		return nil // the account lists it all the same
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
	out, err := capped{room: min(maxDiff, a.diffRoom)}, a.repoErr
	if out.full = out.room <= 0; err == nil && !out.full {
		err = a.repo.Diff(ctx, &out, c.From, c.To)
	}
	a.diffRoom -= len(out.data)
	patch := a.scrub.text(string(out.data))
	if out.full {
		view.Note, patch = "Cut short here; ralph-box diff shows all of it.", patch[:strings.LastIndexByte(patch, '\n')+1]
	} else if err != nil {
		return a.unreadable(view.Title, err)
	}
	class, start, end := "", 0, 0
	for line := range strings.Lines(patch) {
		if next := diffClass(line, class); next != class {
			view.Parts, class, start = append(view.Parts, diffPart{class, patch[start:end]}), next, end
		}
		end += len(line)
	}
	view.Parts = append(view.Parts, diffPart{class, patch[start:]})
	return view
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

// maxRequests is how many requests of each decision the page lists.
const maxRequests = 1000

type egressView struct {
	Allowed, Refused int
	Requests         []request
	Note             string
}

// request is a line of egress.jsonl.
type request struct {
	Time                                              time.Time
	Pass, Status                                      int
	Role, Method, Host, Path, Decision, Reason, Model string
	Cost                                              float64 `json:"cost_usd"`
}

func readEgress(run record.Run, scrub scrubber) (view egressView) {
	f, err := os.Open(run.Path(record.EgressFile))
	if err != nil {
		return egressView{Note: "It cannot be read: " + scrub.host(err.Error())}
	}
	defer f.Close()
	lines, damaged := bufio.NewScanner(f), 0
	for lines.Scan() {
		var r request
		if json.Unmarshal(lines.Bytes(), &r) != nil {
			damaged++
			continue
		}
		count := &view.Refused
		if r.Decision == "allowed" {
			count = &view.Allowed
		}
		if *count++; *count <= maxRequests {
			for _, field := range []*string{&r.Role, &r.Method, &r.Host, &r.Path, &r.Decision, &r.Reason, &r.Model} {
				*field = scrub.line(*field, 200)
			}
			view.Requests = append(view.Requests, r)
		}
	}
	if left := view.Allowed + view.Refused - len(view.Requests) + damaged; left > 0 || lines.Err() != nil {
		view.Note = fmt.Sprintf("At least %d more lines are only in the run's %s.", left, record.EgressFile)
	}
	return view
}
