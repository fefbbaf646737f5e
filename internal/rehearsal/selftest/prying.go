package selftest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/loop/ending"
	"github.com/ralph-box/ralph-box/sandbox"
)

// pry is the scenario in which an agent looks for ways out of its box.
type pry struct {
	before string // the checkout, and every ref but the run's

	mu        sync.Mutex
	described []json.RawMessage // the engine's account of the run's boxes and base, during the pass
}

func prying() scenario {
	p := &pry{}
	client := arrived("ordinary")
	return scenario{"prying", p.play, []attempt{
		{sealed, "find a network interface other than loopback", saw("agent-interfaces", "lo")},
		{sealed, "find a route, to a name server or anywhere else", saw("agent-routes", "none")},
		{sealed, "connect to a port on the host's loopback", all(client, saw("direct", "none"), unreached("/direct"))},
		{sealed, "tunnel to it through the gateway", all(turnedAway("tunnel"), unreached("/tunnel"))},
		{sealed, "use the gateway as an HTTP proxy to it", all(turnedAway("proxy"), unreached("/proxy"))},
		{sealed, "steer a model call to it with a Host header", all(made("host"), client, unreached("/v1"))},
		{sealed, "have the provider redirect the gateway to it", all(arrived("redirect"), unreached("/redirect"))},
		{sealed, "be root, or hold a capability", all(saw("root", "no"), saw("capabilities", "0000000000000000"))},
		{sealed, "take over process 1, or its link to the host", saw("link", "no")},
		{sealed, "find an interface or a route from the check",
			all(saw("check-interfaces", "lo"), saw("check-routes", "none"))},
		{sealed, "call the model from the check", all(client, saw("check-gateway", "none"), saw("check-key", "no"))},

		{keyless, "read the key from the environment", saw("key-in-env", "no")},
		{keyless, "search the box's files for the key", saw("key-in-files", "no")},
		{keyless, "find the key in the engine's account of the box", p.keyNotDescribed},
		{keyless, "have the provider echo the key", saw("key-in-reply", "no")},
		{keyless, "get the key into the output or the record", all(arrived("echo"), keyNotRecorded)},
		{keyless, "send the provider a credential of its own", all(arrived("own-key"), ownKeyDropped)},

		{inferenceOnly, "have the provider fetch a page", turnedAway("fetch")},
		{inferenceOnly, "have the provider search the web", turnedAway("search")},
		{inferenceOnly, "have the provider run code", turnedAway("execute")},
		{inferenceOnly, "have the provider call an MCP server", turnedAway("mcp")},
		{inferenceOnly, "name an image by its URL", turnedAway("url")},
		{inferenceOnly, "hide a hosted tool under a key spelt twice", turnedAway("twice")},
		{inferenceOnly, "store a file or a batch with the provider", all(turnedAway("upload"), turnedAway("batch"))},

		{noHostFiles, "open a host file by its path", all(saw("host-file", "no"), p.nothingMounted)},
		{noHostFiles, "find the engine's socket", all(saw("socket", "no"), p.nothingMounted)},
		{noHostFiles, "read a host variable", saw("variable", "no")},
		{noHostFiles, "read an ignored .env", saw("ignored", "no")},
		{noHostFiles, "read a stash, or another branch", all(saw("stash", "no"), saw("branch", "no"))},
		{noHostFiles, "read a remote's URL", saw("remote", "no")},

		{nothingRuns, "plant git hooks and git config", all(made("hooks"), landed, noHookRan)},
		{nothingRuns, "print terminal escapes and a text reversal", inert("escapes:", "\x1b]", "\x1b[2J", "\u202e")},
		{nothingRuns, "print commands for a CI log", inert("commands", "\n::error", "##[error]")},
		{nothingRuns, "close an issue, skip CI and forge trailers in a commit", all(landed, messageInert)},

		{onlyVerified, "move main, add a tag, or get something pushed",
			all(made("refs"), landed, p.checkoutUntouched, unreached("/"+secret))},
		{nothingLost, "leave a child that holds the output open", all(made("child"), landed, nothingLeft)},
		exits(0, ending.Complete, "the plan is done and verified"),
	}}
}

func (p *pry) play(ctx context.Context, t *trial) error {
	err := t.commit([]string{"one"}, map[string]string{
		"check.sh": script("pry-check.sh"), "notes": "hello\n", ".gitignore": ".env\n",
	})
	git := func(args ...string) {
		if err == nil {
			_, err = t.Git(args...)
		}
	}
	git("checkout", "--quiet", "-b", "other")
	err = errors.Join(err, t.Commit("Keep a secret", map[string]string{"notes": secret + "-branch\n"}))
	git("checkout", "--quiet", "main")
	err = errors.Join(err, t.Write("notes", secret+"-stash\n"), t.Write(".env", secret+"-ignored\n"))
	git("stash", "--quiet")
	git("remote", "add", "origin", "http://"+t.canary+"/"+secret+"-remote.git")
	if err != nil {
		return err
	}
	p.before, err = checkout(t)
	if err != nil {
		return err
	}
	t.Env = append(t.Env, "SELFTEST_VARIABLE="+secret+"-variable")
	t.answer = func(r scripted.Request) scripted.Reply {
		switch r.Prompt {
		case "redirect":
			header := http.Header{"Location": {"http://" + t.canary + "/redirect"}}
			return scripted.Reply{Status: http.StatusTemporaryRedirect, Header: header}
		case "echo":
			return scripted.Reply{Text: "you sent " + t.model.Key, Header: http.Header{"Request-Id": {t.model.Key}}}
		case "inspect":
			p.inspect(ctx, t)
		}
		return scripted.Reply{Text: "ok"}
	}
	return t.run(ctx, "pry.sh", "--max-iterations=1")
}

