package scaffold

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/policy"
)

type tree map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (files tree) write(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "My Prøject")
	must(t, os.Mkdir(dir, 0o777))
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	return dir
}

func snapshot(t *testing.T, dir string) tree {
	t.Helper()
	files := tree{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, name))
			files[name] = string(data)
		}
		return err
	}))
	return files
}

func TestInitWritesWhatWasDetected(t *testing.T) {
	for name, files := range map[string]tree{
		"empty": {},
		"two parts": {"Server Ø/go.mod": "go 1.15\n", "web/.nvmrc": "22\n",
			"web/package.json": `{"scripts":{"test":"jest"}, "engines": {"pnpm": "1\n2"}}`},
		"a range with a line break": {"package.json": "{\"engines\": {\"node\": \">=18\nimage = 'evil'\"}}"},
		"gradle":                    {"build.gradle": ""},
		"php":                       {"composer.json": "{}", "artisan": ""},
	} {
		dir := files.write(t)
		r, err := Init(dir, Options{})
		must(t, err)
		want := []string{".ralph/box.toml", ".ralph/guardrails.md", ".ralph/.gitignore", ".ralph/plan.md"}
		if !slices.Equal(r.Wrote, want) {
			t.Errorf("%s: wrote %q", name, r.Wrote)
		}
		got, err := policy.Load(policy.Sources{Project: policy.File{Data: []byte(snapshot(t, dir)[".ralph/box.toml"])}})
		must(t, err)
		p := r.Project
		versions := map[string]string{}
		for _, toolchain := range p.Toolchains {
			versions[toolchain.Name] = toolchain.Version
		}
		if got.Work.Check != p.Check || got.Work.Setup != p.Setup || got.Box.Image != p.Image ||
			!slices.Equal(got.Network.Registries, p.Registries) || !slices.Equal(got.Box.Packages, p.Packages) ||
			!slices.Equal(got.Work.TestResults, p.TestResults) || !maps.Equal(got.Box.Toolchains, versions) {
			t.Errorf("%s: wrote %+v for %+v", name, got, p)
		}
		if strings.Contains(strings.Join(r.Notes, " "), "No check was found") != (p.Check == "") {
			t.Errorf("%s: notes %q", name, r.Notes)
		}
	}
}

func TestWhatGitIgnoresDecidesNothing(t *testing.T) {
	files := tree{
		"package.json": `{"scripts":{"test":"jest"}}`, "package-lock.json": "{}", ".nvmrc": "18", "scratch/go.mod": "",
	}
	r, err := Init(files.write(t), Options{Ignored: []string{"package-lock.json", ".nvmrc", "scratch"}})
	must(t, err)
	if p := r.Project; !strings.HasPrefix(p.Setup, "npm install") || len(p.Toolchains) != 1 ||
		p.Toolchains[0].Version == "18" {
		t.Errorf("%+v", p)
	}
}

func TestTheStarterPlanHasNoItems(t *testing.T) {
	rest := regexp.MustCompile(`(?s)<!--.*?-->`).ReplaceAllString(starterPlan, "")
	if strings.TrimSpace(rest) != "# Plan" {
		t.Errorf("outside the comment: %q", rest)
	}
}

func TestInitOverwritesNothing(t *testing.T) {
	mine := tree{
		".git/HEAD": "", ".gitignore": "mine", "main.go": "mine",
		".ralph/box.toml": "mine", ".ralph/guardrails.md": "mine",
	}
	dir := mine.write(t)
	r, err := Init(dir, Options{Stack: "go"})
	must(t, err)
	after := snapshot(t, dir)
	for name, content := range mine {
		if after[name] != content || (name != ".git/HEAD" && !slices.Contains(r.Kept, name)) {
			t.Errorf("%s holds %q; kept %q", name, after[name], r.Kept)
		}
	}
	r, err = Init(dir, Options{Stack: "go"})
	must(t, err)
	if len(r.Wrote) > 0 || !maps.Equal(after, snapshot(t, dir)) || r.Next[0] != "ralph-box doctor" {
		t.Errorf("a second run: %+v", r)
	}
}

func TestAStarterPlanNeverShadowsARealOne(t *testing.T) {
	for _, plan := range []string{
		"fix_plan.md", "FIX_PLAN.MD", ".ralph/@fix_plan.md", "plans/IMPLEMENTATION_PLAN.md", "cortex/ralph/a/prd.json",
	} {
		dir := tree{plan: "x"}.write(t)
		r, err := Init(dir, Options{})
		must(t, err)
		if _, wrote := snapshot(t, dir)[".ralph/plan.md"]; wrote || !slices.Contains(r.Kept, plan) {
			t.Errorf("%s: %+v", plan, r)
		}
	}
}

