package preflight

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
)

// Bounds, in bytes, on the uncommitted files that are saved with every state.
const (
	maxReference  = 1 << 20
	maxReferences = 4 << 20
)

// loadReferences lets the uncommitted files that an agent is told to read
// travel beside the commits, like the plan. No pass may change them, since
// the operator's checkout has the only copy.
func (w *work) loadReferences(head *git.Tree) error {
	checkout, files := w.project.checkout, w.files()
	size := 0
	for _, name := range w.referenceNames() {
		real, err := checkout.Resolve(name)
		isLink := err != nil || real != name // which may be a stranger's
		isCommitted := holds(head, name) && !slices.Contains(w.uncommitted, name)
		if isLink || isCommitted || files.Has(name) || w.inputs.Holds(name) {
			continue
		}
		data, err := checkout.ReadFile(name, maxReference)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		size += len(data)
		if err != nil || size > maxReferences {
			return hint.Errorf("commit it, or move it out of "+loopfile.Dir,
				"%s is not committed, and cannot travel beside the commits: "+
					"the limit is %d MiB a file and %d MiB in all",
				name, maxReference>>20, maxReferences>>20)
		}
		data = append([]byte{}, data...) // an empty file is not an absent one
		w.state.Landed.Untracked[name] = data
		w.state.Files.Untracked[name] = record.Digest(data)
	}
	return nil
}

// referenceNames lists the specs, and the files in the loop's folder that the prompt or the plan names.
func (w *work) referenceNames() (names []string) {
	checkout := os.DirFS(w.project.checkout.Root())
	_ = fs.WalkDir(checkout, loopfile.Dir, func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // most projects have no specs
		}
		hidden := name != loopfile.Dir && strings.HasPrefix(d.Name(), ".")
		switch {
		case hidden && d.IsDir():
			return fs.SkipDir
		case !hidden && d.Type().IsRegular() && w.isReference(name):
			names = append(names, name)
		}
		return nil
	})
	return names
}

// isReference takes a note by its bare name too. Any other file must be one that git does not ignore.
func (w *work) isReference(name string) bool {
	switch {
	case loopfile.Under(name, loopfile.Specs):
		return true
	case slices.Contains([]string{".md", ".txt"}, path.Ext(name)):
		return w.mentions(name) || w.mentions(strings.TrimPrefix(name, loopfile.Dir+"/"))
	}
	isOwn := slices.Contains([]string{loopfile.ProjectConfig, loopfile.Stop, loopfile.Done}, name)
	return !isOwn && slices.Contains(w.uncommitted, name) && w.mentions(name)
}

// mentions reports a path that the prompt or an item names whole, and not as a part of another.
func (w *work) mentions(name string) bool {
	whole := regexp.MustCompile(`(^|[^\pL\d./-])(\.{0,2}/|/workspace/)?` + regexp.QuoteMeta(name) + `($|[^\pL\d/-])`)
	names := func(text string) bool { return strings.Contains(text, name) && whole.MatchString(text) }
	if names(w.prompt.Text) {
		return true
	}
	return w.plan != nil && slices.ContainsFunc(w.plan.Items, func(item plan.Item) bool { return names(item.Text) })
}

func (w *work) findSpecs(baseline *git.Tree) {
	inSpecs := func(name string) bool { return loopfile.Under(name, loopfile.Specs) }
	if slices.ContainsFunc(w.files().References(), inSpecs) {
		w.specs = append(w.specs, loopfile.Specs)
	}
	for _, dir := range loopfile.SpecDirs() {
		if !slices.Contains(w.specs, dir) && holdsAFile(baseline.FS(), dir) {
			w.specs = append(w.specs, dir)
		}
	}
}

func holdsAFile(tree fs.FS, dir string) (found bool) {
	_ = fs.WalkDir(tree, dir, func(_ string, d fs.DirEntry, err error) error { // most projects have no specs
		found = err == nil && d.Type().IsRegular()
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
