//go:build linux

package guest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

const (
	inventoryPath = link.VarDir + "/inventory"
	maxStrays     = 20
)

// inventory lists what a base's workspace holds that no commit can change, so
// that an edit to it is noticed. Its paths start at the workspace.
type inventory struct {
	Files map[string]inventoryFile
	Repos []string          // submodules, and repositories that setup made
	Heads map[string]string // the commit of each of Repos, unless the check moves it
	Empty []string          // folders that setup made, which git would clean away

	WithGit []string // tracked folders in which setup left a .git
}

// inventoryFile is a file as the base has it.
type inventoryFile struct {
	Place link.Place
	Loose bool `json:",omitempty"` // the check rewrites it, so a change is nobody's work
	Stamp stamp
	Sum   string
}

// stamp is what survives the copying of a base. It is zero for a missing file.
type stamp struct {
	Mode           fs.FileMode
	Size, Modified int64
}

func inWorkspace(name string) string { return filepath.Join(link.Workspace, name) }

func stampOf(name string) (s stamp, touched time.Time) {
	info, err := os.Lstat(inWorkspace(name))
	if err != nil {
		return s, touched
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		touched = time.Unix(stat.Ctim.Unix())
	}
	return stamp{info.Mode() & (fs.ModeType | 0o100), info.Size(), info.ModTime().Unix()}, touched
}

