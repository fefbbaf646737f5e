package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheTryAfterAFailedSetupFetchesNothingTwiceAndInheritsNothing(t *testing.T) {
	t.Parallel()
	p, mirror := depsProject(t, "go mod download && touch ~/half-made && (cd . && pnpm install)", "one")
	p.configure(depsPrivate)
	folders := func() []string {
		found, err := filepath.Glob(filepath.Join(p.home, "*", "*", "ralph-box", "cache", "downloads", "*"))
		p.must(err)
		return found
	}
	p.run(honest).ends(5, "refused").says("in step 3 of 3, `(cd . && pnpm install)`; likely cause: the box has no pnpm",
		`toolchains = { pnpm = "latest" }`, "keeping 2 downloads")
	contains(t, p.do("gc", "--dry-run").stdout, "setup downloads")
	if len(folders()) != 1 {
		t.Errorf("the downloads are in %q", folders())
	}

	// With what the first try fetched in its box, this check would pass.
	p.run(honest, "--setup", "true").ends(5, "refused").says("the baseline is red", "a dependency is not installed")

	p.run(honest, "--setup", "go mod download && test ! -e ~/half-made", "--setup-host", "cdn.test").
		ends(0, "complete").says("reused 2 downloads")
	fetched := 0
	for _, r := range mirror.Requests() {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URI, ".zip") {
			fetched++
		}
	}
	if fetched != 1 || len(folders()) > 0 {
		t.Errorf("the module was fetched %d times, and %q is left", fetched, folders())
	}
}
