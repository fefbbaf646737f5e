package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/agents/supply"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// madeUpClaude does an item, and leaves its name and its PATH in the work.
func madeUpClaude(name string) string {
	return `#!/bin/sh
set -e
[ "$1" != --version ] || exit 0
[ ! -e block ] || { echo the-agent-waits >&2; sleep 600; }
echo ` + name + ` > who; echo "$PATH" > path
grep ' /ralph-box/agents/' /proc/mounts > mounts || true
` + honest + `
echo '{"type":"result","subtype":"success","is_error":false,"result":"Done."}'
`
}

func imageWithClaude(t testing.TB) string {
	return testimage.With(t,
		testimage.Spec{Files: map[string]testimage.File{"/usr/bin/claude": {Data: madeUpClaude("own"), Mode: 0o755}}})
}

// npmMirror has release 1.2.3 of every package, which holds one program as claude.
type npmMirror struct {
	*httptest.Server
	tarball   []byte
	requests  atomic.Int32
	downloads atomic.Int32
	stall     atomic.Bool // stop half-way through a download
}

// mirror gives the user a registry and a model, and asks for claude 1.2.3.
func (p *project) mirror(program string) *npmMirror {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	files := tar.NewWriter(zipped)
	p.must(files.WriteHeader(&tar.Header{Name: "package/claude", Mode: 0o755, Size: int64(len(program))}))
	_, err := files.Write([]byte(program))
	p.must(err)
	p.must(files.Close())
	p.must(zipped.Close())
	m := &npmMirror{tarball: packed.Bytes()}
	m.Server = httptest.NewServer(m)
	p.t.Cleanup(m.Close)
	p.env = append(p.env, "npm_config_registry="+m.URL)
	p.configure("[agents.claude]\nversion = \"1.2.3\"\n")
	p.model(scripted.Sequence(scripted.Reply{}))
	p.t.Cleanup(func() {
		engine := p.engine()
		defer engine.Close()
		for _, s := range p.stocks() {
			for _, v := range append(s.Volumes, s.Broken...) {
				p.must(engine.RemoveKit(v))
			}
		}
	})
	return m
}

func (m *npmMirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.requests.Add(1)
	if !strings.HasSuffix(r.URL.Path, ".tgz") {
		sum := sha512.Sum512(m.tarball)
		fmt.Fprintf(w, `{"versions":{"1.2.3":{"dist":{"integrity":"sha512-%s"}}}}`,
			base64.StdEncoding.EncodeToString(sum[:]))
		return
	}
	m.downloads.Add(1)
	if !m.stall.Load() {
		_, _ = w.Write(m.tarball)
		return
	}
	_, _ = w.Write(m.tarball[:10])
	w.(http.Flusher).Flush()
	<-r.Context().Done()
}

func (p *project) stocks() []supply.Stock {
	engine := p.engine()
	defer engine.Close()
	stocks, err := supply.CacheIn(p.store.CacheDir()).Stocks(context.Background(), engine)
	p.must(err)
	return stocks
}

func (p *project) claudeArgs(flags ...string) []string {
	return append([]string{"run", "--yes", "--json", "--image", p.image}, flags...)
}

func (p *project) keptNothing() {
	p.t.Helper()
	if stocks := p.stocks(); len(stocks) > 0 {
		p.t.Errorf("it left %+v", stocks)
	}
	equal(p.t, p.leftovers())
}

func TestTheAgentIsFetchedOnceAndOnlyAgentBoxesHaveIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two", "three")
	mirror := p.mirror(madeUpClaude("supplied"))
	const absent = `! command -v claude && ! grep /ralph-box/agents /proc/mounts`
	flags := []string{
		"--single-pass", "--setup", absent, "--check", absent + ` && { [ ! -e path ] || [ "$(cat path)" = "$PATH" ]; }`,
	}

	p.do("run", "--dry-run", "--image", p.image).says("claude 1.2.3 will be supplied", "not pinned")
	p.do("doctor", "--image", p.image).says("claude 1.2.3 will be supplied")
	p.keptNothing()
	if mirror.requests.Load() > 0 {
		t.Error("a dry run or doctor asked the registry")
	}

	first := p.do(p.claudeArgs(flags...)...).ends(0, "single_pass")
	first.says("fetching @anthropic-ai/claude-code-linux-", "claude 1.2.3 is supplied",
		"against the digest that 127.0.0.1")
	equal(t, first.passOutcomes(), "landed")
	contains(t, p.Git("show", "ralph/plan:mounts"), "/ralph-box/agents/claude ", " ro,")

	mirror.Close()
	p.do(p.claudeArgs("--agent-cmd", "exec claude -p", "--single-pass")...).ends(0, "single_pass")
	lacks(t, p.do("resume", "--yes", "--json").ends(0, "complete").stderr, "Supplying the agent")
	equal(t, p.landed("ralph/plan"), "one", "two", "three")
	equal(t, p.leftovers())

	shell := func(flags ...string) string {
		script := func(cmd *exec.Cmd) { cmd.Stdin = strings.NewReader("claude --version && echo found || echo lost") }
		return p.start(append([]string{"shell"}, flags...), script).wait().stdout
	}
	contains(t, shell(), "found")
	contains(t, shell("--check"), "lost")
}

