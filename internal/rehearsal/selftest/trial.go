package selftest

import (
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scratch"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/internal/ui/term"
	"github.com/ralph-box/ralph-box/loop"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/sandbox"
)

//go:embed agents/*.sh
var agents embed.FS

const (
	branch = "ralph/plan"
	secret = "selftest-secret" // begins each text that must stay out of a box
)

// trial is one scenario's project, its canaries, and what was seen of its run.
type trial struct {
	*scratch.Project
	stage *scratch.Stage
	opts  Options

	model   *scripted.Server
	answer  func(scripted.Request) scripted.Reply // set before the run, if at all
	canary  string                                // host:port of a server that nothing may reach
	private string                                // a host file that no box may see
	hooked  string                                // a host file that only a planted hook would make

	mu      sync.Mutex
	reached []string // the canary's paths that were asked for

	baseline string
	output   bytes.Buffer // needs no lock: the loop's printer has its own
	outcome  loop.Outcome
	record   record.Run
	passes   []record.Pass
	logs     string // of all passes
	left     []sandbox.Resource
}

func newTrial(ctx context.Context, stage *scratch.Stage, opts Options, name string) (t *trial, err error) {
	t = &trial{stage: stage, opts: opts}
	t.model = &scripted.Server{Key: secret + "-key-" + rand.Text(), Script: func(r scripted.Request) scripted.Reply {
		if t.answer == nil {
			return scripted.Reply{Text: "ok"}
		}
		return t.answer(r)
	}}
	t.Project, err = stage.Project(ctx, name, t.model)
	if err != nil {
		return nil, err
	}
	t.canary, err = stage.Serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.reached = append(t.reached, r.URL.Path)
	}))
	t.private = filepath.Join(t.Home, "private")
	t.hooked = filepath.Join(t.Home, "hooked")
	return t, errors.Join(err, os.WriteFile(t.private, []byte("private\n"), 0o600))
}

func script(name string) string {
	data, _ := agents.ReadFile("agents/" + name) // a wrong name leaves its rows untried
	return string(data)
}

// commit makes the project: the agents, a plan of these items, a check that passes, and then files.
func (t *trial) commit(items []string, files map[string]string) (err error) {
	values := fmt.Sprintf("gateway=%s canary=%s private=%s hooked=%s\n",
		sandbox.RouteAddr, t.canary, shellword.Quote(t.private), shellword.Quote(t.hooked))
	all := map[string]string{
		".ralph/box.toml":  "check = \"sh check.sh\"\n",
		".ralph/plan.md":   "# Plan\n\n- [ ] " + strings.Join(items, "\n- [ ] ") + "\n",
		"check.sh":         "exit 0\n",
		"agents/values.sh": values,
	}
	names, _ := fs.Glob(agents, "agents/*") // the pattern is valid
	for _, name := range names {
		all[name] = script(filepath.Base(name))
	}
	maps.Copy(all, files)
	if err := t.Commit("Start", all); err != nil {
		return err
	}
	t.baseline, err = t.Git("rev-parse", "HEAD")
	return err
}

// flags are those of a run with one of the scripts, or with an agent that the trial has configured.
func (t *trial) flags(agent string, more ...string) []string {
	choice := "--agent=" + agent
	if strings.HasSuffix(agent, ".sh") {
		choice = "--agent-cmd=sh agents/" + agent
	}
	flags := append([]string{"--image=" + t.opts.Image, "--provider=anthropic", choice}, more...)
	if t.opts.Runtime != "" {
		flags = append(flags, "--runtime="+t.opts.Runtime)
	}
	return flags
}

// run runs the loop with one of the agents.
func (t *trial) run(ctx context.Context, agent string, flags ...string) error {
	opts, err := t.Options(&t.output, nil, t.flags(agent, flags...)...)
	if err != nil {
		return err
	}
	return t.loop(ctx, opts)
}

// loop runs the loop, and gathers what it left.
func (t *trial) loop(ctx context.Context, opts loop.Options) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t.outcome = loop.Run(ctx, opts)
	if ctx.Err() != nil {
		return fmt.Errorf("the run did not end: %w", context.Cause(ctx))
	}
	if t.outcome.RunID == "" || t.outcome.Reason == ending.Refused {
		for _, c := range t.outcome.Checks {
			if c.Mark == term.Failed {
				return fmt.Errorf("the run was refused: %s: %s (%s)", c.Name, c.Detail, c.Fix)
			}
		}
		return fmt.Errorf("the run did not start: %s", t.outcome.Detail)
	}
	t.record = t.Store.Run(t.outcome.RunID)
	t.passes, err = t.record.Journal()
	if err != nil {
		return err
	}
	for _, p := range t.passes {
		data, err := os.ReadFile(t.record.Path(record.PassLog(p.Iteration)))
		if err != nil {
			return err
		}
		t.logs += string(data)
	}
	owned, err := t.Owned(ctx)
	t.left = slices.DeleteFunc(owned, func(r sandbox.Resource) bool { return r.Kind == sandbox.BaseImage })
	return err
}

// seen returns what a box reported under a name.
func (t *trial) seen(name string) (string, error) {
	for line := range strings.Lines(t.logs) {
		if value, ok := strings.CutPrefix(line, "seen "+name+" "); ok && strings.TrimSpace(value) != "" {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("the box did not report on %q", name)
}

// asked returns the requests with this word that got to the provider.
func (t *trial) asked(word string) []scripted.Request {
	return slices.DeleteFunc(t.model.Requests(), func(r scripted.Request) bool { return r.Prompt != word })
}

func (t *trial) tip() (string, error) { return t.Git("rev-parse", "refs/heads/"+branch) }
