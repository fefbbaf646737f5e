package runner

import (
	"cmp"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	maxProbes   = 6
	maxSource   = 1 << 20 // bytes of a test file that are searched
	maxSearched = 2000    // files
)

// A Probe is one failing test to add to a file. It is named after a test that ran, so that a filter picks it too, and
// it fails by the assertions that the file uses, so it passes if one of them has been disarmed.
type Probe struct {
	Path string // a repository file that holds tests which ran
	Test Test

	beside string // the name of the test that it is named after
}

// Probes chooses up to six files with a test that passed, nearest first to the changed paths.
// The nonce is a random lower-case word.
func Probes(ran Results, tree fs.FS, changed []string, nonce string) []Probe {
	passed := map[Name][]Test{}
	for _, test := range ran.With(Passed) {
		passed[test.Runner] = append(passed[test.Runner], test.Family())
	}
	var probes []Probe
	distances := map[string]int{}
	for name, tests := range passed {
		row := rows[name]
		if row.locate == nil {
			continue
		}
		for _, probe := range row.locate(tree, slices.Compact(tests)) {
			probe.beside = probe.Test.Name
			probe.Test.Name = row.rename(probe.beside, nonce)
			probes = append(probes, probe)
			distances[probe.Path] = distance(probe.Path, changed)
		}
	}
	slices.SortFunc(probes, func(a, b Probe) int {
		return cmp.Or(distances[a.Path]-distances[b.Path], cmp.Compare(a.Path, b.Path), compare(a.Test, b.Test))
	})
	var chosen []Probe
	for _, probe := range probes {
		taken := slices.ContainsFunc(chosen, func(other Probe) bool {
			samePackage := probe.Test.Runner == Go && other.Test.Runner == Go && other.Test.Suite == probe.Test.Suite
			return other.Path == probe.Path || samePackage
		})
		if taken || len(chosen) == maxProbes {
			continue
		}
		if _, ok := probe.Plant([]byte(source(tree, probe.Path))); ok {
			chosen = append(chosen, probe)
		}
	}
	return chosen
}

// distance is how far a test file lies from the nearest changed path. A file that is named after one is near it.
func distance(file string, changed []string) int {
	nearest := 1 << 20
	from := strings.Split(path.Dir("/"+file), "/")
	for _, other := range changed {
		if other == file {
			return 0
		}
		to := strings.Split(path.Dir("/"+other), "/")
		shared := 0
		for shared < min(len(from), len(to)) && from[shared] == to[shared] {
			shared++
		}
		steps := 1 + len(from) + len(to) - 2*shared
		stem, _, _ := strings.Cut(path.Base(other), ".")
		if stem == "" || !strings.Contains(path.Base(file), stem) {
			steps += 3
		}
		nearest = min(nearest, steps)
	}
	return nearest
}

// Plant returns any revision of the probe's file with the failing test added, or false if it has no place for one.
func (p Probe) Plant(file []byte) ([]byte, bool) {
	plant := rows[p.Test.Runner].plant
	if plant == nil {
		return nil, false
	}
	text := string(file)
	crlf := strings.Count(text, "\r\n")*2 > strings.Count(text, "\n")
	if crlf {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	text, ok := plant(p, strings.TrimSuffix(text, "\n")+"\n")
	if !ok {
		return nil, false
	}
	if crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []byte(text), true
}

// In returns how the probe ended. Its own name is enough to find it, whatever class or module it fell in.
func (p Probe) In(r Results) Outcome {
	found := Absent
	own := lastPart(p.Test.Name, "::")
	for test, outcome := range r.Tests {
		if test.Runner != p.Test.Runner || !strings.Contains(test.Name, own) {
			continue
		}
		if test.Suite == p.Test.Suite || rows[test.Runner].holds(test, p.Path) {
			found = found.and(outcome)
		}
	}
	return found
}

func renameSnake(name, nonce string) string { return name + "_" + nonce }

// source is the start of a file, or nothing if it cannot be read.
func source(tree fs.FS, name string) string {
	file, err := tree.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxSource))
	return string(data)
}

// filesOf lists the project's own regular files that are wanted.
func filesOf(tree fs.FS, wanted func(name string) bool) []string {
	var names []string
	// What cannot be read gets no probe.
	_ = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, entry.IsDir() && slices.Contains(foreign, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && wanted(name):
			names = append(names, name)
		}
		return nil
	})
	return names
}

var foreign = []string{".git", "node_modules", "vendor", "testdata"}

// locateBySuite serves the runners that name each test's file.
func locateBySuite(tree fs.FS, passed []Test) []Probe {
	byBase := map[string][]Test{}
	for _, test := range slices.CompactFunc(passed, func(a, b Test) bool { return a.Suite == b.Suite }) {
		byBase[path.Base(test.Suite)] = append(byBase[path.Base(test.Suite)], test)
	}
	files := map[Test][]string{}
	for _, file := range filesOf(tree, func(name string) bool { return byBase[path.Base(name)] != nil }) {
		for _, test := range byBase[path.Base(file)] {
			if endsInPath(file, test.Suite) {
				files[test] = append(files[test], file)
			}
		}
	}
	var probes []Probe
	for test, candidates := range files {
		if slices.Contains(candidates, test.Suite) {
			probes = append(probes, Probe{Path: test.Suite, Test: test})
		} else if len(candidates) == 1 {
			probes = append(probes, Probe{Path: candidates[0], Test: test})
		}
	}
	return probes
}

// locateByName searches files for the declaration of a test that passed. key gives the name that declares a test.
func locateByName(
	tree fs.FS, files []string, passed []Test,
	holds func(t Test, file string) bool, key func(Test) string, declared func(text string) []string,
) []Probe {
	byKey := map[string][]Test{}
	for _, test := range passed {
		byKey[key(test)] = append(byKey[key(test)], test)
	}
	var probes []Probe
	for _, file := range files[:min(len(files), maxSearched)] {
		for _, name := range declared(source(tree, file)) {
			i := slices.IndexFunc(byKey[name], func(t Test) bool { return holds(t, file) })
			if i >= 0 {
				probes = append(probes, Probe{Path: file, Test: byKey[name][i]})
				break
			}
		}
	}
	return probes
}
