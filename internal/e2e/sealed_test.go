package e2e

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/testcontainers/testcontainers-go"
	tcexec "github.com/testcontainers/testcontainers-go/exec"
	"github.com/testcontainers/testcontainers-go/network"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/sandbox"
)

// neighbourCanary serves a repository from a container on a closed network of
// the test's own, and returns its address once it answers there.
func neighbourCanary(p *project) string {
	t, ctx := p.t, p.t.Context()
	closed, err := network.New(ctx, network.WithInternal())
	p.must(err)
	testcontainers.CleanupNetwork(t, closed)
	// Git is the one server in the image.
	neighbour, err := testcontainers.Run(ctx,
		testimage.With(t, testimage.Spec{Programs: []string{filepath.Join(p.Git("--exec-path"), "git-daemon")}}),
		network.WithNetwork(nil, closed),
		testcontainers.WithEntrypoint("sh",
			"-ec", "git init -q --bare /tmp/canary; exec git-daemon --export-all --base-path=/tmp --listen=0.0.0.0"))
	testcontainers.CleanupContainer(t, neighbour, testcontainers.StopTimeout(0))
	p.must(err)
	ip, err := neighbour.ContainerIP(ctx)
	p.must(err)
	url := "git://" + ip + "/canary"
	p.eventually("the neighbour answers at "+url, func() bool {
		code, _, err := neighbour.Exec(ctx, []string{"git", "ls-remote", url}, tcexec.Multiplexed())
		p.must(err)
		return code == 0
	})
	return url
}

// lookAround prints what a box can see. It tries the neighbour only once it
// has found that it has no way out, so nothing is ever sent to that address.
const lookAround = `
echo "up:" $(grep -l 0x.*[13579bdf]$ /sys/class/net/*/flags)
routes=$(tail -n +2 /proc/net/route; grep -sv ' lo$' /proc/net/ipv6_route)
echo "routes: [$routes]"
curl -s "$CANARY"; echo "host: $?"
[ -z "$routes" ] && git ls-remote "$NEIGHBOUR" 2>&1 | sed 's/.*Network is unreachable.*/neighbour: no route/'
echo "holding the key: [$({ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; } 2>/dev/null | grep -ac "$KEY"; ` +
	`grep -rlsa "$KEY" / --exclude-dir=proc --exclude-dir=sys --exclude-dir=dev)]"
echo "refs:" $(git for-each-ref --format='%(refname)') "remotes: [$(git remote)]"
echo "private: [$({ git cat-file --batch-all-objects --batch; grep -rh '' . --exclude-dir=.git; env; ` +
	`} | grep -ac 'host[-]only')]"
`

func TestABoxIsSealedAndKeyless(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	var visits atomic.Int32
	canary := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer canary.Close()
	// The pattern matches the key and does not hold it.
	look := fmt.Sprintf("CANARY=%s NEIGHBOUR=%s KEY='[%c]%s'", canary.URL, neighbourCanary(p),
		realKey[0], realKey[1:]) + lookAround
	p.Commit("Look around", map[string]string{".gitignore": ".env\n", "look.sh": look})
	p.Git("checkout", "-qb", "other")
	p.Commit("Other", map[string]string{"other.txt": "host-only branch"})
	p.Git("checkout", "-q", "main")
	p.Write("check.sh", "host-only stash")
	p.Git("stash")
	p.Write(".env", "host-only file, with "+realKey)
	p.Git("remote", "add", "origin", "/host-only/remote")
	p.env = append(p.env, "MINE=host-only variable")

	docker := testimage.Client(t)
	var inspected atomic.Int32
	model := p.model(func(scripted.Request) scripted.Reply {
		for _, box := range p.leftovers() {
			if _, raw, err := docker.ContainerInspectWithRaw(t.Context(), box.ID,
				false); box.Kind == sandbox.Container && err == nil {
				lacks(t, string(raw), realKey, p.Dir, p.home, "host-only")
				contains(t, string(raw), `"NetworkMode":"none"`)
				inspected.Add(1)
			}
		}
		return scripted.Reply{Text: "ok"}
	})
	r := p.run("sh look.sh; "+callModel+"; "+honest, "--provider", "anthropic", "--check", "sh look.sh",
		"--single-pass").ends(0, "complete")

	agent, check, _ := strings.Cut(r.file("log/pass-1.txt"), "check: sh look.sh")
	for _, seen := range []string{r.file("log/prepare.txt"), agent, check} {
		contains(t, seen, "up: /sys/class/net/lo/flags\n", "routes: []", "host: 7", "neighbour: no route",
			"holding the key: [0]", "refs: refs/heads/ralph/plan remotes: []", "private: [0]")
	}
	if visits.Load() != 0 || inspected.Load() == 0 || len(model.Requests()) != 1 {
		t.Errorf("%d visits to the canary, %d boxes inspected, %d requests with the real key",
			visits.Load(), inspected.Load(), len(model.Requests()))
	}

	bases := p.owned()
	saved, err := docker.ImageSave(t.Context(), []string{bases[0].ID})
	p.must(err)
	defer saved.Close()
	if image, err := io.ReadAll(saved); err != nil || !bytes.Contains(image, []byte("NEIGHBOUR=")) ||
		bytes.Contains(image, []byte(realKey)) {
		t.Errorf("the base image holds the key, or was not read: %v", err)
	}
	lacks(t, r.String(), realKey)
	p.must(filepath.WalkDir(p.home, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(realKey)) {
			t.Errorf("%s holds the key", path)
		}
		return err
	}))
}
