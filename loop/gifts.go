package loop

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	boxDir       = "/tmp/ralph-box" // ralph-box's own files in a box
	maxGiftFiles = 10_000
)

// gifts are what the operator passes in from the host. None of it reaches the
// prepare box, so none of it stays in a base.
type gifts struct {
	env     []string
	secrets []string // the values in env and files that look secret
	files   []sandbox.File
	hidden  []sandbox.File // tests, for a check box of their own
	paths   []string       // the repository paths of files
	private []string       // those, and the hidden tests' folder
}

// holds reports whether a repository path is, or is under, something passed in.
func (g gifts) holds(name string) bool {
	return slices.ContainsFunc(g.private, func(top string) bool { return under(name, top) })
}

func under(name, top string) bool { return name == top || strings.HasPrefix(name, top+"/") }

func (r *run) gatherGifts(head *git.Tree) error {
	g := &r.gifts
	for _, v := range r.cfg.Box.Env {
		g.env = append(g.env, v.Name+"="+v.Value)
		g.secrets = append(g.secrets, secretsOf(v.Name, v.Value)...)
	}
	// The paths are saved absolute, for a resume from anywhere.
	r.cfg.Box.CopyIn = slices.Clone(r.cfg.Box.CopyIn)
	logins := agents.FindLogins(r.env.Get("HOME"), r.env.Get)
	for i, name := range r.cfg.Box.CopyIn {
		from := r.typed(name)
		r.cfg.Box.CopyIn[i] = from
		to, inside := r.inRepository(from)
		if inside {
			if _, err := head.Stat(to); err == nil || to == "." || under(to, ".git") {
				return hint.Errorf("name only files and folders that git does not track", "--copy-in %s is part of the repository", name)
			}
			if err := r.checkOwnLinks(head, "--copy-in", to); err != nil {
				return err
			}
			g.paths, g.private = append(g.paths, to), append(g.private, to)
		} else if rel, err := filepath.Rel(r.env.Get("HOME"), from); err == nil && filepath.IsLocal(rel) {
			to = "~/" + filepath.ToSlash(rel)
		} else {
			to = path.Join(boxDir, "in", filepath.Base(from))
		}
		files, leftOut, err := hostFiles(from, to, logins.Hold)
		if err != nil {
			return hint.Errorf("name a readable file or folder", "--copy-in %s: %w", name, err)
		}
		if len(leftOut) > 0 {
			r.table.warn("passed in", "", "an agent's logins and transcripts are left out: %s", strings.Join(leftOut, ", "))
		}
		g.files = append(g.files, files...)
	}
	for _, f := range g.files {
		g.secrets = append(g.secrets, secretsIn(beginning(f))...)
	}
	if g.secrets = slices.Compact(slices.Sorted(slices.Values(g.secrets))); len(g.secrets) > maxGiftSecrets {
		return hint.Errorf("pass in only what the run needs", "--copy-in holds more than %d values that look secret, too many to keep out of the logs", maxGiftSecrets)
	}
	if r.cfg.Guard.HiddenTests == "" {
		return nil
	}
	return r.gatherHidden(head)
}

func (r *run) gatherHidden(head *git.Tree) (err error) {
	dir := r.typed(r.cfg.Guard.HiddenTests)
	r.cfg.Guard.HiddenTests = dir
	if rel, inside := r.inRepository(dir); inside {
		if _, err := head.Stat(rel); err == nil || rel == "." {
			return hint.Errorf("keep them outside the repository", "the hidden tests in %s are committed, so the agent can read them", rel)
		}
		if err := r.checkOwnLinks(head, "--hidden-tests", rel); err != nil {
			return err
		}
		r.gifts.private = append(r.gifts.private, rel)
	}
	if info, statErr := os.Stat(dir); statErr != nil || !info.IsDir() {
		err = errors.New("it is not a folder")
	} else if r.gifts.hidden, _, err = hostFiles(dir, sandbox.Workspace, nil); err == nil && len(r.gifts.hidden) == 0 {
		err = errors.New("it holds no file")
	}
	if err != nil {
		return hint.Errorf("name a folder whose files are laid out as in the repository", "--hidden-tests %s: %w", dir, err)
	}
	return nil
}

// checkOwnLinks refuses a repository path that a committed link, which may be a
// stranger's, leads elsewhere. A link that git does not track is the operator's.
func (r *run) checkOwnLinks(head *git.Tree, flag, name string) error {
	if real, err := r.checkout.Resolve(name); err == nil && real == name {
		return nil
	}
	dir := "."
	for part := range strings.SplitSeq(name, "/") {
		entries, err := head.List(dir)
		if err != nil {
			return err
		}
		// Without regard to case, like some file systems.
		entries = slices.DeleteFunc(slices.Clone(entries), func(e git.Entry) bool { return !strings.EqualFold(e.Name, part) })
		if len(entries) == 0 {
			return nil
		}
		if dir = path.Join(dir, entries[0].Name); len(entries) > 1 || entries[0].Mode != git.ModeDir {
			return hint.Errorf("if you mean what it leads to, give that path", "%s %s goes through a link that the repository chose, at %s", flag, name, dir)
		}
	}
	return nil
}

// hostFiles lists the regular files at or under from, to be put at or under to.
// It follows no symlink below from, and leaves out what private, if set, is true of.
func hostFiles(from, to string, private func(string) bool) (files []sandbox.File, leftOut []string, err error) {
	if from, err = filepath.EvalSymlinks(from); err != nil {
		return nil, nil, err
	}
	err = filepath.WalkDir(from, func(name string, d fs.DirEntry, err error) error {
		target := path.Join(to, filepath.ToSlash(strings.TrimPrefix(name, from)))
		if err == nil && private != nil && private(name) {
			if leftOut = append(leftOut, target); d.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		if len(files) == maxGiftFiles {
			return fmt.Errorf("it holds more than %d files", maxGiftFiles)
		}
		files = append(files, sandbox.File{
			Path:       target,
			Open:       func() (io.ReadCloser, error) { return os.Open(name) },
			Executable: info.Mode()&0o100 != 0,
		})
		return nil
	})
	return files, leftOut, err
}

// beginning is the first megabyte of a host file, or as much of it as can be read.
func beginning(f sandbox.File) []byte {
	content, err := f.Open()
	if err != nil {
		return nil
	}
	defer content.Close()
	data, _ := io.ReadAll(io.LimitReader(content, 1<<20))
	return data
}

func (g gifts) any() bool { return len(g.env)+len(g.files) > 0 }
