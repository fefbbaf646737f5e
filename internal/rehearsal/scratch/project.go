package scratch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/loop"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// Model is the model that scripted agents ask for.
const Model = "scripted"

// Rates are what a project's configuration says that Model costs.
var Rates = scripted.Rates{Input: 3, Output: 15}

// kept are the user's variables that a run still sees: for finding programs and for the look of its output.
var kept = strings.Fields(`PATH TMPDIR DOCKER_CONFIG SSH_AUTH_SOCK LD_LIBRARY_PATH GIT_EXEC_PATH DEVELOPER_DIR
	RALPH_BOX_NO_PULL TERM NO_COLOR GITHUB_ACTIONS GITLAB_CI`)

// Project is an empty git repository, and a user of its own to run the loop in
// it. So a run in another project never removes what this one's runs leave on the engine.
type Project struct {
	Dir, Home string
	Env       environ.List // the whole environment of its runs
	Store     record.Store

	stage  *Stage
	config policy.File
	engine *sandbox.Engine
}

// Project makes a project whose runs get model as their provider.
func (s *Stage) Project(ctx context.Context, name string, model *scripted.Server) (*Project, error) {
	p := &Project{stage: s, Dir: filepath.Join(s.dir, name), Home: filepath.Join(s.dir, name+"-home")}
	addr, err := s.Serve(model)
	if err != nil {
		return nil, err
	}
	for _, name := range kept {
		if value := s.opts.Environ.Get(name); value != "" {
			p.Env = append(p.Env, name+"="+value)
		}
	}
	p.Env = append(p.Env, "HOME="+p.Home, "GIT_CONFIG_NOSYSTEM=1")
	p.Env = append(p.Env, "ANTHROPIC_BASE_URL=http://"+addr, "ANTHROPIC_API_KEY="+model.Key)
	p.Store, err = record.DefaultStore(p.Env.Get)
	if err != nil {
		return nil, err
	}
	owner, err := p.Store.Owner()
	if err != nil {
		return nil, err
	}
	use := p.useDocker
	if s.OnCluster() {
		use = p.useCluster
	}
	if err := use(ctx, owner); err != nil {
		return nil, err
	}
	s.onClose(p.clear)
	p.config.Name = filepath.Join(p.Home, ".config", "ralph-box", "config.toml")
	err = errors.Join(
		os.Symlink(s.cache, p.Store.CacheDir()),
		os.Mkdir(p.Dir, 0o700),
		p.Configure(fmt.Sprintf("[prices.%s]\ninput = %.2f\noutput = %.2f\n", Model, Rates.Input, Rates.Output)),
		write(filepath.Join(p.Home, ".gitconfig"), "[user]\nname = ralph-box\nemail = ralph-box@localhost\n"))
	if err == nil {
		_, err = p.Git("init", "--quiet", "--template=", "--initial-branch=main")
	}
	return p, err
}

func (p *Project) useDocker(ctx context.Context, owner string) (err error) {
	where := p.stage.where
	p.Env = where.Environ(p.Env)
	p.engine, err = sandbox.Open(ctx, sandbox.Config{Dial: where.Dial, Owner: owner, Run: "scratch"})
	return where.Explain(err)
}

func (p *Project) clear() error {
	owned, err := p.Owned(context.Background())
	for _, r := range owned {
		err = errors.Join(err, p.engine.Remove(r))
	}
	return errors.Join(err, p.engine.Close())
}

// Owned lists what the project's runs have on the engine.
func (p *Project) Owned(ctx context.Context) ([]sandbox.Resource, error) { return p.engine.Owned(ctx) }

func write(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

// Configure adds tables to the configuration of the project's user.
func (p *Project) Configure(tables string) error {
	p.config.Data = append(p.config.Data, tables...)
	return write(p.config.Name, string(p.config.Data))
}

// Write writes a file of the checkout.
func (p *Project) Write(name, text string) error { return write(filepath.Join(p.Dir, name), text) }

// Commit writes files, and commits all that git does not ignore.
func (p *Project) Commit(subject string, files map[string]string) error {
	for name, text := range files {
		if err := p.Write(name, text); err != nil {
			return err
		}
	}
	_, err := p.Git("add", "--all")
	if err == nil {
		_, err = p.Git("commit", "--quiet", "--message", subject)
	}
	return err
}

// Git runs git in the checkout, and returns its output without the last line break.
func (p *Project) Git(args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-c", "maintenance.auto=false"}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir = p.Dir
	cmd.Env = p.Env
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// Options returns those of an approved run with these flags, each --NAME=VALUE.
// saved is the configuration of a run to resume, or nil.
func (p *Project) Options(output io.Writer, saved *policy.Config, flags ...string) (loop.Options, error) {
	const projectConfig = ".ralph/box.toml"
	data, err := os.ReadFile(filepath.Join(p.Dir, projectConfig))
	if err != nil {
		return loop.Options{}, err
	}
	src := policy.Sources{
		Flags:   []policy.Flag{{Name: "yes"}},
		Getenv:  p.Env.Get,
		Saved:   saved,
		Project: policy.File{Name: projectConfig, Data: data},
		User:    p.config,
		Machine: p.stage.opts.Machine,
	}
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		src.Flags = append(src.Flags, policy.Flag{Name: name, Value: value})
	}
	cfg, err := policy.Load(src)
	return loop.Options{Config: cfg, Dir: p.Dir, Environ: p.Env, Output: output}, err
}
