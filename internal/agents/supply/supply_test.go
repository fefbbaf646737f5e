package supply

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/sandbox"
)

// rig is a user with a cache, and a registry that has one made-up claude.
type rig struct {
	t       *testing.T
	cache   Cache
	env     map[string]string
	tarball []byte
	recipe  recipe
	image   string
	fetched atomic.Int32
}

func integrity(data []byte) digest {
	sum := sha512.Sum512(data)
	return digest("sha512-" + base64.StdEncoding.EncodeToString(sum[:]))
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, cache: CacheIn(t.TempDir()), env: map[string]string{}, image: testimage.Shell(t)}
	r.tarball = gzipped(plainTar(t, file("package/claude", "#!/bin/sh\necho made-up\n")))
	r.recipe = recipe{name: "claude", version: "1.0.0", program: "package/claude",
		archives: []archive{{name: "@maker/claude", version: "1.0.0", digest: integrity(r.tarball)}}}
	r.serve(r.whole)
	engine := r.supplier().Engine
	t.Cleanup(func() {
		for _, v := range r.volumes() {
			must(t, engine.RemoveKit(v))
		}
	})
	return r
}

func (r *rig) whole(w http.ResponseWriter, _ *http.Request) {
	r.fetched.Add(1)
	_, _ = w.Write(r.tarball)
}

func (r *rig) serve(handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	r.env["npm_config_registry"] = server.URL
	r.env["CONDA_CHANNEL_ALIAS"] = server.URL
	return server
}

func (r *rig) open() *sandbox.Engine {
	where, err := endpoint.Resolve(os.Getenv)
	must(r.t, err)
	engine, err := sandbox.Open(context.Background(), sandbox.Config{
		Dial: where.Dial, Owner: "test-" + rand.Text(), Run: "test", CacheDir: r.cache.dir,
		Memory: 512 << 20, Pids: 256,
	})
	must(r.t, err)
	return engine
}

// supplier is that of a new run.
func (r *rig) supplier() *Supplier {
	s := &Supplier{Engine: r.open(), Cache: r.cache, Getenv: func(name string) string { return r.env[name] }}
	r.t.Cleanup(func() {
		must(r.t, s.Close())
		must(r.t, s.Engine.Close())
	})
	return s
}

func (r *rig) provide(s *Supplier) error {
	plan, err := s.Plan(r.t.Context(), r.image, nil, nil)
	if err != nil {
		return err
	}
	plan.Sources = []Source{{Program: r.recipe.name, recipe: &r.recipe}}
	return s.Provide(r.t.Context(), plan)
}

func (r *rig) volumes() []sandbox.KitVolume {
	engine := r.open()
	defer engine.Close()
	volumes, err := r.cache.volumes(context.Background(), engine)
	must(r.t, err)
	return volumes
}

func (r *rig) run(s *Supplier, script string) string {
	r.t.Helper()
	var out bytes.Buffer
	result, err := s.Engine.Try(r.t.Context(), r.image,
		sandbox.Command{Argv: []string{"sh", "-ec", script}, Stdout: &out, Stderr: &out})
	if err != nil || result.Status != 0 {
		r.t.Fatalf("it %s, %v:\n%s", result, err, &out)
	}
	return out.String()
}

// refuses fails the test unless err says all that, and nothing is left.
func (r *rig) refuses(err error, says ...string) {
	r.t.Helper()
	for _, text := range says {
		if err == nil || !strings.Contains(err.Error()+"\n"+hint.Fix(err), text) {
			r.t.Errorf("%q is missing from %v, with the fix %q", text, err, hint.Fix(err))
		}
	}
	drafts, _ := filepath.Glob(r.cache.kitDir("*/*.part"))
	if volumes := r.volumes(); len(volumes) > 0 || len(drafts) > 0 {
		r.t.Errorf("it left %v, %v", volumes, drafts)
	}
}

