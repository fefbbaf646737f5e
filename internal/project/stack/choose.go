package stack

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	maxChosen = 8 // parts in one check
	// Below this many source files, no part of a repository is too small to matter.
	smallRepository = 20
	// From this many, a part with a fiftieth of them is too small, tests or not.
	largeRepository = 500
)

// A choice is the parts that get commands.
type choice struct {
	parts   []*part
	main    *part   // nil if the repository shows no language
	helpers []*part // left out, but for their toolchains
	notes   []string
}

// A folder's name goes into a command, quoted, and into globs.
var plainFolder = pattern(`\A(\.|[\pL\pN@][\pL\pN\pM @_.,+/-]*)\z`)

func choose(s survey) choice {
	parts := gather(s)
	for _, p := range parts {
		p.plan()
	}
	c := choice{main: mainPart(s, parts)}
	total := 0
	for _, paths := range s.sources {
		total += len(paths)
	}
	if c.main != nil {
		c.main.takeLead()
	}

	leftOut := map[string][]string{} // manifests, by reason
	for _, p := range slices.SortedStableFunc(slices.Values(parts), c.byWeight) {
		reason := c.whyNot(p, total)
		if reason == "" {
			c.parts = append(c.parts, p)
			continue
		}
		if p.dir == "." && p.row.helps {
			c.helpers = append(c.helpers, p)
		}
		// Many a library has a manifest only so that another language's tools can fetch it.
		if len(p.sources) > 0 || p.dir != "." {
			leftOut[reason] = append(leftOut[reason], p.path(p.manifest))
		}
	}
	slices.SortStableFunc(c.parts, func(a, b *part) int {
		return cmp.Or(cmp.Compare(a.dir, b.dir), slices.Index(rows, a.row)-slices.Index(rows, b.row))
	})
	for _, reason := range slices.Sorted(maps.Keys(leftOut)) {
		c.notes = append(c.notes,
			fmt.Sprintf("The setup and the check leave out %s: %s.", someOf(leftOut[reason]), reason))
	}
	return c
}

// gather folds each part into the one above that covers it, and gives each the source files that are its own.
func gather(s survey) (parts []*part) {
	for _, p := range s.parts { // nearest the root first
		i := slices.IndexFunc(parts, func(above *part) bool {
			return above.row == p.row && above.contains(p.dir) && (p.row.covers == nil || p.row.covers(above, p))
		})
		if i >= 0 {
			parts[i].members = append(parts[i].members, p)
		} else {
			parts = append(parts, p)
		}
	}
	for r, paths := range s.sources {
		for _, name := range paths {
			for _, p := range slices.Backward(parts) {
				if p.row == r && p.contains(name) {
					p.addSource(name)
					break
				}
			}
		}
	}
	return parts
}

func (p *part) addSource(name string) {
	p.sources = append(p.sources, name)
	if p.row.tests != nil && p.row.tests.MatchString(name) {
		p.tests = append(p.tests, name)
	}
}

func (p *part) plan() {
	for _, tool := range p.row.tools {
		p.need(tool)
	}
	if p.row.plan != nil {
		p.row.plan(p)
		p.noteGitDependency()
		return
	}
	p.note("%s is a %s project's, and ralph-box knows no commands for those. Set setup and check in box.toml.",
		p.path(p.manifest), p.row.title)
}

// takeLead readies the part that the check must not miss.
func (p *part) takeLead() {
	if len(p.check) == 0 && p.asMain != nil {
		p.asMain()
	}
}

// mainPart returns the heaviest part of the language with the most source files. If that language has no manifest,
// the part is made up, and has no commands.
func mainPart(s survey, parts []*part) *part {
	weights := map[*row]int{}
	var main *part
	candidates := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool {
		return p.servesAnother || slices.ContainsFunc(parts, p.holdsAssetsOf)
	})
	for _, p := range candidates {
		weights[p.row] += len(p.sources)
	}
	if len(candidates) > 0 {
		main = slices.MaxFunc(candidates, func(a, b *part) int {
			return cmp.Or(weights[a.row]-weights[b.row], a.weight()-b.weight())
		})
	}
	title, count := s.largestWithoutManifest(parts)
	if count == 0 {
		return main
	}
	if main != nil && len(main.sources) > 0 && count <= max(smallRepository, 3*weights[main.row]) {
		return main
	}
	return &part{row: &row{title: title}}
}

// largestWithoutManifest returns the language with the most source files among those of which there is no part.
func (s survey) largestWithoutManifest(parts []*part) (title string, count int) {
	counts := maps.Clone(s.others)
	for r, paths := range s.sources {
		// Other stacks often build C for themselves, or serve scripts as they are.
		isEmbedded := (r.name == "c" || r.name == "node") &&
			slices.ContainsFunc(parts, func(p *part) bool { return len(p.tests) > 0 || p.row.name == "deno" })
		if !isEmbedded && !slices.ContainsFunc(parts, func(p *part) bool { return p.row == r }) {
			counts[r.title] = len(paths)
		}
	}
	for _, language := range slices.Sorted(maps.Keys(counts)) {
		if counts[language] > count {
			title, count = language, counts[language]
		}
	}
	return title, count
}

// holdsAssetsOf reports whether the part only builds the pages of a server in the same folder, as in Laravel and Rails.
func (p *part) holdsAssetsOf(server *part) bool {
	switch {
	case p.row.name != "node" || server == p || server.dir != p.dir || server.servesAnother:
		return false
	case server.row.name == "php" && server.has("artisan"):
		return true
	case len(p.check) > 0:
		return len(server.tests) > 0 && 4*len(server.sources) >= len(p.sources)
	case len(p.sources) < smallRepository:
		return len(server.sources)+len(server.check) > 0 || server.row.name == "php"
	}
	return len(server.tests) > 0
}

// weight puts a part that has tests before any that has none.
func (p *part) weight() int {
	if len(p.check) > 0 {
		return len(p.sources) + maxFolders*1000
	}
	return len(p.sources)
}

func (c choice) byWeight(a, b *part) int {
	switch c.main {
	case a:
		return -1
	case b:
		return 1
	}
	return b.weight() - a.weight()
}

// whyNot gives the reason to leave a part out, or "".
func (c choice) whyNot(p *part, total int) string {
	isSlight := len(p.sources) < 3 || (len(p.check) == 0 && 20*len(p.sources) < total)
	isSlight = isSlight && (len(p.tests) == 0 || len(p.check) == 0)
	isSlight = isSlight || (total >= largeRepository && 50*len(p.sources) < total)
	isEmpty := p.dir == "." && len(p.sources)+len(p.members)+len(p.bestCheck()) == 0
	switch {
	case !plainFolder.MatchString(p.dir):
		return "the folder's name is not a plain one"
	case p == c.main:
		return ""
	case p.servesAnother && c.main != nil && p.dir == c.main.dir:
		return ""
	case isSlight && total >= smallRepository, isEmpty:
		return "that is a small share of the project"
	case c.main != nil && c.main.row.image != "" && p.row != c.main.row:
		return "the image for " + c.main.row.title + " has no other toolchain"
	case p.row.image != "" && (c.main == nil || p.row != c.main.row), p.row.plan == nil:
		return "the default image has no toolchain for " + p.row.title
	case p.needsPrerelease():
		return "the default image has only stable releases"
	case len(c.parts) == maxChosen:
		return fmt.Sprintf("they take the largest %d parts", maxChosen)
	}
	return ""
}

func someOf(names []string) string {
	const shown = 4
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
