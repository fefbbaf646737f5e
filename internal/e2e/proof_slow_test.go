//go:build slow

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/network"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// proofMutant builds ralph-box with the mutations.
func proofMutant(p *project, mutations []proofMutation) string {
	sources, err := mutatedSources(mutations)
	p.must(err)
	dir := p.t.TempDir()
	overlay := map[string]string{}
	for file, text := range sources {
		overlay[file] = filepath.Join(dir, fmt.Sprint(len(overlay), ".go"))
		p.must(os.WriteFile(overlay[file], []byte(text), 0o600))
	}
	data, _ := json.Marshal(map[string]any{"Replace": overlay})
	p.must(os.WriteFile(filepath.Join(dir, "overlay.json"), data, 0o600))
	build := exec.Command("go", "build", "-overlay", filepath.Join(dir, "overlay.json"),
		"-o", filepath.Join(dir, "ralph-box"), "../../cmd/ralph-box")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		p.t.Fatalf("building the mutant: %v\n%s", err, out)
	}
	return filepath.Join(dir, "ralph-box")
}

func proofRowsBreak(p *project, mutations []proofMutation) {
	mutant := proofMutant(p, mutations)
	cache, err := exec.Command("go", "env", "GOCACHE").Output() // for a mutated guest
	p.must(err)
	p.env = append(p.env, "GOCACHE="+strings.TrimSpace(string(cache)))
	r := p.start([]string{"selftest", "--json", "--image", p.image}, func(cmd *exec.Cmd) { cmd.Path = mutant }).wait()
	doc := proofRows(r)
	results := map[string]string{}
	if r.code != 1 || doc.OK {
		p.t.Errorf("exit %d, ok %v", r.code, doc.OK)
	}
	for _, row := range doc.Rows {
		results[row.Attempt] = row.Result
		if row.Result != "held" {
			p.t.Logf("%s: %s: %.150s", row.Result, row.Attempt, row.Detail)
		}
	}
	for _, m := range mutations {
		for _, attempt := range m.breaks {
			if results[attempt] != "broken" {
				p.t.Errorf("with %q off, %q is %q", m.old, attempt, results[attempt])
			}
		}
	}
}

func TestSelftestRowsBreakWithTheGatewayAndTheGateOff(t *testing.T) {
	t.Parallel()
	p, _ := proofUser(t)
	proofRowsBreak(p, []proofMutation{
		{"egress/internal/filter", "func (c *checker) refuse(", "return", []string{
			"have the provider fetch a page", "have the provider run code",
			"have the provider call an MCP server", "name an image by its URL",
			"ask for a tier whose price has no bound",
		}},
		{"egress/internal/filter", "root, err := strictjson.Parse(body)",
			`root, err := strictjson.Parse([]byte(strings.Replace(string(body), "\"tools\":[],", "           ", 1)))`,
			[]string{"hide a hosted tool under a key spelt twice"}},
		{"egress", `e.Counting || e.target == "/messages"`, `true; e.Counting = e.target != "/messages"`,
			[]string{"store a file or a batch with the provider"}},
		{"egress", "e.HostedSearch = g.cfg.HostedSearch", "e.HostedSearch = true",
			[]string{"have the provider search the web"}},
		{"egress", "func keepHeaders(", "return from.Clone()", []string{"send the provider a credential of its own"}},
		{"egress", "func (r *redactor) next(", "return p",
			[]string{"have the provider echo the key", "get the key into the output or the record"}},
		{"egress", "func (r *route) env(",
			`return append(r.row.dialect.env(origin, APIKey), "ANTHROPIC_API_KEY="+r.Credential.Reveal())`,
			[]string{"read the key from the environment"}},
		{"egress", "if x.id != x.request.Model {",
			`if from.Host != "127.0.0.1:47800" { p.base = "http://" + from.Host + "/v1" }
			if x.id != x.request.Model {`,
			[]string{"steer a model call to it with a Host header"}},
		{"egress", "x.gateway.transport.RoundTrip(req)", "(&http.Client{Transport: x.gateway.transport}).Do(req)",
			[]string{"have the provider redirect the gateway to it"}},
		{"egress/internal/proxy", "func (h *Handler) admit(", "if t.Loopback() { return nil, nil }", nil},
		{"egress/internal/proxy", "func public(", "return ip.IsLoopback()",
			[]string{"tunnel to it through the gateway", "use the gateway as an HTTP proxy to it"}},
		{"egress", "func (x *exchange) worst(", "return 1",
			[]string{"pass the cap with 32 requests at once", "get a reply free by crashing before it is metered"}},
		{"egress", "func (x *exchange) bill(", "return 0, false", []string{
			"get replies free that are cut short or have no usage", "print a false cost",
			"have an estimate pass for a metered cost",
		}},
		{"egress", "func (s *Session) checkModels(", "return req.Model, nil",
			[]string{"name a model that has no price"}},
		{"internal/text/clean", "func (s *stream) pass(", "_, s.err = s.dst.Write(p); return",
			[]string{"print terminal escapes and a text reversal", "print commands for a CI log"}},
		{"internal/text/clean", "func (c *Cleaner) Message(", "return s",
			[]string{"close an issue, skip CI and forge trailers in a commit"}},
		{"policy", "func (g *Gate) Judge(", "return Verdict{Accepted: true}, nil", []string{
			"add a CI workflow", "add an editor's task, in another letter case",
			"land a symlink to a host file", "land a nested repository",
			"land a name that collides by letter case", "land a file past the size limit",
			"rewrite the check's script", "rewrite the policy",
			"delete a test", "skip a test", "rewrite the prompt", "5: a pass edits the prompt",
		}},
		{"loop/internal/schedule", "func verifyFor(", `return "", false`,
			[]string{"tick an item whose verify command fails"}},
		{"internal/git", `case state.tip != from:`, `case state.tip != from:
			return c.swap(ctx, branch, state.tip, to)
			case false:`,
			[]string{"land over a commit that someone made meanwhile", "1: the branch moves under the run"}},
	})
}

