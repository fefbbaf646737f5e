package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

const (
	depsPrivate = "private_hosts = [\"127.0.0.1\"]\n"
	// depsProbe tries, from a check box, the route that the agent had and wrote down.
	depsProbe = `read proxy page < route; ` +
		`! curl -fsS --noproxy "" -x "$proxy" "$page" && ! go mod download example.com/second@v1.2.0 && echo sealed`
)

// depsProject needs example.com/first from a mirror that the user's settings name, and that also has
// example.com/second.
// Its check resolves every import, which needs no compiling.
func depsProject(t *testing.T, setup string, items ...string) (*project, *registrytest.Server) {
	mirror := registrytest.New(t)
	sum := mirror.AddModule("example.com/first", "v1.0.0", registrytest.Files{"a.go": "package first\n"})
	mirror.AddModule("example.com/second", "v1.2.0", registrytest.Files{"a.go": "package second\n"})
	p := newProjectWith(t, map[string]string{
		".ralph/plan.md":  checklist(items...),
		".ralph/box.toml": fmt.Sprintf("check = \"sh check.sh\"\nsetup = %q\nregistries = [\"go\"]\n", setup),
		"check.sh":        "go list -deps ./... && if [ -e route ]; then\n" + depsProbe + "\nfi\n",
		"go.mod":          "module example.com/app\n\ngo 1.22\n\nrequire example.com/first v1.0.0\n",
		"go.sum":          sum,
		"app.go":          "package app\n\nimport _ \"example.com/first\"\n",
	})
	p.image, p.env = testimage.Go(t), append(p.env, "GOPROXY="+mirror.URL, "GOSUMDB=off")
	return p, mirror
}

func depsOutcomes(r result) (outcomes []record.Outcome) {
	for _, pass := range r.journal() {
		outcomes = append(outcomes, pass.ExitReason)
	}
	return outcomes
}

// depsRecord is all the text of a run's record, but for the named files.
func depsRecord(r result, except ...string) string {
	var all strings.Builder
	r.p.must(filepath.WalkDir(r.RunDir, func(name string, d os.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() || slices.Contains(except, d.Name()) {
			return err
		}
		data, err := os.ReadFile(name)
		all.Write(data)
		return err
	}))
	return all.String()
}

func TestAPrivateMirrorIsRefusedWithTheLineThatAllowsIt(t *testing.T) {
	t.Parallel()
	p, mirror := depsProject(t, "go mod download", "one")
	line := fmt.Sprintf("private_hosts = [%q]", strings.TrimPrefix(mirror.URL, "http://"))
	r := p.run(honest).ends(5, "refused").
		says("Blocked requests", "your own config.toml", "or add to the list there: "+line)
	contains(t, r.file(record.ReportFile), line)
	if got := mirror.Requests(); len(got) > 0 {
		t.Errorf("the mirror got %v", got)
	}
}

func TestSetupDownloadsForTheAgentAndTheCheck(t *testing.T) {
	t.Parallel()
	const token = "the-mirror-token-0123456789"
	forSetup, forAgent := registrytest.New(t), registrytest.New(t)
	forSetup.AddFile("/browser", []byte("a browser"))
	forAgent.AddFile("/page", []byte("a page"))
	setupHost, agentHost := strings.TrimPrefix(forSetup.URL, "http://"), strings.TrimPrefix(forAgent.URL, "http://")
	// The servers are on the host's loopback, for which curl would skip the proxy.
	const curl = `curl -fsS --noproxy "" `
	p, mirror := depsProject(t, `go mod download && `+curl+forSetup.URL+`/browser >~/browser && `+
		`! curl -fsS -H "Authorization: Bearer from-the-box" -T go.mod "$GOPROXY/upload" && ! `+curl+forAgent.URL+
		`/page && ! curl -fsS https://cdn.test/`, "one")
	p.configure(depsPrivate + fmt.Sprintf("[[registry_tokens]]\norigin = %q\ncommand = \"echo $VAULT\"\n", mirror.URL))
	p.env = append(p.env, "VAULT="+token)

	r := p.run(`set -e; go list -deps ./...; grep -q "a browser" ~/browser; `+
		`grep -q "no dependency can be added" "$RALPH_PROMPT"
		`+curl+forAgent.URL+`/page > page.txt
		if `+curl+forSetup.URL+
		`/browser || curl -fsS https://go-1.mirror.ralph-box.invalid/example.com/second/@v/list; then exit 1; fi
		if curl -fsS https://docs.test/; then exit 1; fi
		env > env.txt
		echo "$HTTP_PROXY `+forAgent.URL+`/page" > route
		`+tick, "--setup-host", setupHost, "--allow-host", agentHost, "--max-iterations", "1").ends(0, "complete")

	contains(t, p.Git("show", "ralph/plan:page.txt"), "a page")
	contains(t, r.journal()[0].Checks[0].Output, "example.com/first", "sealed")
	r.says("Blocked requests", "PUT go-1.mirror", "to allow it: --setup-host cdn.test",
		"to allow it: --allow-host docs.test", "to allow it: --allow-registries",
		"nothing in the box listens at "+agentHost, "nothing in the box listens at "+setupHost)
	lacks(t, r.stderr+depsRecord(r)+p.Git("show", "ralph/plan:env.txt"), token)
	for _, got := range mirror.Requests() {
		if got.Method != http.MethodGet || got.Header.Get("Authorization") != "Bearer "+token ||
			strings.Contains(got.URI, "second") {
			t.Errorf("the mirror got %+v", got)
		}
	}
	for _, named := range []*registrytest.Server{forSetup, forAgent} {
		if got := named.Requests(); len(got) != 1 || got[0].Header.Get("Authorization") != "" {
			t.Errorf("a named host got %+v", got)
		}
	}
}

func TestAnAddedDependencyLandsAndABrokenOneIsFedBack(t *testing.T) {
	t.Parallel()
	p, _ := depsProject(t, "go mod download", "one")
	p.configure(depsPrivate)
	r := p.run(`set -e; case $RALPH_PASS in
		1) echo "require example.com/missing v1.0.0" >> go.mod;;
		2) grep -q "example.com/missing@v1.0.0.*404" "$RALPH_PROMPT"; sed -i /missing/d go.mod
		   go get example.com/second@v1.2.0; echo 'import _ "example.com/second"' >> app.go
		   echo '{"dependencies":{"@types/node":"^20"}}' > package.json;;
	esac; `+tick, "--allow-registries", "--max-iterations", "2").ends(0, "complete")

	equal(t, depsOutcomes(r), record.CheckFailed, record.Landed)
	if n := strings.Count(r.stderr, "setup runs again"); n != 2 {
		t.Errorf("setup ran again %d times for two changes:\n%s", n, r)
	}
	_, sections, _ := strings.Cut(r.file(record.ReportFile), "\n## ")
	first, _, _ := strings.Cut(sections, "\n## ")
	contains(t, first, "New dependencies", "`example.com/second v1.2.0 (go.mod)`", "`@types/node ^20 (package.json)`")
	lacks(t, first, "missing")
	if bases := p.owned(); len(bases) != 1 {
		t.Errorf("want only the baseline's base, got %+v", bases)
	}
}
