// Package gittest makes real git repositories for tests. They ignore the
// machine's git configuration and are removed when the test ends.
package gittest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Repo is a repository in a temporary folder. Its methods end the test when
// they fail.
type Repo struct {
	Dir string   // the work tree, with symlinks resolved
	Env []string // a complete environment for git, with a HOME of its own
	t   testing.TB
}

// New makes a repository on the branch main, with an identity and no commit.
// The arguments go to git init.
func New(t testing.TB, initArgs ...string) *Repo {
	t.Helper()
	r := empty(t)
	r.Git(append([]string{"init", "--quiet", "--template=", "--initial-branch=main"}, initArgs...)...)
	r.identify()
	return r
}

// Clone clones r over the file protocol. The arguments go to git clone.
func (r *Repo) Clone(args ...string) *Repo {
	r.t.Helper()
	c := empty(r.t)
	c.Git(append(append([]string{"clone", "--quiet", "--template="}, args...), "file://"+r.Dir, ".")...)
	c.identify()
	return c
}

// At returns a Repo that works in another folder, such as a linked worktree.
func (r *Repo) At(dir string) *Repo { return &Repo{Dir: dir, Env: r.Env, t: r.t} }

func empty(t testing.TB) *Repo {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C"}
	return &Repo{Dir: dir, Env: env, t: t}
}

func (r *Repo) identify() {
	r.t.Helper()
	r.Git("config", "user.name", "Test")
	r.Git("config", "user.email", "test@example.com")
}

// Git runs git and returns its output without the final newline.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return strings.TrimSuffix(r.Pipe("", args...), "\n")
}

// Pipe runs git with the given input and returns its exact output.
func (r *Repo) Pipe(input string, args ...string) string {
	r.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir = r.Dir
	cmd.Env = r.Env
	cmd.Stdin = strings.NewReader(input)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %q: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

// Path returns the absolute path of a file in the work tree.
func (r *Repo) Path(name string) string { return filepath.Join(r.Dir, name) }

// Write writes a file and any missing folders. A file that begins "#!" is
// made executable.
func (r *Repo) Write(name, content string) {
	r.t.Helper()
	perm := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		perm = 0o755
	}
	if err := os.MkdirAll(filepath.Dir(r.Path(name)), 0o755); err != nil {
		r.t.Fatal(err)
	}
	if err := os.WriteFile(r.Path(name), []byte(content), perm); err != nil {
		r.t.Fatal(err)
	}
}

// Symlink makes name a symbolic link to target.
func (r *Repo) Symlink(name, target string) {
	r.t.Helper()
	if err := os.Symlink(target, r.Path(name)); err != nil {
		r.t.Fatal(err)
	}
}

// Read returns the content of a file in the work tree.
func (r *Repo) Read(name string) string {
	r.t.Helper()
	data, err := os.ReadFile(r.Path(name))
	if err != nil {
		r.t.Fatal(err)
	}
	return string(data)
}

// Commit writes the files, commits the whole work tree and returns the
// commit's id.
func (r *Repo) Commit(message string, files map[string]string) string {
	r.t.Helper()
	for name, content := range files {
		r.Write(name, content)
	}
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}