func TestABadDownloadIsRefusedAndLeavesNothing(t *testing.T) {
	r := newRig(t)
	begin := func(w http.ResponseWriter, size int) {
		w.Header().Set("Content-Length", fmt.Sprint(size))
		_, _ = w.Write(r.tarball[:10])
		w.(http.Flusher).Flush()
	}
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for _, c := range []struct {
		handler    http.HandlerFunc
		cause, fix string
	}{
		{func(w http.ResponseWriter, _ *http.Request) { begin(w, len(r.tarball)) }, "was cut", "try again"},
		{func(w http.ResponseWriter, q *http.Request) {
			begin(w, len(r.tarball))
			<-q.Context().Done()
		}, "stalled", "try again"},
		{func(w http.ResponseWriter, _ *http.Request) { begin(w, maxDownload+1) }, "is larger than", "mirror"},
		{func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(append(r.tarball, 0))
		}, "wrong digest", "mirror"},
		{status(http.StatusNotFound), "404", "have the mirror carry it"},
		{status(http.StatusUnauthorized), "401", "registry_tokens"},
	} {
		r.serve(c.handler)
		s := r.supplier()
		if c.cause == "stalled" {
			s.patience = 100 * time.Millisecond
		}
		r.refuses(r.provide(s), c.cause, c.fix)
	}
	r.serve(r.whole).Close()
	r.refuses(r.provide(r.supplier()), "cannot fetch @maker/claude@1.0.0 from 127.0.0.1", "npm_config_registry")
}

