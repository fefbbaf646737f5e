//go:build kubernetes

package e2e

import (
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// The agent waits 10 s and the check is `true`. The dependencies are 200 MB in 5,000 files, which setup makes.
func BenchmarkClusterPass(b *testing.B) {
	const dependencies = "mkdir deps && head -c 200000000 /dev/urandom | split -b 40000 -a 4 - deps/"
	for _, c := range []struct{ name, setup string }{{"small", "true"}, {"200MB", dependencies}} {
		b.Run(c.name, func(b *testing.B) {
			pass := func(onCluster bool) float64 {
				p := newProject(b, benchItems(6)...)
				p.Commit("Ignore the dependencies", map[string]string{".gitignore": "deps\n"})
				p.image = testimage.With(b, testimage.Spec{Programs: []string{"split"}})
				args := p.runArgs("sleep 10; "+honest, "--check", "true", "--setup", c.setup)
				if onCluster {
					args = p.onCluster().withCluster(args...)
				}
				proc := p.start(args)
				<-proc.ended
				return benchPassSeconds(proc.wait().ends(0, "complete").journal())
			}
			beside := pass(false)
			ours := pass(true)
			benchReport(b, ours, beside)
			b.ReportMetric(ours-beside, "s-added")
		})
	}
}
