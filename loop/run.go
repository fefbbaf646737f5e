package loop

import (
	"fmt"
	"io"
	"slices"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop/internal/boxes"
	"github.com/ralph-box/ralph-box/policy"
)

// run is one sitting of a run. Pre-flight fills it in, top to bottom. It
// belongs to one goroutine, but for status and control.
type run struct {
	opts    Options
	cfg     policy.Config
	env     environ.List
	out     *term.Printer
	cleaner *clean.Cleaner
	id      string
	visitor string // labels the boxes of a shell, which are not the run's
	store   record.Store
	table   table
	control *control
	status  *status

	// The operator's side.
	checkout   *git.Checkout
	head       git.ID
	who        git.Identity
	earlier    []record.Status // this repository's other runs, newest first
	prompt     string
	promptFile []byte   // as it is on disk
	specs      []string // the folders that hold any
	gifts      gifts

	uncommitted []string // the files that git lists as changed or untracked

	approvedFirst bool // the question was put during pre-flight

	// The run's own.
	rec     *record.Writer
	state   record.State
	private *git.Private
	plan    *plan.Plan // as landed; nil in a run with no plan
	gate    *policy.Gate
	journal []record.Pass
	runLog  *record.Log

	crew       *agents.Set
	agentFiles map[*agents.Agent]agentFiles
	keys       keys
	gateway    *egress.Gateway
	offline    []string // the variables of a box with no route
	engine     boxes.Engine
	boxes      bases

	privateRegistries egress.PrivateRegistries

	streaks streaks
	session session
	spent   error // a limit that the last pass ran into

	cleanups []func() error
}

func newRun(opts Options) *run {
	r := &run{opts: opts, cfg: opts.Config, env: opts.Environ, id: opts.Resume, control: newControl()}
	if opts.Output == nil {
		opts.Output = io.Discard
	}
	r.out = term.New(opts.Output, r.env.Get)
	if r.id == "" {
		r.id = record.NewID()
	}
	r.status = &status{since: awake.Now()}
	return r
}

func (r *run) resumed() bool { return r.opts.Resume != "" }

func (r *run) onRelease(cleanup func() error) { r.cleanups = append(r.cleanups, cleanup) }

// release lets go of everything but the record, last taken first.
func (r *run) release() {
	for _, cleanup := range slices.Backward(r.cleanups) {
		if err := cleanup(); err != nil {
			r.warn("cleaning up: %v; `ralph-box gc` removes what is left", err)
		}
	}
	r.cleanups = nil
}

// warn tells the operator now, and the report's reader later.
func (r *run) warn(format string, args ...any) {
	text := r.cleaner.Line(fmt.Sprintf(format, args...), 600)
	r.out.Printf(term.Warn, "  warning: %s", text)
	if len(r.state.Warnings) < 50 && !slices.Contains(r.state.Warnings, text) {
		r.state.Warnings = append(r.state.Warnings, text)
	}
}

func (r *run) verbose(format string, args ...any) {
	if r.cfg.Invocation.Verbose {
		r.out.Printf(term.Dim, "  "+format, args...)
	}
}

// save makes the state durable. A run that cannot do so must not go on.
func (r *run) save() error {
	if err := r.rec.SaveState(r.state); err != nil {
		return end(Error, "free some space, then `ralph-box resume`", "cannot save the run's state: %w", err)
	}
	return nil
}
