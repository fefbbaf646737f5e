package stack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A claim is what one file says of a toolchain's version.
type claim struct {
	kind claimKind
	text string
	file string // from the repository's root
}

type claimKind int

const (
	pins   claimKind = iota // this release, or this series
	allows                  // a range
	favors                  // a series that is likely to suit, if nothing else decides
)

func (c claim) String() string { return fmt.Sprintf("%s (%.40s)", c.file, c.text) }

const (
	maxRange  = 100 // bytes
	maxClaims = 30  // different ones of each kind
)

// A version becomes a build argument, so a pin must have one of these shapes.
var (
	releaseShape    = pattern(`\A(\d{1,4}(?:\.\d{1,4}){0,2})(?:\.[x*])*\z`)
	prereleaseShape = pattern(`\A(\d+(\.\d+){0,2}-?(rc|beta|alpha)\.?\d+|(beta|nightly)(-\d{4}-\d\d-\d\d)?)\z`)
)

// addToolchains gives the image one version of each toolchain that the parts need.
func (p *Project) addToolchains(parts []*part) {
	for _, t := range tools {
		var claims []claim
		var user *part
		for _, part := range parts {
			if own, needed := t.claimsOf(part); needed {
				claims = appendNew(claims, own...)
				user = part
			}
		}
		if user != nil {
			p.Toolchains = append(p.Toolchains, p.settle(t, claims, user.repo))
		}
	}
}

// claimsOf returns all that a part's files say of the tool, if the part needs it.
func (t *tool) claimsOf(p *part) (claims []claim, needed bool) {
	for _, n := range p.needs {
		if n.tool == t.name {
			claims = append(claims, n.claims...)
			needed = true
		}
	}
	if !needed {
		return nil, false
	}
	for _, f := range p.upwards() {
		if found := t.pinsIn(f); len(found) > 0 {
			claims = append(claims, found...)
			break
		}
	}
	for _, member := range p.withMembers() {
		for _, s := range t.ranges {
			claims = append(claims, s.claims(member.folder, allows)...)
		}
	}
	return t.usable(claims), true
}

func (s source) claims(f folder, kind claimKind) (claims []claim) {
	for _, name := range f.glob(s.file) {
		if text := strings.TrimSpace(find(s.pattern, f.read(name))); text != "" {
			claims = append(claims, claim{kind, s.before + text, f.path(name)})
		}
	}
	return claims
}

// pinsIn reads the tool's own files, and then those of asdf and mise.
func (t *tool) pinsIn(f folder) (claims []claim) {
	names := `(?:` + strings.Join(append([]string{t.name}, t.aliases...), "|") + `)`
	inMise := pattern(`^\[tools\].*\n(?:[^\[\n].*\n|\n)*?["']?` + names +
		`["']?\s*=\s*(?:\[\s*|\{\s*version\s*=\s*)?["']([^"']+)`)
	managers := []source{
		{file: ".tool-versions", pattern: pattern(`^` + names + `[ \t]+(\S+)`)},
		{file: "mise.toml", pattern: inMise}, {file: ".mise.toml", pattern: inMise},
		{file: ".config/mise.toml", pattern: inMise},
	}
	for _, s := range slices.Concat(t.pins, managers) {
		claims = append(claims, s.claims(f, pins)...)
	}
	return t.usable(claims)
}

// usable tidies each pin, and drops those that name no release, such as "stable" or "system".
func (t *tool) usable(claims []claim) (kept []claim) {
	for _, c := range claims {
		if c.kind != allows {
			c.text = t.release(c.text)
		}
		if c.text != "" && len(c.text) <= maxRange {
			kept = append(kept, c)
		}
	}
	return kept
}

// release returns the version that a text names, or "".
func (t *tool) release(text string) string {
	text = strings.TrimPrefix(strings.ToLower(text), "v")
	if t.tidy != nil {
		text = t.tidy(text)
	}
	if prereleaseShape.MatchString(text) {
		return text
	}
	return find(releaseShape, text)
}

// needsPrerelease reports whether the part pins a language to a release that the default image cannot have.
func (p *part) needsPrerelease() bool {
	return slices.ContainsFunc(tools, func(t *tool) bool {
		claims, _ := t.claimsOf(p)
		return slices.ContainsFunc(ofKind(pins, claims), func(c claim) bool { return t.cannotBe(c.text) })
	})
}

func (t *tool) cannotBe(version string) bool {
	return t.prereleases != "" && prereleaseShape.MatchString(version)
}

// ofKind returns the first claim of that kind to make each statement.
func ofKind(kind claimKind, claims []claim) (kept []claim) {
	for _, c := range claims {
		isNew := !slices.ContainsFunc(kept, func(other claim) bool { return other.text == c.text })
		if c.kind == kind && isNew && len(kept) < maxClaims {
			kept = append(kept, c)
		}
	}
	return kept
}

