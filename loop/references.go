package loop

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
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
		if _, untracked := head.Stat(name); untracked == nil && !slices.Contains(r.dirty, name) {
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
		r.state.Landed.Beside[name], r.state.Files.Beside[name] = data, digest(data)
	}
	return nil
}

// referenceNames lists the specs, and the notes in the loop's folder that the prompt or the plan names.
func (r *run) referenceNames() (names []string) {
	checkout := os.DirFS(r.checkout.Root())
	_ = fs.WalkDir(checkout, loopDir, func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() || strings.HasPrefix(d.Name(), ".") {
			return nil //nolint:nilerr // most projects have no specs
		}
		isNote := slices.Contains([]string{".md", ".txt"}, path.Ext(name))
		if under(name, loopDir+"/specs") || isNote && r.mentions(strings.TrimPrefix(name, loopDir+"/")) {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func (r *run) mentions(name string) bool {
	if strings.Contains(r.prompt, name) {
		return true
	}
	if r.plan != nil {
		for _, item := range r.plan.Items {
			if strings.Contains(item.Text, name) {
				return true
			}
		}
	}
	return false
}

func (r *run) isLoopFile(name string) bool {
	return name == r.state.Files.Prompt || slices.Contains(r.writableLoopFiles(), name)
}

// references lists the files that loadReferences took.
func (r *run) references() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.state.Files.Beside)), r.isLoopFile)
}