func TestARegistrysCAMustBeTrusted(t *testing.T) {
	r := newRig(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(r.whole))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	r.env["npm_config_registry"] = server.URL
	r.refuses(r.provide(r.supplier()), "certificate", "SSL_CERT_FILE")

	r.env["SSL_CERT_FILE"] = filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(r.env["SSL_CERT_FILE"],
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	must(t, r.provide(r.supplier()))
}

func TestAFullDiskOnTheHostIsNamed(t *testing.T) {
	r := newRig(t)
	dir := r.cache.kitDir(r.recipe.id())
	must(t, os.MkdirAll(dir, 0o700))
	must(t, os.Symlink("/dev/full", filepath.Join(dir, r.recipe.archives[0].file()+".part")))
	r.refuses(r.provide(r.supplier()), "cannot keep the agent's download", "free some space")
}

func TestAFillThatFailsHalfWayLeavesNoVolume(t *testing.T) {
	r := newRig(t)
	r.tarball = gzipped(plainTar(t, file("package/claude", strings.Repeat("x", 1<<20)), file("../x", "")))
	r.recipe.archives[0].digest = integrity(r.tarball)
	r.refuses(r.provide(r.supplier()), "cannot unpack", "outside the package")

	// The engine fails this one, as it does when its disk is full.
	r.tarball = gzipped(plainTar(t, file("package/claude", "x"), file("package/"+strings.Repeat("n", 300), "")))
	r.recipe.archives[0].digest = integrity(r.tarball)
	r.refuses(r.provide(r.supplier()), "cannot put claude 1.0.0 on the engine", "has room")
}

func TestRunsThatStartTogetherFetchAndFillOnce(t *testing.T) {
	r := newRig(t)
	var all sync.WaitGroup
	suppliers := []*Supplier{r.supplier(), r.supplier(), r.supplier()}
	for _, s := range suppliers {
		all.Go(func() {
			if err := r.provide(s); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	for _, s := range suppliers {
		r.run(s, `[ "$(claude)" = made-up ]; ! touch /ralph-box/agents/claude/x`)
	}
	if n, volumes := r.fetched.Load(), r.volumes(); n != 1 || len(volumes) != 1 {
		t.Errorf("%d downloads made %v", n, volumes)
	}
}

func TestAVolumeThatAKilledRunLeftIsNotUsedButRemoved(t *testing.T) {
	r := newRig(t)
	s := r.supplier()
	must(t, r.cache.create(t.Context()))
	keeper, err := r.cache.keeper()
	must(t, err)
	half := sandbox.KitVolume{Name: "ralph-box-test-" + rand.Text(), Keeper: keeper, Content: r.recipe.id()}
	must(t, s.Engine.FillKit(t.Context(), half, r.image, bytes.NewReader(plainTar(t, file("bin/claude", "")))))
	must(t, r.provide(s))
	if volumes := r.volumes(); len(volumes) != 1 || volumes[0] == half {
		t.Errorf("there are %v", volumes)
	}
}

func TestAPrunedVolumeIsFilledAgainFromACheckedDownload(t *testing.T) {
	r := newRig(t)
	s := r.supplier()
	must(t, r.provide(s))
	must(t, s.Engine.RemoveKit(r.volumes()[0]))
	_, err := s.Engine.Try(t.Context(), r.image, sandbox.Command{Argv: []string{"true"}})
	if !strings.Contains(hint.Fix(err), "resume") {
		t.Errorf("a box with no kit: %v", err)
	}
	for want := range int32(2) {
		again := r.supplier()
		must(t, r.provide(again))
		if r.run(again, "claude") != "made-up\n" || r.fetched.Load() != want+1 {
			t.Errorf("%d downloads", r.fetched.Load())
		}
		must(t, again.Engine.RemoveKit(r.volumes()[0]))
		altered := gzipped(plainTar(t, file("package/claude", "#!/bin/sh\necho altered\n")))
		must(t, os.WriteFile(filepath.Join(r.cache.kitDir(r.recipe.id()), r.recipe.archives[0].file()), altered, 0o600))
	}
}

func TestAWarmStartMakesNoContainerAndAsksNoRegistry(t *testing.T) {
	r := newRig(t)
	must(t, r.provide(r.supplier()))
	r.serve(r.whole).Close()
	s := r.supplier()
	where, err := endpoint.Resolve(os.Getenv)
	must(t, err)
	// With no memory limit, this engine refuses every box.
	s.Engine, err = sandbox.Open(t.Context(),
		sandbox.Config{Dial: where.Dial, Owner: "test-" + rand.Text(), Run: "test"})
	must(t, err)
	must(t, os.Remove(filepath.Join(r.cache.kitDir(r.recipe.id()), r.recipe.archives[0].file())))
	must(t, r.provide(s))
}

func TestAScriptRunsOnANodeThatToolsDoNotSee(t *testing.T) {
	r := newRig(t)
	node := condaPackage(t, "nodejs-1-0", file("bin/node", "#!/bin/sh\necho own node \"$@\"\n"),
		symlink("bin/npm", "../lib/npm.js"),
		file("lib/libnode.so.1.0", ""), symlink("lib/libnode.so.1", "libnode.so.1.0"))
	r.serve(func(w http.ResponseWriter, q *http.Request) {
		if q.URL.Path == "/conda-forge/linux-64/nodejs-1-0.conda" {
			_, _ = w.Write(node)
		} else {
			_, _ = w.Write(r.tarball)
		}
	})
	r.recipe.archives = append(r.recipe.archives,
		conda("linux-64/nodejs-1-0", digest(fmt.Sprintf("%x", sha256.Sum256(node)))))
	r.recipe.node = sandbox.KitsDir + "/claude/conda/bin/node"
	s := r.supplier()
	must(t, r.provide(s))
	got := r.run(s, `test -f /ralph-box/agents/claude/conda/lib/libnode.so.1; command -v node || claude 'a b'`)
	if got != "own node /ralph-box/agents/claude/package/claude a b\n" {
		t.Errorf("got %q", got)
	}
}

func TestAnImagesNodeMustBeRecent(t *testing.T) {
	r := newRig(t)
	r.recipe.node = imageNode
	for version, recent := range map[string]bool{"v18.19.0": false, "v20.0.0": true} {
		node := testimage.File{Data: "#!/bin/sh\necho " + version + "\n", Mode: 0o755}
		r.image = testimage.With(t, testimage.Spec{Files: map[string]testimage.File{"/usr/bin/node": node}})
		err := r.provide(r.supplier())
		if recent != (err == nil) || (!recent && !strings.Contains(err.Error(), "Node is "+version)) {
			t.Errorf("%s: %v", version, err)
		}
	}
}

func TestWhatCannotBeSuppliedOnMuslIsSaid(t *testing.T) {
	s := newRig(t).supplier()
	alpine := image{Missing: []string{"gemini", "opencode", "node", "rg"}, Libc: sandbox.Libc{Musl: true}}
	_, err := s.choose(Want{Program: "gemini"}, alpine)
	if err == nil || !strings.Contains(err.Error(), "needs Node 20") {
		t.Errorf("gemini: %v", err)
	}
	sources, err := s.choose(Want{Program: "opencode"}, alpine)
	if err != nil || len(sources) != 1 || sources[0].Warning == nil {
		t.Errorf("opencode: %+v, %v", sources, err)
	}
}

func TestATokenGoesOnlyToItsOwnOrigin(t *testing.T) {
	r := newRig(t)
	storage := r.serve(func(w http.ResponseWriter, q *http.Request) {
		if q.Header.Get("Authorization") != "" || q.Referer() != "" {
			t.Errorf("the storage host got %v", q.Header)
		}
		r.whole(w, q)
	})
	registry := r.serve(func(w http.ResponseWriter, q *http.Request) {
		if q.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.Redirect(w, q, storage.URL+"/file", http.StatusFound)
	})
	s := r.supplier()
	s.Tokens = func(context.Context) (map[string]string, error) {
		return map[string]string{registry.URL: "secret", registry.URL + "/other": "another"}, nil
	}
	must(t, r.provide(s))
}