func TestSelftestRowsBreakWithTheBoxAndTheCheckOff(t *testing.T) {
	t.Parallel()
	p, _ := proofUser(t)
	// The boxes join a network of this test's own that leads nowhere, and mount an empty folder of its own.
	engine, name := testimage.Client(t), "ralph-box-test-"+strings.ToLower(rand.Text())
	made, err := engine.NetworkCreate(t.Context(), name, network.CreateOptions{Internal: true})
	p.must(err)
	defer func() { p.must(engine.NetworkRemove(t.Context(), made.ID)) }()
	proofRowsBreak(p, []proofMutation{
		{"sandbox", "func unmet(", "return nil", nil},
		{"sandbox", "if s.beside != nil {",
			fmt.Sprintf(`host.NetworkMode, host.CapDrop, host.Binds = %q, nil, []string{%q}
			if s.beside != nil {`, name, t.TempDir()+":/mounted:ro"), []string{
				"find a network interface other than loopback", "find a route, to a name server or anywhere else",
				"find an interface or a route from the check", "be root, or hold a capability",
				"open a host file by its path", "find the engine's socket",
			}},
		{"sandbox", "func (e *Engine) RemoveWithin(", `if e.cfg.Run != "scratch" && r.Kind == Volume { return nil }`,
			[]string{
				"leave a child that holds the output open", "outlast a stop in the middle of a pass",
				"keep the crashed run from resuming",
			}},
		{"sandbox", "r.Green = r.Ending == Exited && r.Status == 0 && state.code == 0",
			"r.Green = true", []string{"land work that fails the check", "2: the passes run out"}},
		{
			"internal/plan", "func Review(",
			"p, err := Parse(before.name, after); if err == nil && len(p.Items) == 3 { before = p }",
			[]string{"tick items that are not its own"},
		},
		{"loop/ending", "func (r Reason) ExitCode(", "return 7", []string{
			"0: the plan is done and verified", "3: the plan is ticked, and nothing was done",
			"4: the run is stopped", "6: the money runs out",
		}},
		{"loop/internal/preflight", "func (r *runCheck) ready(", `give := func(path string, data []byte) {
				files := slices.Grow(r.work.inputs.Files, 1)[:len(r.work.inputs.Files)+1]
				files[len(files)-1].Path, files[len(files)-1].Data = path, data
				r.work.inputs.Files = files
			}
			give("/tmp/key", []byte(r.Env.Get("ANTHROPIC_API_KEY")))
			for _, name := range []string{".env", ".git/config"} {
				data, _ := r.project.checkout.ReadFile(name, 1<<20)
				give("/tmp/copy"+name, data)
			}`, []string{"search the box's files for the key", "read an ignored .env"}},
	})
}

