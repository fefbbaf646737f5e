package loop

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/text/clean"
)

const maxSpecFile = 1 << 20

var specDirs = []string{"specs", loopDir + "/specs"}

// checkSecrets looks at what goes to the provider with every pass, committed or not.
func (r *run) checkSecrets(baseline *git.Tree) {
	var found []string
	scan := func(name string, data []byte) {
		for _, f := range clean.FindSecrets(data) {
			found = append(found, fmt.Sprintf("%s:%d (%s)", name, f.Line, f.Kind))
		}
		r.keys.watched = append(r.keys.watched, namedText{name, data})
	}
	scan("the prompt", []byte(r.prompt))
	for _, name := range r.writableLoopFiles() {
		data, ok := r.state.Landed.Untracked[name]
		if !ok {
			data, _ = baseline.ReadFile(name, plan.MaxSize) // loadFiles has reported a bad one
		}
		scan(name, data)
	}
	for _, name := range r.references() {
		scan(name, r.state.Landed.Untracked[name])
		if dir := loopDir + "/specs"; under(name, dir) && !slices.Contains(r.specs, dir) {
			r.specs = append(r.specs, dir)
		}
	}
	for _, dir := range specDirs {
		if !slices.Contains(r.specs, dir) && holdsAFile(baseline.FS(), dir) {
			r.specs = append(r.specs, dir)
		}
	}
	if len(found) > 0 {
		const fix = "take it out, and revoke it if it was ever shared"
		err := hint.Errorf(fix, "what looks like a secret would go to the agent and the provider: %s", some(found))
		r.table.check("secrets", "", err)
	}
}

func holdsAFile(tree fs.FS, dir string) (found bool) {
	_ = fs.WalkDir(tree, dir, func(_ string, d fs.DirEntry, err error) error { // most projects have no specs
		if found = err == nil && d.Type().IsRegular(); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