// refusal returns the first range that does not allow a version.
func refusal(ranges []claim, v version) (claim, bool) {
	i := slices.IndexFunc(ranges, func(c claim) bool { return !parseConstraint(c.text).allows(v) })
	if i < 0 {
		return claim{}, false
	}
	return ranges[i], true
}

func (p *Project) settle(t *tool, claims []claim, repo *repository) Toolchain {
	ranges := ofKind(allows, claims)
	var chosen Toolchain
	if pinned := ofKind(pins, claims); len(pinned) > 0 {
		chosen = p.pinned(t, pinned)
	} else {
		chosen = t.unpinned(ranges, ofKind(favors, claims), repo.ci())
	}
	v := parseVersion(chosen.Version)
	if against, refused := refusal(ranges, v); refused && v != nil {
		p.note("The files disagree about %s: %s does not allow %s. %s", t.name, against, v, overrideHint(chosen))
	}
	if t.cannotBe(chosen.Version) {
		p.note("The default image has only stable releases of %s, and not %s. In box.toml, set image = %q, "+
			"or put a stable release under toolchains.", t.name, chosen.Version, t.prereleases)
	}
	return chosen
}

func (t *tool) at(version, why string) Toolchain {
	return Toolchain{Name: t.name, Version: version, Why: why}
}

func overrideHint(chosen Toolchain) string {
	return fmt.Sprintf("The image gets %s; toolchains in box.toml can change that.", chosen.Version)
}

// pinned takes the newest pin, or the first of those in its series. One at the root outranks the rest.
func (p *Project) pinned(t *tool, pinned []claim) Toolchain {
	series := func(c claim) version { return parseVersion(c.text).cut(t.series) }
	depth := func(c claim) int { return min(1, strings.Count(c.file, "/")) }
	best := slices.MaxFunc(pinned, func(a, b claim) int {
		return cmp.Or(depth(b)-depth(a), slices.Compare(series(a), series(b)))
	})
	chosen := t.at(best.text, best.file+" pins it")
	chosen.Pinned = true
	for _, other := range pinned {
		if series(best).against(series(other)) != 0 {
			p.note("The files disagree about %s: %s and %s. %s", t.name, best, other, overrideHint(chosen))
		}
	}
	return chosen
}

// unpinned takes the best release that the ranges allow: one that CI runs, else one that is favoured, else any.
func (t *tool) unpinned(ranges, favorites []claim, ci pipelines) Toolchain {
	will := func(v version) bool {
		_, refused := refusal(ranges, v)
		return !refused && len(v) > 0 && v[0] > 0
	}
	isKept := func(v version) bool { return will(v) && v.against(parseVersion(t.oldest)) >= 0 }
	if run, ok := t.best(ofKind(favors, ci.versionsOf(t)), isKept); ok {
		return t.at(run.text, run.file+" runs it")
	}
	if favored, ok := t.best(favorites, isKept); ok {
		return t.at(favored.text, favored.file+" is written for it")
	}
	why := "a current release, since nothing pins one"
	switch {
	case len(t.releases) == 0:
		return t.at("latest", why)
	case will(parseVersion(t.releases[0])) && len(ranges) > 0:
		return t.at(t.releases[0], fmt.Sprintf("a current release, which %s allows", ranges[0]))
	}
	against, _ := refusal(ranges, parseVersion(t.releases[0]))
	if fit, ok := t.best(t.candidates(ranges), will); ok && len(ranges) > 0 {
		return t.at(fit.text, fmt.Sprintf("%s asks for it", against))
	}
	return t.at(t.releases[0], why)
}

// candidates are the known releases, and those that the ranges themselves name.
func (t *tool) candidates(ranges []claim) (list []claim) {
	for _, release := range t.releases {
		list = append(list, claim{text: release})
	}
	for _, c := range ranges {
		for _, v := range parseConstraint(c.text).named() {
			if len(v) >= t.series {
				list = append(list, claim{text: v.cut(t.series).String()}, claim{text: v.String()})
			}
		}
	}
	return list
}

// best returns, of the versions that will do, the first among the tool's releases, else the newest.
func (t *tool) best(claims []claim, will func(version) bool) (claim, bool) {
	claims = slices.DeleteFunc(slices.Clone(claims), func(c claim) bool { return !will(parseVersion(c.text)) })
	for _, release := range t.releases {
		if i := slices.IndexFunc(claims, func(c claim) bool { return c.text == release }); i >= 0 {
			return claims[i], true
		}
	}
	if len(claims) == 0 {
		return claim{}, false
	}
	return slices.MaxFunc(claims, func(a, b claim) int {
		return slices.Compare(parseVersion(a.text).newest(), parseVersion(b.text).newest())
	}), true
}