// sumOf is the same for all that cannot be read.
func sumOf(name string, mode fs.FileMode) string {
	if !mode.IsRegular() {
		target, _ := os.Readlink(inWorkspace(name))
		return target
	}
	f, err := os.Open(inWorkspace(name))
	if err != nil {
		return ""
	}
	defer f.Close()
	sum := sha256.New()
	_, _ = io.Copy(sum, f) // a short read gives another sum, which counts as an edit
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// now returns the file as it is. One that was not touched since a moment is not read.
func (f inventoryFile) now(name string, since time.Time) inventoryFile {
	stamp, touched := stampOf(name)
	if stamp != f.Stamp || touched.After(since) {
		f.Stamp = stamp
		f.Sum = sumOf(name, stamp.Mode)
	}
	return f
}

func (f inventoryFile) differs(other inventoryFile) bool {
	return f.Sum != other.Sum || f.Stamp.Mode != other.Stamp.Mode
}

func readInventory() (*inventory, error) {
	inv := &inventory{Files: map[string]inventoryFile{}}
	data, err := os.ReadFile(inventoryPath)
	if errors.Is(err, fs.ErrNotExist) {
		return inv, nil
	} else if err != nil {
		return nil, err
	}
	return inv, json.Unmarshal(data, inv)
}

func (inv *inventory) save() error {
	data, err := json.Marshal(inv)
	if err != nil {
		return err
	}
	return os.WriteFile(inventoryPath, data, 0o644)
}

func (inv *inventory) add(name string, place link.Place, loose bool) {
	if _, known := inv.Files[name]; !known {
		inv.Files[name] = inventoryFile{Place: place, Loose: loose}
	}
}

// adopt takes the untracked files for setup's, and returns the paths to keep out of every export.
// They are named one by one, so that a new file beside them is exported.
func (inv *inventory) adopt(work repo) (paths []string, err error) {
	tops, err := work.list("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
	if err != nil || len(tops) == 0 {
		return nil, err
	}
	names, err := work.list("ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	caches := cacheFinder{}
	kept := map[string]bool{}
	for _, name := range names {
		if cache := caches.around(name); cache != "" {
			name = cache + "/"
		} else if dir, isRepo := strings.CutSuffix(name, "/"); isRepo {
			inv.Repos = append(inv.Repos, dir)
		} else {
			inv.add(name, link.SetupFile, false)
		}
		kept[name] = true
	}
	for _, top := range tops {
		inv.noteEmptyFolders(top, kept)
	}
	return slices.Sorted(maps.Keys(kept)), nil
}

func (inv *inventory) noteEmptyFolders(top string, kept map[string]bool) {
	_ = fs.WalkDir(os.DirFS(link.Workspace), filepath.Clean(top), func(dir string, d fs.DirEntry, _ error) error {
		switch {
		case d == nil || !d.IsDir():
		case kept[dir+"/"]:
			return fs.SkipDir
		case len(folderEntries(dir)) == 0 && !slices.Contains(inv.Empty, dir):
			inv.Empty = append(inv.Empty, dir)
		}
		return nil
	})
}

func folderEntries(dir string) (names []string) {
	entries, _ := os.ReadDir(inWorkspace(dir)) // one that is gone holds nothing
	for _, e := range entries {
		names = append(names, dir+"/"+e.Name())
	}
	return names
}

// cacheFinder knows the folders in which tools keep packages and caches, and write as they run.
type cacheFinder map[string]bool

// around returns the outermost such folder that holds a path, or "".
func (known cacheFinder) around(name string) string {
	for i, c := range name {
		if c != '/' {
			continue
		}
		dir := name[:i]
		if _, seen := known[dir]; !seen {
			known[dir] = isCache(dir)
		}
		if known[dir] {
			return dir
		}
	}
	return ""
}

func isCache(dir string) bool {
	base := filepath.Base(dir)
	if base == "node_modules" || base == "__pycache__" || strings.HasSuffix(base, ".egg-info") {
		return true
	}
	return slices.ContainsFunc([]string{"pyvenv.cfg", "CACHEDIR.TAG"}, func(marker string) bool {
		_, err := os.Lstat(inWorkspace(dir + "/" + marker))
		return err == nil
	})
}

// seal notes the workspace as setup left it.
func (g *guest) seal(inv *inventory, large []string) error {
	for _, name := range large {
		inv.add(name, link.LargeFile, false)
	}
	withGit, err := g.workRepo("").trackedFoldersWithGit()
	if err != nil {
		return err
	}
	inv.WithGit = withGit
	submodules, err := g.submodules("")
	inv.Repos = slices.Compact(slices.Sorted(slices.Values(append(inv.Repos, submodules...))))
	for _, name := range g.unclean(inv.Repos) {
		inv.add(name, link.Submodule, false)
	}
	inv.Heads = map[string]string{}
	for _, dir := range inv.Repos {
		inv.Heads[dir] = g.headOf(dir)
	}
	for name, f := range inv.Files {
		inv.Files[name] = f.now(name, g.started)
	}
	return err
}

// loosen notes what the check changed since seal.
func (g *guest) loosen(inv *inventory) {
	for name, f := range inv.Files {
		now := f.now(name, g.sealed)
		now.Loose = f.Loose || (now.differs(f) && f.Place != link.LargeFile)
		inv.Files[name] = now
	}
	for _, name := range g.unclean(inv.Repos) {
		inv.add(name, link.Submodule, true)
	}
	maps.DeleteFunc(inv.Heads, func(dir, head string) bool { return g.headOf(dir) != head })
}

// headOf is "" for a folder that is no repository, or has no commit.
func (g *guest) headOf(dir string) string {
	head, err := g.workRepo(dir).git("rev-parse", "--quiet", "--verify", "HEAD")
	if err != nil {
		return ""
	}
	return head
}

// submodules lists those of the repository at dir, nested ones too.
func (g *guest) submodules(dir string) (found []string, err error) {
	entries, err := g.workRepo(dir).list("ls-files", "-z", "--stage")
	for _, entry := range entries {
		if !strings.HasPrefix(entry, "160000 ") {
			continue
		}
		_, name, _ := strings.Cut(entry, "\t")
		name = filepath.Join(dir, name)
		nested, _ := g.submodules(name) // one that is not checked out has none
		found = append(append(found, name), nested...)
	}
	return found, err
}

// unclean lists the files of nested repositories that differ from their commits.
func (g *guest) unclean(repos []string) (names []string) {
	caches := cacheFinder{}
	for _, dir := range repos {
		entries, err := g.workRepo(dir).list("status", "--porcelain", "-z", "--untracked-files=all",
			"--no-renames", "--ignore-submodules=all")
		if err != nil { // it is no repository, so nothing in it is committed
			names = append(names, folderEntries(dir)...)
			continue
		}
		for _, entry := range entries {
			name := dir + "/" + entry[len("XY "):]
			if entry[0] != '?' || caches.around(name) == "" {
				names = append(names, name)
			}
		}
	}
	return names
}

// strays lists the edits since a checkout that its export does not hold.
func (g *guest) strays(c *tracked) (strays []link.Stray, err error) {
	inv, err := readInventory()
	if err != nil {
		return nil, err
	}
	found := map[string]link.Place{}
	for name, f := range inv.Files {
		if !f.Loose && inv.edited(name, f, c.at) {
			found[name] = f.Place
		}
	}
	for _, name := range g.unclean(inv.Repos) {
		if _, known := inv.Files[name]; !known {
			found[name] = link.Submodule
		}
	}
	for dir, head := range inv.Heads { // an edit that was committed there leaves it clean
		if now := g.headOf(dir); now != head && now != "" {
			found[dir] = link.Submodule
		}
	}
	if len(found) == 0 {
		return nil, nil
	}
	exported, err := g.storeRepo().list("ls-files", "-z")
	for _, name := range exported {
		if found[name] != link.LargeFile { // a commit has taken the path over
			delete(found, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if !slices.ContainsFunc(c.Exclude, under(name)) && len(strays) < maxStrays {
			strays = append(strays, link.Stray{Path: name, Place: found[name]})
		}
	}
	return strays, err
}

// edited does not count the loss of a file that every box has again, as after `make clean`.
func (inv *inventory) edited(name string, f inventoryFile, since time.Time) bool {
	now := f.now(name, since.Add(-clockLag))
	if now.Stamp != (stamp{}) {
		return now.differs(f)
	}
	repoIsGone := func(dir string) bool { return under(name)(dir) && len(folderEntries(dir)) == 0 }
	return f.Place == link.LargeFile && !slices.ContainsFunc(inv.Repos, repoIsGone)
}

// under returns a test of whether a path is at or under a top.
func under(name string) func(top string) bool {
	return func(top string) bool { return strings.HasPrefix(name+"/", strings.TrimSuffix(top, "/")+"/") }
}
