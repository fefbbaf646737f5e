package plan

import (
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/shellword"
)

const (
	maxOffers = 5
	maxTried  = 40 // files in one place
)

// toolPlaces are where other tools keep their plans. A star stands for any folder or file.
var toolPlaces = []struct {
	pattern string
	shared  bool // designs and notes lie there too
}{
	{pattern: "scripts/ralph/prd.json"},
	{pattern: "specs/*/tasks.md"},
	{pattern: ".kiro/specs/*/tasks.md"},
	{pattern: ".taskmaster/tasks/tasks.json"},
	{pattern: ".beads/issues.jsonl"},
	{pattern: "docs/superpowers/plans/*.md", shared: true},
	{pattern: "docs/plans/*.md", shared: true},
}

// Offers returns a few unfinished plans that other tools wrote in the project at dir, those with the highest
// number or latest date first. Unlike those of [Find], a run takes one only if it is named: many are stale.
// It follows no link out of dir.
func Offers(dir string) []string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	var offers []string
	for _, place := range toolPlaces {
		names := matching(root.FS(), place.pattern)
		slices.Reverse(names)
		for _, name := range names[:min(len(names), maxTried)] {
			if len(offers) < maxOffers && hasWork(root.FS(), name, place.shared) {
				offers = append(offers, name)
			}
		}
	}
	return offers
}

// FixMissing is what to do about a project that has no plan in the default places: name one
// of its [Offers], after flag, or else do what otherwise says.
func FixMissing(dir, flag, otherwise string) string {
	offers := Offers(dir)
	if len(offers) == 0 {
		return otherwise
	}
	for i, name := range offers {
		offers[i] = "`" + flag + " " + shellword.Word(name) + "`"
	}
	return "to use a plan that is there, try " + strings.Join(offers, " or ") + "; or " + otherwise
}

// matching is fs.Glob for plain files. It opens nothing but folders, since a pipe would block.
func matching(root fs.FS, pattern string) []string {
	names := []string{"."}
	for step := range strings.SplitSeq(pattern, "/") {
		var next []string
		for _, dir := range names {
			for _, e := range entriesOf(root, dir) {
				if ok, _ := path.Match(step, e.Name()); ok && (e.IsDir() || e.Type().IsRegular()) {
					next = append(next, path.Join(dir, e.Name()))
				}
			}
		}
		names = next
	}
	return names
}

// hasWork is also true of a broken or empty file in a place that is only for plans: its owner should hear of it.
func hasWork(root fs.FS, name string, shared bool) bool {
	if name != inert(name) {
		return false // such a name is not fit to print
	}
	file, err := root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return false
	}
	p, err := Parse(name, data)
	if err != nil {
		return true
	}
	return p.Remaining() > 0 || (len(p.Items) == 0 && !shared)
}
