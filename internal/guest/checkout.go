//go:build linux

package guest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

func (g *guest) layStore(format string, more ...gitFile) error {
	own := []gitFile{{"HEAD", "ref: refs/heads/none\n"}, {"config", config(format)}}
	return g.storeRepo().lay(append(more, own...)...)
}

func (g *guest) importPack(format string, pack io.Reader) error {
	if err := g.layStore(format); err != nil {
		return err
	}
	return g.storeRepo().stream(pack, io.Discard, "index-pack", "--stdin")
}

// checkout keeps nothing of the old git folder but its index, which saves
// reading every file again.
func (g *guest) checkout(c *link.Checkout) error {
	work := g.workRepo(c.Dir)
	if err := emptyBut(work.gitDir, "index"); err != nil {
		return err
	}
	exclude, err := excludes(c.Exclude)
	if err != nil {
		return err
	}
	err = work.lay(
		gitFile{"HEAD", "ref: refs/heads/" + c.Branch + "\n"},
		gitFile{"refs/heads/" + c.Branch, c.Commit + "\n"},
		gitFile{"config", config(c.Format)},
		gitFile{"objects/info/alternates", store + "/objects\n"},
		gitFile{"shallow", lines(c.Shallow)},
		gitFile{"info/exclude", exclude},
	)
	if err != nil {
		return err
	}
	if c.Spare {
		if err := work.nothingInTheWay(c.From, c.Commit); err != nil {
			return err
		}
	}
	switch c.From {
	case c.Commit:
	case "":
		err = work.restore()
	default:
		_, err = work.git("read-tree", "--reset", "-u", c.From, c.Commit)
	}
	if err != nil || !c.Track {
		return err
	}
	g.tracked.Store(&tracked{c, time.Now()})
	return copyIndex(work, g.storeRepo())
}

// nothingInTheWay fails if a file that one commit adds to another would replace
// something on disk. Git itself replaces ignored files without a word.
func (r repo) nothingInTheWay(from, to string) error {
	added, err := r.git("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", from, to)
	for name := range strings.FieldsFuncSeq(added, func(c rune) bool { return c == 0 }) {
		for path := name; path != "."; path = filepath.Dir(path) {
			info, err := os.Lstat(filepath.Join(r.workTree, path))
			if err == nil && (path == name || !info.IsDir()) {
				return errors.New(path + " is in the way")
			}
		}
	}
	return err
}

// restore makes the tree equal to HEAD, ignored files aside.
func (r repo) restore() error {
	if _, err := r.git("read-tree", "--reset", "-u", "HEAD"); err != nil {
		return err
	}
	if _, err := r.git("clean", "-ffdq"); err != nil {
		return err
	}
	inv, err := readInventory()
	if err != nil {
		return err
	}
	for _, dir := range inv.Empty {
		_ = os.MkdirAll(inWorkspace(dir), 0o755) // a commit may have put a file there
	}
	return nil
}

func emptyBut(dir, keep string) error {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return removeAll(dir)
	}
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if e.Name() != keep {
			err = errors.Join(err, removeAll(filepath.Join(dir, e.Name())))
		}
	}
	return err
}

func (g *guest) settle(s *link.Settle) error {
	if len(s.Freeze) > 0 {
		return g.freeze(s.Freeze)
	}
	inv, err := readInventory()
	if err != nil {
		return err
	}
	work := g.workRepo("")
	switch {
	case s.Seal:
		err = g.seal(inv, s.Large)
		g.sealed = time.Now().Add(-clockLag)
	case s.Adopt:
		err = adopt(work, inv)
	default:
		g.loosen(inv)
	}
	if err := errors.Join(err, inv.save()); err != nil || s.Seal {
		return err
	}
	return work.restore()
}

// freeze marks each path in the index of the repository or submodule that tracks it.
func (g *guest) freeze(paths []string) (err error) {
	byRepo := map[string][]string{}
	for _, name := range paths {
		dir := filepath.Dir(name)
		for ; dir != "."; dir = filepath.Dir(dir) {
			if _, err := os.Lstat(g.workRepo(dir).gitDir); err == nil {
				break
			}
		}
		byRepo[dir] = append(byRepo[dir], strings.TrimPrefix(name, dir+"/"))
	}
	for dir, names := range byRepo {
		err = errors.Join(err, g.workRepo(dir).skipWorktree(names))
	}
	return err
}

func adopt(work repo, inv *inventory) error {
	paths, err := inv.adopt(work)
	if err != nil || len(paths) == 0 {
		return err
	}
	exclude, err := excludes(paths)
	if err != nil {
		return err
	}
	if err := os.WriteFile(adoptedPath, []byte(exclude), 0o644); err != nil {
		return err
	}
	return work.lay(gitFile{"info/exclude", exclude})
}

var patternEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

// excludes returns the patterns for what setup left and for exactly these paths.
func excludes(paths []string) (string, error) {
	text, err := os.ReadFile(adoptedPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, p := range paths {
		text = append(text, "/"+patternEscaper.Replace(p)+"\n"...)
	}
	return string(text), nil
}

func lines(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return strings.Join(list, "\n") + "\n"
}
