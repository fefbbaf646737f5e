//go:build linux

package guest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// The store is the guest's own git folder. It holds every object that the
// host sent, outside the worktree's volume, so each box finds it as the base
// left it whatever an earlier agent did.
const (
	store       = link.VarDir + "/store"
	adoptedPath = link.VarDir + "/adopted" // exclude patterns for what setup left
	packPath    = link.VarDir + "/export.pack"
)

const maxGitError = 2 << 10

// repo is a git folder and the tree that it is used on.
type repo struct {
	g                *guest
	gitDir, workTree string
}

func (g *guest) storeRepo() repo { return repo{g, store, link.Workspace} }

func (g *guest) workRepo(dir string) repo {
	top := filepath.Join(link.Workspace, dir)
	return repo{g, top + "/.git", top}
}

func (r repo) stream(stdin io.Reader, stdout io.Writer, args ...string) error {
	s := spec{
		argv: append([]string{"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"}, args...),
		env: r.g.environ("GIT_DIR="+r.gitDir, "GIT_WORK_TREE="+r.workTree, "GIT_CONFIG_NOSYSTEM=1",
			"GIT_CONFIG_GLOBAL=/dev/null", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1", "LC_ALL=C"),
		dir: r.workTree,
	}
	var stderr bytes.Buffer
	status, err := r.g.processes.piped(s, stdin, stdout, &stderr, func(child) {}, killGroup)
	if err == nil && status != 0 {
		text := bytes.TrimSpace(stderr.Bytes())
		err = fmt.Errorf("git %s: exit %d: %s", args[0], status, text[max(0, len(text)-maxGitError):])
	}
	return err
}

func (r repo) git(args ...string) (string, error) {
	var out strings.Builder
	err := r.stream(strings.NewReader(""), &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// list is git for a command that ends each of its records with a zero byte.
func (r repo) list(args ...string) ([]string, error) {
	var out strings.Builder
	err := r.stream(strings.NewReader(""), &out, args...)
	return strings.FieldsFunc(out.String(), func(c rune) bool { return c == 0 }), err
}

// config compares files by size and whole seconds alone: copying a base
// changes everything else about them.
func config(format string) string {
	text := "[core]\n\tfilemode = true\n\tcheckStat = minimal\n\ttrustctime = false\n" +
		"\tlooseCompression = 1\n\tbigFileThreshold = 32m\n"
	if format == "sha256" {
		text += "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	return text + "[user]\n\tname = ralph-box\n\temail = ralph-box@localhost\n" +
		"[gc]\n\tauto = 0\n[commit]\n\tgpgsign = false\n"
}

type gitFile struct{ name, text string }

// lay makes the folders of a repository and writes files in it.
func (r repo) lay(files ...gitFile) error {
	for _, dir := range []string{"objects/pack", "refs/heads"} {
		if err := os.MkdirAll(filepath.Join(r.gitDir, dir), 0o755); err != nil {
			return err
		}
	}
	for _, f := range files {
		file, err := r.g.create(link.FileHeader{Path: filepath.Join(r.gitDir, f.name), Remove: f.text == ""})
		if err == nil && file != nil {
			_, err = file.WriteString(f.text)
			file.Close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyIndex keeps the index's time, rounded down: git rereads a file that is
// not older than the index, which is what catches an edit in the same second.
func copyIndex(from, to repo) error {
	src := from.gitDir + "/index"
	dst := to.gitDir + "/index"
	info, err := os.Stat(src)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(src)
	if err != nil {
		return err
	}
	if err := to.lay(gitFile{"index", string(data)}); err != nil {
		return err
	}
	at := info.ModTime().Truncate(time.Second)
	return os.Chtimes(dst, at, at)
}
