package loop

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
)

// maxReferences bounds, in bytes, the uncommitted files that are saved with every state.
const maxReferences = 4 << 20

// loadReferences lets the uncommitted files that an agent is told to read
// travel beside the commits, like the plan. No pass may change them, since
// the operator's checkout has the only copy.
func (r *run) loadReferences(head *git.Tree) error {
	size := 0
	for _, name := range r.referenceNames() {
		real, err := r.checkout.Resolve(name)
		if err != nil || real != name || r.isLoopFile(name) || r.gifts.holds(name) {
			continue // a link may be a stranger's
		}
		if _, untracked := head.Stat(name); untracked == nil && !slices.Contains(r.uncommitted, name) {
			continue
		}
		data, err := r.checkout.ReadFile(name, maxSpecFile)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if size += len(data); err != nil || size > maxReferences {
			return hint.Errorf("commit it, or move it out of "+loopDir,
				"%s is not committed, and cannot travel beside the commits: the limit is %d MiB a file and %d MiB in all",
				name, maxSpecFile>>20, maxReferences>>20)
		}
		data = append([]byte{}, data...)
		r.state.Landed.Untracked[name], r.state.Files.Untracked[name] = data, digest(data)
	}
	return nil
}

// referenceNames lists the specs, and the files in the loop's folder that the prompt or the plan names.
func (r *run) referenceNames() (names []string) {
	checkout := os.DirFS(r.checkout.Root())
	_ = fs.WalkDir(checkout, loopDir, func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil //nolint:nilerr // most projects have no specs
		case name != loopDir && d.IsDir() && strings.HasPrefix(d.Name(), "."):
			return fs.SkipDir
		case d.Type().IsRegular() && !strings.HasPrefix(d.Name(), ".") && r.isReference(name):
			names = append(names, name)
		}
		return nil
	})
	return names
}

// isReference takes a note by its bare name too. Any other file must be one that git does not ignore.
func (r *run) isReference(name string) bool {
	switch {
	case under(name, loopDir+"/specs"):
		return true
	case slices.Contains([]string{".md", ".txt"}, path.Ext(name)):
		return r.mentions(name) || r.mentions(strings.TrimPrefix(name, loopDir+"/"))
	}
	isOwn := slices.Contains([]string{projectConfig, stopPath, donePath}, name)
	return !isOwn && slices.Contains(r.uncommitted, name) && r.mentions(name)
}

// mentions reports a path that the prompt or an item names whole, and not as a part of another.
func (r *run) mentions(name string) bool {
	names := func(text string) bool {
		return strings.Contains(text, name) &&
			regexp.MustCompile(`(^|[^\pL\d./-])(\.{0,2}/|/workspace/)?`+regexp.QuoteMeta(name)+`($|[^\pL\d/-])`).MatchString(text)
	}
	return names(r.prompt) || r.plan != nil && slices.ContainsFunc(r.plan.Items, func(item plan.Item) bool {
		return names(item.Text)
	})
}

func (r *run) isLoopFile(name string) bool {
	return name == r.state.Files.Prompt || slices.Contains(r.writableLoopFiles(), name)
}

// references lists the files that loadReferences took.
func (r *run) references() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.state.Files.Untracked)), r.isLoopFile)
}
