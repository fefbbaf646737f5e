package proxy

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
)

// project runs a real package manager with nothing but the variables that a box would get.
type project struct {
	*box
	dir, home, caFile string
}

func newProject(t *testing.T, config Config, files registrytest.Files) *project {
	p := &project{box: newBox(t, config, setup), dir: t.TempDir(), home: t.TempDir()}
	p.caFile = filepath.Join(p.home, "ca.pem")
	for path, data := range TrustFiles(p.caFile, p.proxy.CABundle(registry.Image{})) {
		write(t, "", registrytest.Files{path: string(data)})
	}
	write(t, p.dir, files)
	return p
}

func write(t *testing.T, dir string, files registrytest.Files) {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func (p *project) try(access Access, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir = p.dir
	// The proxy's variables come first in every case, so that no mistake sends a tool to a real registry.
	cmd.Env = slices.Concat([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.home, "GOFLAGS=-modcacherw",
		"GOTOOLCHAIN=local", "_JAVA_OPTIONS=-Djdk.net.hosts.file=/etc/hosts", // so that a JVM can look up no name
		"HTTPS_PROXY=" + p.server.URL, "https_proxy=" + p.server.URL}, p.proxy.Env(access, p.server.URL, p.caFile))
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (p *project) run(access Access, program string, args ...string) {
	p.t.Helper()
	before := len(p.all())
	if out, err := p.try(access, program, args...); err != nil {
		p.t.Fatalf("%s %q: %v\n%s\n%+v", program, args, err, out, p.all())
	}
	for _, d := range p.all()[before:] {
		if !d.Allowed || access.Stage == Check {
			p.t.Errorf("%s %q caused %+v", program, args, d)
		}
	}
}

func (p *project) wantIn(file, text string) {
	p.t.Helper()
	content := string(must(os.ReadFile(filepath.Join(p.dir, file))))
	if !strings.Contains(content, text) || strings.Contains(content, aliasDomain) {
		p.t.Errorf("%s should hold %q and no alias:\n%s", file, text, content)
	}
}

// tool returns the real program that a command prints, since version managers' shims need the real HOME.
func tool(t *testing.T, locate ...string) string {
	out, err := exec.Command(locate[0], locate[1:]...).Output()
	if err != nil {
		t.Skipf("%s is not installed: %v", locate[0], err)
	}
	return strings.TrimSpace(string(out))
}

// eachRegistry runs test against the public names, and against a plain mirror on loopback.
func eachRegistry(t *testing.T, test func(t *testing.T, server *registrytest.Server, config Config, mirror bool)) {
	t.Run("public", func(t *testing.T) {
		t.Parallel()
		server, network := world(t)
		test(t, server, configFor(network, nil), false)
	})
	if testing.Short() {
		return // the package managers are slow to start, so once is enough
	}
	t.Run("loopback mirror", func(t *testing.T) {
		t.Parallel()
		server, home := registrytest.New(t), t.TempDir()
		write(t, home, registrytest.Files{
			".cargo/config.toml": "source.crates-io.replace-with = 'm'\nregistries.m.index = 'sparse+" +
				server.URL + "/'",
		})
		env := map[string]string{
			"GOPROXY": server.URL, "GOSUMDB": "off", "npm_config_registry": server.URL,
			"PIP_INDEX_URL": server.URL + "/simple",
		}
		config := configFor(registrytest.Network{"mirror": server}, nil)
		config.Registries, config.PrivateHosts = must(
			registry.Discover(allKinds, getenv(env), home, registry.Image{})), []string{"127.0.0.1"}
		test(t, server, config, true)
	})
}

func TestRealGo(t *testing.T) {
	eachRegistry(t, func(t *testing.T, server *registrytest.Server, config Config, _ bool) {
		sum := server.AddModule("example.test/greet", "v1.0.0", registrytest.Files{"greet.go": "package greet\n"})
		p := newProject(t, config,
			registrytest.Files{"go.mod": "module m\ngo 1.21\nrequire example.test/greet v1.0.0\n", "go.sum": sum})
		if out, err := p.try(Access{}, "go", "mod", "download"); err == nil || !strings.Contains(out, "GOPROXY=off") {
			t.Errorf("a check fetched a module: %v\n%s", err, out)
		}
		p.run(setup, "go", "mod", "download")
		p.run(Access{}, "go", "list", "example.test/greet")
	})
}

// slowToStart skips, under -short, a test of a package manager that takes seconds for each command.
func slowToStart(t *testing.T) {
	if testing.Short() {
		t.Skip("this package manager is slow to start")
	}
}

func TestRealNPM(t *testing.T) {
	slowToStart(t)
	tool(t, "node", "--version")
	eachRegistry(t, func(t *testing.T, server *registrytest.Server, config Config, mirror bool) {
		server.AddNPM("@acme/greet", "1.0.0", registrytest.Files{"index.js": "// greet"})
		p := newProject(t, config,
			registrytest.Files{"package.json": `{"name":"app","version":"1.0.0","dependencies":{"@acme/greet":"1"}}`})
		p.run(setup, "npm", "install", "--package-lock-only")
		address := "https://registry.npmjs.org"
		if mirror {
			address = server.URL
		}
		p.wantIn("package-lock.json", address+"/@acme/greet/-/greet-1.0.0.tgz")
		p.run(setup, "npm", "ci")
		if d := p.last(); !strings.HasSuffix(d.Path, ".tgz") {
			t.Errorf("the tarball did not come through the proxy: %+v", d)
		}
		p.run(Access{}, "npm", "ci")
		p.wantIn("node_modules/@acme/greet/index.js", "// greet")

		write(t, p.home, registrytest.Files{
			".npmrc": "//registry.npmjs.org/:_authToken=x\n//npm-1." + aliasDomain + "/:_authToken=x\n",
		})
		out, err := p.try(setup, "npm", "publish")
		if err == nil || p.last().Allowed || p.last().Method != http.MethodPut {
			t.Errorf("the upload was not refused: %+v\n%s", p.last(), out)
		}
		for _, r := range server.Requests() {
			if r.Method != http.MethodGet || r.Header.Get("Authorization") != "" {
				t.Errorf("the registry received %+v", r)
			}
		}
	})
}

func TestRealPip(t *testing.T) {
	slowToStart(t)
	python := tool(t, "python3", "-c", "import pip, sys; print(sys.executable)")
	eachRegistry(t, func(t *testing.T, server *registrytest.Server, config Config, mirror bool) {
		server.AddWheel("greet", "1.0", registrytest.Files{"greet.py": "# greet"})
		if !mirror {
			server.Handle("/simple/greet/", func(w http.ResponseWriter, _ *http.Request) {
				_, _ = w.Write([]byte(`<!DOCTYPE html><a ` +
					`href="https://files.pythonhosted.org/packages/greet-1.0-py3-none-any.whl">greet</a>`))
			})
		}
		p := newProject(t, config, nil)
		p.run(setup, "env", "PIP_CONFIG_FILE="+os.DevNull, python, "-m", "pip", "install", "--target=lib", "greet")
		p.wantIn("lib/greet.py", "# greet")
	})
}

func TestRealCargo(t *testing.T) {
	cargo := tool(t, "rustup", "which", "cargo")
	rustc := "RUSTC=" + filepath.Join(filepath.Dir(cargo), "rustc")
	eachRegistry(t, func(t *testing.T, server *registrytest.Server, config Config, mirror bool) {
		server.AddCrate("greet", "1.0.0", registrytest.Files{"src/lib.rs": ""})
		if !mirror {
			server.AddFile("/config.json", []byte(`{"dl":"https://static.crates.io/crates"}`))
		}
		p := newProject(t, config, registrytest.Files{
			"src/lib.rs": "", "Cargo.toml": "[package]\nname='app'\nversion='0.1.0'\n[dependencies]\ngreet='1'\n",
		})
		p.run(setup, "env", rustc, cargo, "fetch")
		p.wantIn("Cargo.lock", "registry+https://github.com/rust-lang/crates.io-index")
		p.run(Access{}, "env", rustc, cargo, "fetch", "--locked")
	})
}
