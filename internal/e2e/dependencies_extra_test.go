//go:build extra

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestNpmCIServesTheAgentAndTheCheck(t *testing.T) {
	t.Parallel()
	mirror := registrytest.NewTLS(t)
	integrity := mirror.AddNPM("first", "1.0.0", registrytest.Files{"index.js": "console.log('first is here')"})
	mirror.AddNPM("@scope/second", "2.0.0", registrytest.Files{"index.js": "console.log('second is here')"})
	p := newProjectWith(t, map[string]string{
		".ralph/plan.md":  checklist("one", "two"),
		".ralph/box.toml": "check = \"node app.js | grep here\"\nsetup = \"npm ci\"\nregistries = [\"npm\"]\n",
		".gitignore":      "node_modules/\n",
		"app.js":          "require('first')\n",
		"package.json":    `{"name":"app","version":"1.0.0","dependencies":{"first":"1.0.0"}}`,
		"package-lock.json": fmt.Sprintf(
			`{"name":"app","lockfileVersion":3,"packages":{"":{"name":"app","dependencies":{"first":"1.0.0"}},`+
				`"node_modules/first":{"version":"1.0.0","resolved":"%s/first/-/first-1.0.0.tgz","integrity":%q}}}`,
			mirror.URL, integrity),
	})
	ca := filepath.Join(p.home, "ca.pem")
	p.must(os.WriteFile(ca, mirror.CA(), 0o600))
	p.must(os.WriteFile(filepath.Join(p.home, ".npmrc"), []byte("registry="+mirror.URL+"\n"), 0o600))
	p.image, p.env = testimage.Node(t), append(p.env, "NODE_EXTRA_CA_CERTS="+ca)
	p.configure(depsPrivate)

	r := p.run(`set -e; node app.js; case $RALPH_PASS in
		1) if npm publish --//npm-1.mirror.ralph-box.invalid/:_authToken=from-the-box; then exit 1; fi;;
		2) npm install @scope/second; echo "require('@scope/second')" >> app.js;;
	esac; `+honest, "--allow-registries", "--max-iterations", "2").ends(0, "complete").says("PUT npm-1.mirror")
	contains(t, r.journal()[0].Checks[0].Output, "first is here")
	contains(t, r.journal()[1].Checks[0].Output, "second is here")
	contains(t, r.file(record.ReportFile), "`@scope/second ^2.0.0 (package.json)`")
	t.Log(p.Git("show", "ralph/plan:package-lock.json"))
	for _, got := range mirror.Requests() {
		if got.Method != http.MethodGet || got.Header.Get("Authorization") != "" {
			t.Errorf("the mirror got %+v", got)
		}
	}
}
