package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

const maxSubmoduleDepth = 10

// Extras is what a box needs beyond a commit. Paths start at the checkout's root.
type Extras struct {
	Submodules []Submodule // each before those nested in it
	LFS        []LFSFile   // those of submodules too
	MissingLFS []LFSFile   // pointers whose content the host lacks
}

// Submodule is a submodule at its pinned commit.
type Submodule struct {
	Path   string
	Commit ID

	git runner
}

// Pack streams a pack of the pinned commit without its history. The receiver
// must list the commit in its shallow file.
func (s Submodule) Pack(ctx context.Context, w io.Writer) error {
	if err := checkIDs(s.Commit); err != nil {
		return err
	}
	return s.git.pack(ctx, w, lines("--shallow ", []ID{s.Commit})+string(s.Commit)+"\n")
}

// Extras lists a commit's submodules and Git LFS files. A submodule that is
// not initialised at its pinned commit is an error. No URL or name in
// .gitmodules is used, and no repository outside the checkout is read.
func (c *Checkout) Extras(ctx context.Context, commit ID) (Extras, error) {
	var x Extras
	if err := c.collect(ctx, &x, module{git: c.git, gitDir: c.commonDir, commit: commit}); err != nil {
		return Extras{}, err
	}
	return x, nil
}

// module is the checkout's repository or a submodule's, at one commit.
type module struct {
	git    runner
	gitDir string
	commit ID
	path   string
	depth  int
}

// files visits every file and gitlink, with its size. Without withSizes it visits only what can
// describe a submodule or Git LFS. Entry.Name is the whole path.
func (m module) files(ctx context.Context, withSizes bool, visit func(e Entry, size int64)) error {
	if err := checkIDs(m.commit); err != nil {
		return err
	}
	args := []string{"ls-tree", "-r", "-z", "--full-tree"}
	if withSizes {
		args = append(args, "--long")
	}
	args = append(args, string(m.commit))
	list := func(w io.Writer) error { return m.git.stream(ctx, nil, w, args...) }
	return pipe(list, func(r io.Reader) error {
		in := bufio.NewReaderSize(r, 64<<10)
		for {
			record, err := in.ReadString(0)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			head, name, _ := strings.Cut(record[:len(record)-1], "\t")
			isGitlink := strings.HasPrefix(head, "160000")
			isSettings := strings.HasSuffix(name, ".gitattributes") || name == ".gitmodules"
			if !withSizes && !isGitlink && !isSettings {
				continue
			}
			f := strings.Fields(head)
			if len(f) < 3 {
				return fmt.Errorf("git ls-tree printed %.80q", record)
			}
			size, _ := strconv.ParseInt(f[len(f)-1], 10, 64)
			visit(entryOf(name, f[0], f[2]), size)
		}
	})
}

func (c *Checkout) collect(ctx context.Context, x *Extras, m module) error {
	var links, attributes []Entry
	var gitmodules ID
	err := m.files(ctx, false, func(e Entry, _ int64) {
		switch {
		case e.Mode == ModeSubmodule:
			links = append(links, e)
		case e.IsFile() && e.Name == ".gitmodules":
			gitmodules = e.ID
		case e.IsFile() && path.Base(e.Name) == ".gitattributes":
			attributes = append(attributes, e)
		}
	})
	if err != nil {
		return err
	}
	if err := m.collectLFS(ctx, x, attributes); err != nil {
		return err
	}
	if len(links) == 0 || gitmodules == "" {
		return nil
	}
	out, err := m.git.optional(ctx, "config", "-z", "--no-includes", "--blob", string(gitmodules),
		"--get-regexp", `^submodule\..*\.path$`)
	if err != nil {
		return err
	}
	declared := map[string]bool{}
	for _, record := range fields(out, "\x00") {
		_, name, _ := strings.Cut(record, "\n")
		declared[name] = true
	}
	// An undeclared gitlink is an empty folder in any clone.
	for _, link := range slices.DeleteFunc(links, func(e Entry) bool { return !declared[e.Name] }) {
		sub, err := c.submodule(ctx, m, link)
		if err != nil {
			return err
		}
		x.Submodules = append(x.Submodules, Submodule{Path: sub.path, Commit: sub.commit, git: sub.git})
		if err := c.collect(ctx, x, sub); err != nil {
			return err
		}
	}
	return nil
}

// submodule finds a gitlink's repository through the work tree.
func (c *Checkout) submodule(ctx context.Context, parent module, link Entry) (module, error) {
	const fix = "run: git submodule update --init --recursive"
	m := module{commit: link.ID, path: strings.TrimPrefix(parent.path+"/"+link.Name, "/"), depth: parent.depth + 1}
	if m.depth > maxSubmoduleDepth {
		return m, fmt.Errorf("submodule %q is nested more than %d deep", m.path, maxSubmoduleDepth)
	}
	resolved, err := c.Resolve(m.path)
	if err != nil {
		return m, err
	}
	if resolved != m.path {
		return m, hint.Errorf(fix, "submodule %q is behind a symlink", m.path)
	}
	dir := filepath.Join(c.root, m.path)
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
		return m, hint.Errorf(fix, "submodule %q is not initialised", m.path)
	}
	m.git = c.git.withEnv("GIT_DIR=" + filepath.Join(dir, ".git"))
	m.git.dir = dir
	gitDir, err := m.git.output(ctx, "rev-parse", "--git-common-dir")
	if err == nil {
		m.gitDir, err = m.git.absolute(gitDir)
	}
	if err != nil {
		return m, hint.Errorf(fix, "submodule %q cannot be read: %w", m.path, err)
	}
	inside := strings.HasPrefix(m.gitDir, c.commonDir+"/") || strings.HasPrefix(m.gitDir, c.root+"/")
	if !inside || m.gitDir == c.commonDir {
		return m, hint.Errorf("remove its folder, then "+fix, "submodule %q %w", m.path, ErrOutside)
	}
	if _, err := m.git.output(ctx, "cat-file", "-e", string(m.commit)+"^{commit}"); err != nil {
		return m, hint.Errorf(fix, "submodule %q lacks its pinned commit %s: %w", m.path, m.commit.Short(), err)
	}
	return m, nil
}