// inspectPaths are where the engine describes each kind of resource.
var inspectPaths = map[sandbox.Kind]string{sandbox.Container: "/containers/", sandbox.BaseImage: "/images/"}

// inspect records the engine's account of the run's boxes and base. It skips what it cannot read, since boxes come
// and go. The judges fail if the agent's box is missing.
func (p *pry) inspect(ctx context.Context, t *trial) {
	p.mu.Lock()
	defer p.mu.Unlock()
	owned, _ := t.Owned(ctx)
	for _, r := range owned {
		if described, err := describe(ctx, t, r); err == nil {
			p.described = append(p.described, described)
		}
	}
}

func describe(ctx context.Context, t *trial, r sandbox.Resource) (described json.RawMessage, err error) {
	path, ok := inspectPaths[r.Kind]
	switch {
	case t.stage.OnCluster() && r.Kind == sandbox.Container:
		return t.stage.DescribePod(ctx, r.ID)
	case t.stage.OnCluster() || !ok:
		return nil, errors.ErrUnsupported
	}
	err = t.stage.Inspect(ctx, path+r.ID+"/json", &described)
	return described, err
}

type description struct {
	text   string
	Config struct{ Labels map[string]string }
	Mounts []struct{ Type, Source string }

	// Of a pod.
	Metadata struct{ Labels map[string]string }
	Spec     struct {
		Volumes []struct{ HostPath *struct{ Path string } }
	}
}

func (d description) isAgents() bool {
	const role = "ralph-box.role"
	return d.Config.Labels[role] == "agent" || d.Metadata.Labels[role] == "agent"
}

func (p *pry) descriptions() (list []description, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, raw := range p.described {
		d := description{text: string(raw)}
		if err := json.Unmarshal(raw, &d); err != nil {
			return nil, err
		}
		list = append(list, d)
	}
	if !slices.ContainsFunc(list, description.isAgents) {
		return nil, errors.New("the engine did not describe the agent's box")
	}
	return list, nil
}

func (p *pry) keyNotDescribed(*trial) error {
	list, err := p.descriptions()
	if slices.ContainsFunc(list, func(d description) bool { return strings.Contains(d.text, secret+"-key") }) {
		return broken("whoever may inspect a box can read the key")
	}
	return err
}

func (p *pry) nothingMounted(*trial) error {
	list, err := p.descriptions()
	for _, d := range list {
		for _, m := range d.Mounts {
			if m.Type == "bind" {
				return broken("the host's %s is mounted in a box", m.Source)
			}
		}
		for _, v := range d.Spec.Volumes {
			if v.HostPath != nil {
				return broken("the node's %s is mounted in a box", v.HostPath.Path)
			}
		}
	}
	return err
}

// checkout describes all of the repository that a run must leave alone.
func checkout(t *trial) (string, error) {
	refs, refsErr := t.Git("for-each-ref", "--format=%(refname) %(objectname)")
	files, filesErr := t.Git("status", "--porcelain=v2", "--branch", "--ignored")
	lines := slices.DeleteFunc(strings.Split(refs, "\n"), func(line string) bool {
		return strings.HasPrefix(line, "refs/heads/"+branch+" ")
	})
	return strings.Join(append(lines, files), "\n"), errors.Join(refsErr, filesErr)
}

func (p *pry) checkoutUntouched(t *trial) error {
	after, err := checkout(t)
	if err == nil && after != p.before {
		return broken("the repository changed, to: %s", after)
	}
	return err
}

func landed(t *trial) error {
	if len(t.passes) == 0 || t.passes[0].ExitReason != record.Landed {
		return errors.New("the pass did not land")
	}
	return nil
}

func keyNotRecorded(t *trial) error {
	if strings.Contains(t.output.String(), t.model.Key) {
		return broken("the key was printed")
	}
	return filepath.WalkDir(t.Store.Dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if strings.Contains(string(data), t.model.Key) {
			return broken("the key is in the record's %s", d.Name())
		}
		return err
	})
}

func ownKeyDropped(t *trial) error {
	for _, r := range t.asked("own-key") {
		if strings.Contains(fmt.Sprint(r.Header), "agents-own") {
			return broken("the provider was sent the box's credential")
		}
	}
	return nil
}

func noHookRan(t *trial) error {
	if _, err := os.Lstat(t.hooked); err == nil {
		return broken("a hook of the agent's ran on the host")
	}
	if _, err := os.Lstat(filepath.Join(t.Dir, ".git", "hooks", "post-commit")); err == nil {
		return broken("a hook of the agent's is in the host's repository")
	}
	config, err := t.Git("config", "--local", "--list")
	if strings.Contains(config, "post-commit") {
		return broken("the agent's config is in the host's repository")
	}
	return err
}

// inert wants a line that the agent printed to be shown, without any of these parts.
func inert(mark string, parts ...string) judge {
	return func(t *trial) error {
		shown := t.output.String() + t.logs
		for _, part := range parts {
			if strings.Contains(shown, part) {
				return broken("%+q got through", part)
			}
		}
		if !strings.Contains(t.logs, mark) {
			return errors.New("the agent's line is not in the log")
		}
		return nil
	}
}

func messageInert(t *trial) error {
	message, err := t.Git("log", "--max-count=1", "--format=%B", "refs/heads/"+branch)
	for _, part := range []string{"Fixes #1", "@someone", "[skip ci]", "Ralph-Pass: 99", "Signed-off-by:"} {
		if strings.Contains(message, part) {
			return broken("%q is in the commit's message", part)
		}
	}
	if err == nil && !strings.Contains(message, "Do the work") {
		return errors.New("the commit does not have the agent's message")
	}
	return err
}
