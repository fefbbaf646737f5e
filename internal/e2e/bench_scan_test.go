package e2e

import (
	"syscall"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/secrets"
	"github.com/ralph-box/ralph-box/internal/record"
)

// benchCPUSeconds is what this process and its finished children have used.
func benchCPUSeconds() (total float64) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only for a wrong who
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	return total
}

// BenchmarkScanForSecrets times a first start on 100,000 files, and then the scan alone, on that run's repository.
func BenchmarkScanForSecrets(b *testing.B) {
	p, ctx := benchBigRepo(b), b.Context()
	proc := p.start(p.runArgs("echo the-agent-runs >&2; "+honest, "--check", "true", "--single-pass"))
	start := benchSeconds(1, nil, func() { proc.await("| the-agent-runs") })
	r := proc.wait().ends(0, "single_pass").says("100001 tracked files")

	checkout, err := git.Open(ctx, p.Dir, p.Env)
	p.must(err)
	private, err := git.OpenPrivate(ctx, p.store.Run(r.RunID).Path(record.PrivateRepo), p.Env)
	p.must(err)
	const samples = 5
	head, before := r.Baseline, benchCPUSeconds()
	scan := benchSeconds(samples, nil, func() {
		extras, err := checkout.Extras(ctx, head)
		p.must(err)
		_, err = secrets.New([]string{realKey}, func(string) bool { return false }).
			Survey(ctx, private.Contents(), head, head, extras)
		p.must(err)
	})
	b.ReportMetric((benchCPUSeconds()-before)/samples, "cpu-s")
	benchReport(b, scan, start-scan)
}
