package sandbox

import (
	"fmt"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// Stray is an edit that no commit can hold.
type Stray struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func straysOf(reported []link.Stray) (strays []Stray) {
	for _, s := range reported {
		reason := "it is in a submodule or another nested repository, so an edit to it cannot land"
		switch s.Place {
		case link.SetupFile:
			reason = "setup made this file, so an edit to it cannot land; " +
				"change what it is made from, and leave it as it is"
		case link.LargeFile:
			reason = "it is kept in Git LFS, so an edit to it cannot land"
		case link.Submodule:
		}
		strays = append(strays, Stray{s.Path, reason})
	}
	return strays
}

// Unchangeable says, in words, where an edit would be a Stray. The Base may be nil.
func (b *Base) Unchangeable() (places []string) {
	if b == nil {
		return nil
	}
	const mostNamed = 10
	for _, sub := range b.spec.Submodules[:min(len(b.spec.Submodules), mostNamed)] {
		places = append(places, "the submodule "+sub.Path)
	}
	if len(b.spec.Submodules) > mostNamed {
		places = append(places, "any other submodule")
	}
	if large := b.spec.largePaths(); len(large) > 0 {
		places = append(places, fmt.Sprintf("files kept in Git LFS (such as %s)", large[0]))
	}
	if len(b.spec.Setup) > 0 {
		places = append(places, "files that the project's setup made (those in .git/info/exclude)")
	}
	return places
}
