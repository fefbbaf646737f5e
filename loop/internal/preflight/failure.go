package preflight

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/diagnose"
	"github.com/ralph-box/ralph-box/internal/project/service"
	"github.com/ralph-box/ralph-box/internal/text/units"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/loop/internal/check"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/sandbox"
)

const commandShown = 200

// setupFailure names the command that failed, its likely cause and the fix. shown is the end of the output.
func (m *machine) setupFailure(failed *sandbox.SetupError, step diagnose.Step, shown string) error {
	where := "`" + m.line(step.Command, commandShown) + "`"
	fix := "correct `setup`; it runs as a non-root user, and reaches only the `registries` that " +
		loopfile.ProjectConfig + " lists"
	switch {
	case m.Config.Work.Setup == "":
		where = "the devcontainer's command `" + m.line(service.Line(failed.Argv), commandShown) + "`"
		fix = "it runs as a non-root user, and reaches only the `registries`; in " + loopfile.ProjectConfig +
			", `setup` replaces the create commands, `packages` adds system packages, " +
			"and `devcontainer = false` does without the devcontainer"
	case step.Number > 0:
		where = fmt.Sprintf("step %d of %d, %s", step.Number, step.Of, where)
	}
	cause := m.setupCause(failed.Result, step.Output)
	if cause.Fix != "" && m.Config.Work.Setup == "" {
		cause.Fix += "\nor give a `setup`, which replaces the create commands"
	}
	return hint.Errorf(cmp.Or(cause.Fix, fix), "%w, in %s%s\n%s",
		failed, where, m.likely(cause), phrase.LastLines(shown, 10))
}

func (m *machine) setupCause(result sandbox.Result, output string) diagnose.Cause {
	if result.Ending == sandbox.Silent {
		return diagnose.Cause{
			Fix: "it printed, fetched and computed nothing for " + term.Span(m.Config.Limits.IdleTimeout) +
				"; if that is right, raise --idle-timeout",
		}
	}
	if cause := m.limitCause(result); cause.Text != "" {
		return cause
	}
	var refused []diagnose.Refusal
	for _, blocked := range m.Report.Blocked() {
		request, _, _ := strings.Cut(blocked.What, ": ")
		_, host, _ := strings.Cut(request, " ")
		if blocked.AllowIn == egress.InUserConfig { // a host that setup may reach, but for its address
			return diagnose.Cause{
				Text: "the gateway refused " + blocked.What, Fix: blocked.AllowIn.HowToAllow(blocked.Allow),
			}
		}
		refused = append(refused, diagnose.Refusal{Host: host, Allow: blocked.Allow})
	}
	return m.box().Explain(output, refused)
}

// redBaseline names the check that failed, its likely cause and the fix. usual is the fix for any red check.
func (m *machine) redBaseline(v check.Verdict, commit, usual string) error {
	box := m.box()
	box.InCheck = true
	cause := m.limitCause(v.Ended)
	if cause.Text == "" {
		cause = box.Explain(v.Output, nil)
	}
	if cause.Fix != "" {
		usual = cause.Fix + "\notherwise, " + usual
	}
	return hint.Errorf(usual, "the baseline is red: at %s, the check %s, in `%s`%s\n%s",
		commit, v.Ended, m.line(m.Config.Work.Check, commandShown), m.likely(cause), phrase.Failures(v.Check, 15))
}

// limitCause is the limit of a box that a command ran into, if any.
func (m *machine) limitCause(result sandbox.Result) diagnose.Cause {
	box := m.Config.Box
	cause := diagnose.Cause{Text: boxes.LimitHit(box, result)}
	switch {
	case result.MemoryKilled || result.Ending == sandbox.OutOfMemory:
		cause.Fix = "run again with --memory " + units.FormatSize(2*box.Memory)
	case result.ProcessesFull:
		cause.Fix = fmt.Sprintf("run again with --pids %d", 2*box.Pids)
	case result.Ending == sandbox.TimedOut:
		limit := m.Config.Limits.CheckTimeout
		cause.Text = "it needs more than " + term.Span(limit)
		cause.Fix = fmt.Sprintf("run again with --check-timeout %v", 2*limit)
	}
	return cause
}

func (m *machine) likely(cause diagnose.Cause) string {
	if cause.Text == "" {
		return ""
	}
	return "; likely cause: " + m.line(cause.Text, 0)
}

// box is what decides which line fixes a failure.
func (m *machine) box() diagnose.Box {
	cfg := m.Config
	box := diagnose.Box{
		Toolchains: cfg.Box.Toolchains, Packages: cfg.Box.Packages, Registries: cfg.Network.Registries,
		HasSetup: cfg.Work.Setup != "",
	}
	switch {
	case cfg.Box.Image != "":
		box.Image = diagnose.Named
	case m.image.Named != "":
		box.Image = diagnose.Devcontainer
	}
	return box
}
