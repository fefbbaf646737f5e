//go:build realagents && slow

package e2e

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/image"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// stackDependencies names, for each project in testdata/stacks, what its agent adds.
var stackDependencies = map[string]string{
	"maven": "org.apache.commons:commons-lang3", "gradle": "org.apache.commons:commons-lang3", "ruby": "answer",
	"dotnet": "Answer", "poetry": "answer", "uv": "answer", "pip": "answer", "rust": "answer",
}

func TestRealImageRunsEachStackFromInitToALandedCommit(t *testing.T) {
	runStacks(t, "maven", "gradle", "ruby", "dotnet", "poetry", "uv", "pip", "rust")
}

// runStacks gives each project the default image for the toolchains that init chose, on a base that needs no registry.
func runStacks(t *testing.T, names ...string) {
	mirror := stackMirror(t)
	build := func(p *project) string {
		r := p.do("image", "build", "--no-agent", "--base", testimage.Debian(t))
		if r.code != 0 {
			p.t.Fatal(r)
		}
		ref := strings.TrimSpace(r.stdout)
		// At the very end, since the next build uses its first layers.
		api := testimage.Client(t)
		t.Cleanup(func() {
			_, _ = api.ImageRemove(context.Background(), ref, image.RemoveOptions{PruneChildren: true})
		})
		return ref
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) { runStack(t, name, mirror, build) })
	}
}

// runStack takes a project whose test fails from init to a landed commit, in which a new dependency makes it pass.
// The user's own settings name the mirror.
func runStack(t *testing.T, name string, mirror *registrytest.Server, build func(*project) string) {
	archive, err := txtar.ParseFile("testdata/stacks/" + name + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	p := newProjectWith(t, files)
	p.useMirror(mirror)
	if r := p.do("init"); r.code != 0 {
		t.Fatal(r)
	}
	p.Git("add", "--all")
	p.Commit("Set up ralph-box", map[string]string{".ralph/plan.md": checklist("answer")})

	p.image = build(p)

	r := p.run("set -e\n"+string(archive.Comment)+tick,
		"--until-green", "--allow-registries", "--max-iterations", "1")
	r.ends(0, "complete").says("the check fails at")
	passes := r.journal()
	if len(passes) != 1 || len(passes[0].Dependencies) != 1 {
		t.Fatalf("got %+v\n%s", passes, r)
	}
	contains(t, passes[0].Dependencies[0], stackDependencies[name])
	lacks(t, r.stderr+r.file(record.ReportFile), "-host ", stackToken)
	lacks(t, p.Git("diff", "HEAD", "ralph/plan"), "mirror.ralph-box.invalid", "127.0.0.1")

	bases := p.owned()
	if len(bases) == 0 {
		t.Fatal("no base was kept")
	}
	// Its name can be read in a Java store, and not in PEM.
	found := testimage.Run(t, bases[0].ID,
		`find /tmp -name 'ca.pem*'; grep -rlsE 'ralph-box run [A-Z2-7]{8}' /tmp ~ /workspace || true`)
	if found != "" {
		t.Errorf("the run's CA is in the base: %s", found)
	}
}

const stackToken = "token-0123456789"

// useMirror names the mirror, and its token, as a user of each package manager would.
func (p *project) useMirror(mirror *registrytest.Server) {
	at := mirror.URL
	for name, text := range map[string]string{
		".m2/settings.xml": "<settings><mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>" + at +
			"/maven2</url></mirror></mirrors></settings>",
		".bundle/config": "---\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"" + at + "\"\n",
		".nuget/NuGet/NuGet.Config": `<configuration><packageSources><clear/><add key="ours" value="` + at +
			`/v3/index.json"/></packageSources></configuration>`,
		".config/pip/pip.conf": "[global]\nindex-url = " + at + "/simple\n",
		".cargo/config.toml":   "source.crates-io.replace-with = 'm'\nregistries.m.index = 'sparse+" + at + "/'\n",
	} {
		path := filepath.Join(p.home, name)
		p.must(os.MkdirAll(filepath.Dir(path), 0o700))
		p.must(os.WriteFile(path, []byte(text), 0o600))
	}
	p.configure(depsPrivate + "[[registry_tokens]]\norigin = \"" + at + "\"\nvariable = \"MIRROR_TOKEN\"\n")
	p.env = append(p.env, "MIRROR_TOKEN="+stackToken)
	p.reachHostNetwork()
}

// stackMirror holds what the projects in testdata/stacks need. It must be asked only to read, and with the token.
func stackMirror(t *testing.T) *registrytest.Server {
	mirror := registrytest.New(t)
	mirror.AddMavenFolder(testimage.MavenRepository(t))
	mirror.AddGem("greet", "1.0.0", registrytest.Files{"lib/greet.rb": ""})
	mirror.AddGem("answer", "1.0.0", registrytest.Files{
		"ext/extconf.rb": `require "mkmf"; create_makefile "answer"`,
		"ext/answer.c": "#include <ruby.h>\n" +
			`void Init_answer(void) { rb_define_global_const("ANSWER", INT2FIX(42)); }`,
	})
	// Ruby comes with these releases, so they are listed and never fetched.
	mirror.AddGem("minitest", "5.25.4", nil)
	mirror.AddGem("rake", "13.2.1", nil)
	mirror.AddNuGet("Microsoft.NET.Test.Sdk", "1.0.0", registrytest.Files{
		"build/Microsoft.NET.Test.Sdk.props": "<Project><PropertyGroup><IsTestProject>true</IsTestProject>" +
			"</PropertyGroup></Project>",
	})
	mirror.AddNuGet("Answer", "1.0.0", registrytest.Files{
		"build/Answer.props": `<Project><ItemGroup><Compile Include="$(MSBuildThisFileDirectory)Answer.cs"/>` +
			"</ItemGroup></Project>",
		"build/Answer.cs": "static class Answer { public const int Value = 42; }",
	})
	mirror.AddWheel("pytest", "7.2.1", debianPytest(t))
	mirror.AddWheel("answer", "1.0", registrytest.Files{"answer.py": "VALUE = 42\n"})
	mirror.AddCrate("answer", "1.0.0", registrytest.Files{"src/lib.rs": "pub const VALUE: u32 = 42;\n"})
	t.Cleanup(func() {
		for _, got := range mirror.Requests() {
			reads := got.Method == http.MethodGet || got.Method == http.MethodHead
			if !reads || got.Header.Get("Authorization") != "Bearer "+stackToken {
				t.Errorf("the mirror got %+v", got)
			}
		}
	})
	return mirror
}

// debianPytest returns the host's pytest, with all that it imports, as the files of one wheel.
func debianPytest(t *testing.T) registrytest.Files {
	files := registrytest.Files{
		"pytest-7.2.1.dist-info/entry_points.txt": "[console_scripts]\npytest = pytest:console_main\n",
	}
	installed := os.DirFS("/usr/lib/python3/dist-packages")
	for top := range strings.FieldsSeq("pytest _pytest py.py pluggy iniconfig attr packaging") {
		err := fs.WalkDir(installed, top, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(name) != ".py" {
				return err
			}
			text, err := fs.ReadFile(installed, name)
			files[name] = string(text)
			return err
		})
		if err != nil {
			t.Fatalf("this needs Debian's python3-pytest: %v", err)
		}
	}
	return files
}
