//go:build extra

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestTwoLanesEachInstallAnNpmPackage(t *testing.T) {
	t.Parallel()
	mirror := registrytest.NewTLS(t)
	for _, name := range []string{"one", "two"} {
		mirror.AddNPM(name, "1.0.0", registrytest.Files{"index.js": "console.log('" + name + " is here')"})
	}
	p := lanesProject(t, map[string]string{
		".ralph/box.toml": "check = \"sh check.sh\"\nsetup = \"npm ci\"\nregistries = [\"npm\"]\n",
		".gitignore":      "node_modules/\n",
		"check.sh":        "for f in *.js; do node $f || exit; done\n",
		"app.js":          "\n",
		"package.json":    "{\n  \"name\": \"app\"\n}\n",
		"package-lock.json": "{\n  \"name\": \"app\",\n  \"lockfileVersion\": 3,\n  \"requires\": true,\n" +
			"  \"packages\": {\n    \"\": {\n      \"name\": \"app\"\n    }\n  }\n}\n",
	}, "one", "two")
	ca := filepath.Join(p.home, "ca.pem")
	p.must(os.WriteFile(ca, mirror.CA(), 0o600))
	p.must(os.WriteFile(filepath.Join(p.home, ".npmrc"), []byte("registry="+mirror.URL+"\n"), 0o600))
	p.image, p.env = testimage.Node(t), append(p.env, "NODE_EXTRA_CA_CERTS="+ca)
	gate := p.lanesGate()
	p.configure(depsPrivate + nightPrices)

	// After a conflict the agent keeps the side that has landed, and installs again.
	r := gate.inTurn(`set -e; sed -i -e '/^<<<<<<</d' -e '/^=======/,/^>>>>>>>/d' package.json package-lock.json
		npm install "$RALPH_ITEM"
		echo "require('$RALPH_ITEM')" > "use-$RALPH_ITEM.js"; `+tick, "--allow-registries")
	p.lanesFinished(r, "one", "two")
	equal(t, nightOutcomes(r), "landed", "sent_back", "landed")
	contains(t, r.journal()[2].Checks[0].Output, "one is here", "two is here")
	contains(t, p.Git("show", nightBranch+":package-lock.json"), "node_modules/one", "node_modules/two")
	contains(t, r.file(record.ReportFile), "`one ^1.0.0 (package.json)`", "`two ^1.0.0 (package.json)`")
}
