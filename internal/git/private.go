package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// Private is a run's bare repository. It ignores the user's and the system's
// configuration, and never collects garbage. It is safe for concurrent use.
// One process at a time may fetch into it.
type Private struct {
	git    runner
	dir    string
	limits limits

	fetching   sync.Mutex // for the list of shallow commits
	holding    sync.Mutex // git locks all refs to delete one
	compacting sync.Mutex
	checking   chan struct{} // holds a value for each pack that Receive is checking
	spare      spare
}

// CreatePrivate makes a private repository at dir, with the checkout's object
// format. Repeating it does no harm.
func CreatePrivate(ctx context.Context, dir string, c *Checkout) (*Private, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	p, err := newPrivate(dir, c.git.env)
	if err != nil {
		return nil, err
	}
	err = p.git.write(ctx, nil, "init", "--quiet", "--bare", "--template=", "--initial-branch=none",
		"--object-format="+c.format)
	if err != nil {
		return nil, err
	}
	if err := p.sync("config", "HEAD", "objects", "refs", ".", ".."); err != nil {
		return nil, err
	}
	return p, nil
}

// OpenPrivate opens a private repository again. environ supplies the PATH.
func OpenPrivate(ctx context.Context, dir string, environ []string) (*Private, error) {
	p, err := newPrivate(dir, environ)
	if err != nil {
		return nil, err
	}
	if _, err := p.git.output(ctx, "rev-parse", "--git-dir"); err != nil {
		return nil, fmt.Errorf("open the run's repository %s: %w", dir, err)
	}
	return p, nil
}

func newPrivate(dir string, environ []string) (*Private, error) {
	bin, err := findGit(environ)
	if err != nil {
		return nil, err
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	r := runner{bin: bin, dir: dir, env: isolatedEnv(environ)}
	return &Private{
		git: r.withEnv("GIT_DIR=" + dir), dir: dir, limits: defaultLimits, checking: make(chan struct{}, maxChecking),
	}, nil
}

// Dir returns the repository's absolute path.
func (p *Private) Dir() string { return p.dir }

// sync flushes files and folders of the repository to the disk.
func (p *Private) sync(names ...string) error {
	for _, name := range names {
		f, err := os.Open(filepath.Join(p.dir, name))
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Shallow returns the commits whose parents were left out: the lines of a
// box's .git/shallow.
func (p *Private) Shallow() ([]ID, error) { return readShallow(p.dir) }

// Has reports whether the repository holds an object.
func (p *Private) Has(ctx context.Context, id ID) (bool, error) {
	if err := checkIDs(id); err != nil {
		return false, err
	}
	_, err := p.git.output(ctx, "cat-file", "-e", string(id))
	if exitedWith(err, 1) {
		return false, nil
	}
	return err == nil, err
}

// IsAncestor reports whether commit is, or descends from, ancestor. A commit
// that the repository lacks is an error.
func (p *Private) IsAncestor(ctx context.Context, ancestor, commit ID) (bool, error) {
	return p.git.isAncestor(ctx, ancestor, commit)
}

// Parent returns a commit's first parent, or "" unless p has both.
func (p *Private) Parent(ctx context.Context, commit ID) (ID, error) {
	if has, err := p.Has(ctx, commit); !has {
		return "", err
	}
	log, err := p.Log(ctx, "", commit)
	if err != nil || len(log) < 2 {
		return "", err
	}
	return log[len(log)-2].ID, nil
}

// Tree opens a commit or tree for reading.
func (p *Private) Tree(ctx context.Context, id ID) (*Tree, error) {
	if err := checkIDs(id); err != nil {
		return nil, err
	}
	o, giveBack, err := p.spare.borrow(ctx, p.git)
	if err != nil {
		return nil, err
	}
	return p.git.treeOn(ctx, o, giveBack, id)
}

// Pack streams a self-contained pack of the commit or tree want, less what is
// reachable from have, which is "" or an object that p holds. It leaves out the
// parents of each commit in cut, as if p were shallow there.
func (p *Private) Pack(ctx context.Context, w io.Writer, want, have ID, cut ...ID) error {
	revs, err := revisionsSince(have, want)
	if err := errors.Join(err, checkIDs(cut...)); err != nil {
		return err
	}
	return p.git.pack(ctx, w, lines("--shallow ", cut)+revs)
}

func revisions(want ID, except []ID) (string, error) {
	return string(want) + "\n" + lines("^", except), errors.Join(checkIDs(want), checkIDs(except...))
}

// revisionsSince is what to has and from lacks. If from is "", that is all of it.
func revisionsSince(from, to ID) (string, error) {
	if from == "" {
		return revisions(to, nil)
	}
	return revisions(to, []ID{from})
}

func lines(prefix string, ids []ID) string {
	var b strings.Builder
	for _, id := range ids {
		b.WriteString(prefix + string(id) + "\n")
	}
	return b.String()
}

// pack reuses deltas but searches for no new ones: the pack has only a short
// way to go, and the search is what costs time and memory.
func (r runner) pack(ctx context.Context, w io.Writer, revs string) error {
	return r.stream(ctx, strings.NewReader(revs), w,
		"pack-objects", "--revs", "--stdout", "--quiet", "--window=0", "--delta-base-offset")
}

func refName(prefix, name string) (string, error) {
	if !validRef(name) {
		return "", fmt.Errorf("%q is not a valid name for a ref", name)
	}
	return prefix + name, nil
}