func TestAnImagesOwnAgentWinsUnlessAVersionIsNamed(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two", "three")
	p.image = imageWithClaude(t)
	mirror := p.mirror(madeUpClaude("supplied"))
	for _, flags := range [][]string{nil, {"--agent-cmd", "exec claude -p"}} {
		p.do(p.claudeArgs(append(flags, "--single-pass")...)...).ends(0, "single_pass").says("in place of the image's")
		equal(t, strings.Fields(p.Git("show", "ralph/plan:who")), "supplied")
	}
	p.configure("")
	mirror.Close()
	p.do(p.claudeArgs()...).ends(0, "complete").says("claude is the image's own")
	equal(t, strings.Fields(p.Git("show", "ralph/plan:who")), "own")
}

func TestImageBuildFetchesTheAgentUnlessToldNotTo(t *testing.T) {
	t.Parallel()
	made := madeImage(t)
	p := newProject(t, "one")
	p.Commit("Name the image", map[string]string{
		".devcontainer.json": fmt.Sprintf(`{"image": %q, "containerEnv": {"OWN": %q}}`, p.image, p.home),
	})
	mirror := p.mirror(madeUpClaude("supplied"))
	ref := made(p.do("image", "build", "--no-agent", "--yes").stdout)
	p.keptNothing()
	equal(t, strings.Fields(p.do("image", "build").says("claude 1.2.3 is supplied").stdout), ref)
	mirror.Close()
	p.do("run", "--yes", "--json").ends(0, "complete")
}

func TestAReviewersAgentIsSuppliedToo(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.mirror("#!/bin/sh\necho the-reviewer-ran >&2\n")
	p.start(p.runArgs(honest, "--review", "--review-agent", "claude")).wait().
		says("claude 1.2.3 is supplied", "the-reviewer-ran")
}

func TestAnAgentThatCannotBeSuppliedIsRefusedInPreflight(t *testing.T) {
	t.Parallel()
	oldGlibc := testimage.Spec{
		Files: map[string]testimage.File{
			"/lib/a-first/libc.so.6": {Data: "stable release version 2.17, by", Mode: 0o644},
		},
	}
	for name, c := range map[string]struct {
		config string
		image  testimage.Spec
		says   []string
	}{
		"wrong digest": {
			"", testimage.Spec{}, []string{"has the wrong digest", "this ralph-box pins sha512-", "another mirror"},
		},
		"no such version": {"9.9.9", testimage.Spec{}, []string{"there is no version 9.9.9", "correct `version`"}},
		"no bash":         {"1.2.3", testimage.Spec{NoBash: true}, []string{"has no bash", "install that"}},
		"old glibc":       {"1.2.3", oldGlibc, []string{"needs glibc 2.26 or later", "has glibc 2.17", "newer image"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "one")
			p.image = testimage.With(t, c.image)
			p.mirror(madeUpClaude("supplied"))
			p.configure("")
			if c.config != "" {
				p.configure(fmt.Sprintf("[agents.claude]\nversion = %q\n", c.config))
			}
			p.do(p.claudeArgs()...).ends(5, "refused").says(c.says...)
			p.keptNothing()
		})
	}
}

func TestAnAgentThatDoesNotStartInTheImageIsRefusedEveryTime(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.mirror("#!/bin/sh\necho 'Error loading shared library libstdc++.so.6' >&2; exit 127\n")
	for range 2 {
		p.do(p.claudeArgs()...).ends(5, "refused").
			says("claude 1.2.3 cannot run in the image", "libstdc++.so.6", "use an image with")
	}
	equal(t, p.leftovers())
}

func TestCtrlCEndsADownloadAndTheNextRunFetchesAnew(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	mirror := p.mirror(madeUpClaude("supplied"))
	mirror.stall.Store(true)
	proc := p.start(p.claudeArgs())
	p.eventually("the download begins", func() bool { return mirror.downloads.Load() > 0 })
	proc.signal(syscall.SIGINT)
	lacks(t, proc.wait().stderr, "stalled", "was cut")
	p.keptNothing()
	mirror.stall.Store(false)
	p.do(p.claudeArgs()...).ends(0, "complete")
}

func TestGCKeepsASuppliedAgentUntilItIsLongUnused(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	p.Commit("Block", map[string]string{"block": ""})
	p.mirror(madeUpClaude("supplied"))
	proc := p.start(append(p.claudeArgs(), "--verbose"))
	proc.await("the-agent-waits")
	stock := p.stocks()[0]
	age := func(d time.Duration) {
		then := time.Now().Add(-d)
		p.must(os.Chtimes(filepath.Join(p.store.CacheDir(), "agents", "kits", stock.ID), then, then))
	}
	const day = 24 * time.Hour
	volume, download := "agent volume "+stock.Volumes[0].Name+": ", "agent download "+stock.ID+": "

	age(31 * day)
	p.do("gc").says(volume+"a live run uses it", download+"a live run uses it")
	proc.signal(syscall.SIGKILL)
	proc.wait()
	age(29 * day)
	p.do("gc").says(volume + "a run has used it")
	age(31 * day)
	p.do("gc", "--dry-run").says("would remove", volume+"no run has used it", download+"no run has used it")
	if stocks := p.stocks(); len(stocks) != 1 || len(stocks[0].Volumes) != 1 || stocks[0].Bytes == 0 {
		t.Fatalf("before the last gc there is %+v", stocks)
	}
	p.do("gc")
	p.keptNothing()
}
