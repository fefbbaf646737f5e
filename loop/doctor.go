package loop

import (
	"context"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// Doctor checks what any run needs of the machine: git, the engine, the image
// and the credential. It builds and spends nothing, and needs no repository.
func Doctor(ctx context.Context, opts Options) []Check {
	r := newRun(opts)
	defer r.release()
	version, err := git.Version(ctx, r.env)
	r.table.check("git", version, err)
	if r.store, err = record.DefaultStore(r.env.Get); err == nil {
		_, err = r.store.Owner()
	}
	haveStore := r.table.check("records", r.store.Dir, err)
	if err := r.openCheckout(ctx); err != nil {
		r.table.warn("repository", hint.Fix(err), "%v", err)
	} else {
		r.table.check("repository", r.checkout.Root(), nil)
	}
	r.checkCrew(ctx)
	r.checkSettings(ctx)
	r.table.check("kill switch", "off", killSwitch(r.cfg.Machine, r.env.Get))
	if haveStore && r.checkEngine(ctx) && r.checkEnforcement() && r.crew != nil && r.chooseImage(ctx) {
		r.checkImage(ctx, false)
		r.checkRegistries(ctx)
		r.checkSupply(ctx, false)
	} else if !r.table.failed("image") {
		r.table.skip("image", "needs the rows above")
	}
	r.out.Rows(r.table.rows)
	return r.checks()
}

func (r *run) checks() (checks []Check) {
	for _, row := range r.table.rows {
		checks = append(checks, Check{row.Name, string(row.Mark), r.cleaner.Text(row.Detail), r.cleaner.Text(row.Fix)})
	}
	return checks
}

// checkEnforcement says what the engine can hold a box to.
func (r *run) checkEnforcement() bool {
	info := r.engine.Info()
	var has, lacks []string
	for _, limit := range []struct {
		name     string
		enforced bool
	}{{"memory", info.MemoryLimit}, {"processes", info.PidsLimit}, {"CPU", info.CPULimit}, {"seccomp", info.Seccomp || r.cfg.Box.Runtime != ""}} {
		if limit.enforced {
			has = append(has, limit.name)
		} else {
			lacks = append(lacks, limit.name)
		}
	}
	kind := map[bool]string{true: "rootless", false: "runs as root, so whoever may use it is root on its machine"}[info.Rootless]
	r.table.check("engine kind", kind+"; "+term.Count(info.CPUs, "CPU", "CPUs")+"; runtimes: "+strings.Join(info.Runtimes, ", "), nil)
	var err error
	if len(lacks) > 0 {
		err = hint.Errorf("a rootless engine needs cgroup v2, with cpu, memory and pids delegated to the user", "the engine cannot enforce: %s", strings.Join(lacks, ", "))
	}
	return r.table.check("enforces", strings.Join(has, ", ")+"; no disk quota, so a watchdog stands in", err)
}
