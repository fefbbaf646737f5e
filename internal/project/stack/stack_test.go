package stack

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ralph-box/ralph-box/images"
	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
)

type tree map[string]string

func (files tree) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return fsys
}

func (files tree) detect() Project { return Detect(files.fs()) }

// with adds n empty files, named by a format.
func (files tree) with(n int, format string) tree {
	for i := range n {
		files[fmt.Sprintf(format, i)] = ""
	}
	return files
}

// An example is a project and what must be made of it. A field that is "" is not compared, and "-" means nothing.
type example struct {
	files                           tree
	check, setup, tools, registries string
	image                           string
	note                            string // a part of some note; if "", there must be none
}

func (e example) run(t *testing.T, name string) {
	t.Helper()
	saved := tree{} // as a Windows editor would save them
	for path, content := range e.files {
		saved[path] = "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n")
	}
	for _, files := range []tree{e.files, saved} {
		p := files.detect()
		var tools []string
		for _, toolchain := range p.Toolchains {
			tools = append(tools, toolchain.Name+" "+toolchain.Version)
		}
		for _, pair := range [][2]string{
			{p.Check, e.check}, {p.Setup, e.setup}, {strings.Join(tools, ", "), e.tools},
			{strings.Join(p.Registries, " "), e.registries}, {p.Image, e.image},
		} {
			if got, want := pair[0], pair[1]; want != "" && got != strings.TrimPrefix(want, "-") {
				t.Errorf("%s:\n got %q\nwant %q", name, got, want)
			}
		}
		notes := strings.Join(p.Notes, "\n")
		if !strings.Contains(notes, e.note) || (e.note == "" && notes != "") {
			t.Errorf("%s: notes %q, want %q", name, notes, e.note)
		}
		if out, err := exec.Command("sh", "-nc", p.Setup+"\n"+p.Check).CombinedOutput(); err != nil {
			t.Errorf("%s: the shell cannot read the commands: %s", name, out)
		}
	}
}

func runAll(t *testing.T, examples map[string]example) {
	t.Helper()
	for name, e := range examples {
		e.run(t, name)
	}
}

func workflow(steps ...string) string {
	return "jobs:\n  test:\n    steps:\n      - " + strings.Join(steps, "\n      - ") + "\n"
}

const ciFile = ".github/workflows/ci.yml"

func TestEveryToolchainAndRegistryCanBeHad(t *testing.T) {
	for _, tool := range tools {
		if !slices.Contains(images.ToolchainNames(), tool.name) {
			t.Errorf("no image can have %s", tool.name)
		}
	}
	for _, r := range rows {
		if r.registry != "" && registry.CheckKind(r.registry) != nil {
			t.Errorf("there is no registry %s", r.registry)
		}
	}
}

func TestABrokenManifestIsNamed(t *testing.T) {
	for _, name := range []string{"package.json", "web/package.json", "pyproject.toml", "Cargo.toml"} {
		p := tree{name: "[project]\n{ oops"}.detect()
		if !strings.Contains(fmt.Sprint(p.Notes), name+" could not be read") {
			t.Errorf("%+v", p)
		}
	}
}

// listings counts how many folders are listed.
type listings struct {
	fstest.MapFS
	count *int
}

func (l listings) ReadDir(name string) ([]fs.DirEntry, error) {
	*l.count++
	if strings.Count(name, "/") > 20 {
		return nil, nil
	}
	entries, err := l.MapFS.ReadDir(".")
	return entries, err
}

func (l listings) Stat(string) (fs.FileInfo, error) { return l.MapFS.Stat(".") }

func TestAnEndlessRepositoryIsReadOnlySoFar(t *testing.T) {
	count := 0
	Detect(listings{tree{"a/x": "", "b/x": "", "c/x": ""}.fs(), &count})
	if count < maxFolders || count > maxFolders+500 {
		t.Errorf("%d folders were listed", count)
	}
}

const hostile = "1;$(evil)`evil`"

// Every stack, with every file that is read.
func everyStack() tree {
	files := tree{}
	for _, examples := range []map[string]example{goExamples, nodeExamples, pythonExamples, otherExamples, versions} {
		for _, name := range slices.Sorted(maps.Keys(examples)) {
			maps.Copy(files, examples[name].files)
		}
	}
	return files
}

func checkNothingLeaks(t *testing.T, files tree) {
	t.Helper()
	p := files.detect()
	all := fmt.Sprint(p.Check, p.Setup, p.Packages, p.TestResults, p.Image)
	for _, toolchain := range p.Toolchains {
		all += toolchain.Version
	}
	if strings.ContainsAny(strings.ReplaceAll(all, ":$PATH ", ""), "$;`\n") {
		t.Errorf("%s\nfrom %q", all, files)
	}
}

func TestProjectTextReachesNoCommand(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 1))
	for _, examples := range []map[string]example{goExamples, nodeExamples, pythonExamples, otherExamples, versions} {
		for _, name := range slices.Sorted(maps.Keys(examples)) {
			for range 10 {
				files := tree{}
				for _, path := range slices.Sorted(maps.Keys(examples[name].files)) {
					text := examples[name].files[path]
					at := random.IntN(len(text) + 1)
					files[path] = text[:at] + hostile + text[at:]
					files[hostile+"/"+path] = text
					files[hostile+path] = text
				}
				checkNothingLeaks(t, files)
			}
		}
	}
}

func FuzzProjectTextReachesNoCommand(f *testing.F) {
	for name, content := range everyStack() {
		f.Add(name, content+hostile)
	}
	f.Fuzz(func(t *testing.T, name, content string) {
		if fs.ValidPath(name) && name != "." {
			checkNothingLeaks(t, tree{
				"go.mod": "", "package.json": "{}", "requirements.txt": "", "Cargo.toml": "", "build.gradle": "",
				"Gemfile": "", "a.csproj": "", name: content,
			})
		}
	})
}

func TestLongManifestsAreFollowedOnlySoFar(t *testing.T) {
	pkg := packageJSON{Scripts: map[string]string{"test": "npm run s0"}}
	for i := range 3000 {
		pkg.Scripts[fmt.Sprint("s", i)] = fmt.Sprintf("npm run s%d s*", i+1)
	}
	if lines := strings.Count(pkg.expand("test"), "\n"); lines != maxScripts {
		t.Errorf("%d scripts were followed", lines)
	}
	p := tree{"package.json": engines(strings.Repeat("18 || ", 1500) + "20")}.detect()
	if p.Toolchains[0].Version != "24" {
		t.Errorf("an endless range was read: %+v", p.Toolchains)
	}
}
