package loop

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/ralph-box/ralph-box/internal/clean"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
)

const (
	maxSpecFile  = 1 << 20
	maxSpecFiles = 500
)

var specDirs = []string{"specs", loopDir + "/specs"}

// checkSecrets looks at what goes to the provider with every pass.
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
		data, ok := r.state.Landed.Beside[name]
		if !ok {
			data, _ = baseline.ReadFile(name, plan.MaxSize) // loadFiles has reported a bad one
		}
		scan(name, data)
	}
	for _, name := range r.references() {
		scan(name, r.state.Landed.Beside[name])
		if dir := loopDir + "/specs"; under(name, dir) && !slices.Contains(r.specs, dir) {
			r.specs = append(r.specs, dir)
		}
	}
	var err error
	seen := 0
	for _, dir := range specDirs {
		err = errors.Join(err, fs.WalkDir(baseline.FS(), dir, func(path string, d fs.DirEntry, err error) error {
			if err != nil || !d.Type().IsRegular() {
				return nil //nolint:nilerr // most projects have no specs
			}
			if seen++; seen > maxSpecFiles {
				return fs.SkipAll
			}
			if !slices.Contains(r.specs, dir) {
				r.specs = append(r.specs, dir)
			}
			data, _ := baseline.ReadFile(path, maxSpecFile) // a bigger one is not prose
			scan(path, data)
			return nil
		}))
	}
	if len(found) > 0 {
		err = hint.Errorf("take it out, and revoke it if it was ever shared", "what looks like a secret would go to the agent and the provider: %s", some(found))
	}
	r.table.check("secrets", "none in the prompt, the plan or the specs", err)
}