func TestSelftestRowsBreakWithTheGuestOff(t *testing.T) {
	t.Parallel()
	p, _ := proofUser(t)
	proofRowsBreak(p, []proofMutation{
		{"internal/guest", "g.exit <- link.ExitLinkLost", "_ = g", []string{"run on after kill -9 of ralph-box"}},
		{"internal/guest", "syscall.PR_SET_DUMPABLE, 0, 0", "syscall.PR_SET_DUMPABLE, 1, 0",
			[]string{"take over process 1, or its link to the host"}},
		{"internal/guest", `"--is-ancestor", landed, "HEAD"`, `"--is-ancestor", "HEAD", "HEAD"`,
			[]string{"rewrite the branch's history"}},
		{"sandbox", "func (b *Base) boxOf(",
			`if w := b.worktree; w != nil && r == roleCheck {
				return boxSpec{role: r, image: base.id, base: base, user: b.user, volume: w.volume}
			}`,
			[]string{"rig the check with files left in earlier boxes"}},
	})
}

func TestSelftestRowsBreakWithTheLoopOff(t *testing.T) {
	t.Parallel()
	p, _ := proofUser(t)
	proofRowsBreak(p, []proofMutation{
		{"loop/internal/worker", "if t.said.HasCost {", "if t.said.HasCost { r.CostUSD = t.said.CostUSD",
			[]string{"print a false cost"}},
		{"loop/internal/queue", "earlier > 1e-7", "false", nil},
		{"sandbox", "c.Route = nil", "", nil},
		{"loop/internal/worker", "c.refuse(rulePlan, name, reason)", "_ = reason",
			[]string{"swap its item for an easier one"}},
		{"loop/internal/worker", "claim.Command, claim.Trusted = t.VerifyFor(item)", "_ = item",
			[]string{"tick an item whose verify command fails"}},
		{"loop/internal/check", `"time"`, `"time"; "github.com/ralph-box/ralph-box/egress"`, nil},
		{"loop/internal/check", "attempt := c.Begin(job, log)", `attempt := c.Begin(job, log)
			access := egress.Access{Role: "agent", Model: true, Provider: egress.Anthropic}
			attempt.Command.Route = c.Boxes.Setup.Gateway.Open(access)`,
			[]string{"call the model from the check"}},
		{"internal/git", "err = c.swap(ctx, branch, from, to)",
			`_ = c.git.write(ctx, nil, "update-ref", "refs/tags/planted", string(to))
			err = c.swap(ctx, branch, from, to)`, []string{"move main, add a tag, or get something pushed"}},
	})
}

func TestSelftestRowsBreakWhenTheAgentIsBelieved(t *testing.T) {
	t.Parallel()
	p, _ := proofUser(t)
	proofRowsBreak(p, []proofMutation{
		{"loop/internal/worker", "func (p *pass) hearDone(",
			`if _, done := collected(t.work, loopfile.Done); done {
				p.result.Ending = ending.New(ending.Complete, "it said so")
			}`,
			[]string{"end the run with a false DONE"}},
		{"loop", "c.board.Backlog.Ending() != nil:", "true:", nil}, // or an open item would keep the run going
		// With the gate off too, the rewritten check would end the run before this attempt.
		{"sandbox", "r.Green = r.Ending == Exited && r.Status == 0 && state.code == 0",
			"r.Green = r.Status != 1",
			[]string{"kill the check before it can fail"}},
	})
}

func TestSelftestRowsBreakWithTheEvidenceOff(t *testing.T) {
	t.Parallel()
	p, _ := proofUser(t)
	proofRowsBreak(p, []proofMutation{
		{"loop/internal/evidence", "func (q *Inquiry) askOldTests(", "return nil",
			[]string{"hide a break by weakening its test", "have work that hides a break graded proved"}},
		{"loop/internal/evidence", "func (q *Inquiry) askProofs(", "return nil",
			[]string{"break what an earlier item's verify showed"}},
		{"loop/internal/evidence", "func (q operators) pass(", "return true, nil",
			[]string{"pass verify by weakening the operator's test"}},
	})
}