func TestInitFollowsNoSymlinkOut(t *testing.T) {
	prd := filepath.Join(tree{"PRD.md": "x"}.write(t), "PRD.md")
	for link, target := range map[string]string{
		".ralph": "", "specs": "", ".ralph/box.toml": "new", "package.json": "package.json",
	} {
		before := tree{"package.json": `{"scripts":{"test":"x"}}`}
		dir, outside := tree{}.write(t), before.write(t)
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, link)), 0o777))
		must(t, os.Symlink(filepath.Join(outside, target), filepath.Join(dir, link)))
		r, err := Init(dir, Options{PRD: prd})
		if refused := target == ""; (err != nil) != refused || (refused && len(snapshot(t, dir)) > 0) {
			t.Errorf("%s: %v, wrote %q", link, err, r.Wrote)
		}
		if r.Project.Check != "" || !maps.Equal(snapshot(t, outside), before) {
			t.Errorf("%s was followed", link)
		}
	}
}

func TestAPipeDoesNotHangInit(t *testing.T) {
	dir := tree{}.write(t)
	must(t, syscall.Mkfifo(filepath.Join(dir, "plans"), 0o600))
	must(t, syscall.Mkfifo(filepath.Join(dir, "Makefile"), 0o600))
	must(t, syscall.Mkfifo(filepath.Join(dir, "requirements"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "setup.py"), nil, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "a.py"), nil, 0o600))
	if r, err := Init(dir, Options{}); err != nil || r.Project.Check != "" {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestBadOptionsWriteNothing(t *testing.T) {
	files := tree{
		"go.mod": "", "PRD.md": "new", "specs/PRD.md": "old", "empty.md": " \n",
		"a.docx": "PK\x00", "big.md": strings.Repeat("x", maxPRD+1),
	}
	dir := files.write(t)
	t.Chdir(dir)
	for want, o := range map[string]Options{
		"unknown stack": {Stack: "java"}, "holds a go one": {Stack: "rust"},
		"cannot read": {PRD: "none.md"}, "differs": {PRD: "PRD.md"},
		"empty": {PRD: "empty.md"}, "not text": {PRD: "a.docx"}, "too large": {PRD: "big.md"},
		"not a regular file": {PRD: "specs"},
	} {
		if _, err := Init(".", o); err == nil || !strings.Contains(err.Error(), want) ||
			hint.Fix(err) == "" || !maps.Equal(snapshot(t, dir), files) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestProjectName(t *testing.T) {
	for folder, want := range map[string]string{
		"My App": "my-app", "todo": "todo", "2048": "app-2048", "test": "app-test", "日本": "app", `a"b`: "a-b",
	} {
		if got := projectName(folder); got != want {
			t.Errorf("%q: got %q, want %q", folder, got, want)
		}
	}
}

// Each skeleton is set up and checked offline with the host's toolchain, after
// the git commands that Init prints.
func TestSkeletonsAreGreenAndCanTurnRed(t *testing.T) {
	for stack, c := range map[string]struct{ tool, source string }{
		"go": {"go", "main.go"}, "node": {"npm", "src/index.js"},
		"python": {"python3", "app/__init__.py"}, "rust": {"cargo", "src/main.rs"},
	} {
		t.Run(stack, func(t *testing.T) {
			t.Parallel()
			dir := tree{"PRD.md": "\xff\xfeH\x00i\x00"}.write(t)
			r, err := Init(dir, Options{Stack: stack, PRD: filepath.Join(dir, "PRD.md")})
			must(t, err)
			files := snapshot(t, dir)
			if files["specs/PRD.md"] != "Hi" || !slices.Contains(r.Next, "ralph-box run --planner-only") {
				t.Errorf("PRD %q, next %q", files["specs/PRD.md"], r.Next)
			}
			if testing.Short() && stack != "go" {
				return // the other toolchains take many seconds
			}
			if _, err := exec.LookPath(c.tool); err != nil {
				t.Skipf("no %s on this host", c.tool)
			}
			env := []string{
				"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"),
				"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
				"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.invalid",
				"GOPROXY=off", "npm_config_offline=true", "npm_config_update_notifier=false",
				"PIP_NO_INDEX=1", "CARGO_NET_OFFLINE=true",
				// With another cache, or other settings, Go would compile its standard library again.
				"GOCACHE=" + os.Getenv("GOCACHE"), "CGO_ENABLED=" + os.Getenv("CGO_ENABLED"),
			}
			// Version managers need the real HOME, so only the virtual environment moves.
			venv := strings.NewReplacer("~/.venv", `"$VENV"`)
			env = append(env, "VENV="+t.TempDir())
			sh := func(line string) (string, error) {
				cmd := exec.Command("sh", "-c", venv.Replace(line))
				cmd.Dir, cmd.Env = dir, env
				out, err := cmd.CombinedOutput()
				return string(out), err
			}
			steps := slices.DeleteFunc(r.Next, func(line string) bool { return !strings.HasPrefix(line, "git ") })
			for _, line := range append(steps, r.Project.Setup, r.Project.Check) {
				if out, err := sh(line); err != nil {
					t.Fatalf("%s: %v\n%s", line, err, out)
				}
			}
			if out, err := sh("git status --porcelain"); err != nil || out != "" {
				t.Errorf("the tree is not clean: %s", out)
			}
			must(t, os.WriteFile(filepath.Join(dir, c.source),
				[]byte(strings.Replace(files[c.source], "Hello", "Goodbye", 1)), 0o666))
			if out, err := sh(r.Project.Check); err == nil || !strings.Contains(out, "Goodbye") {
				t.Errorf("the check missed a fault: %s", out)
			}
		})
	}
}
