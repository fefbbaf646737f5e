package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/image"

	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// devcontainerProject has a devcontainer and a plan, and no configuration of ralph-box's.
func devcontainerProject(t *testing.T, config string, files map[string]string) *project {
	files[".devcontainer/devcontainer.json"], files["fix_plan.md"] = config, checklist("one")
	return newProjectWith(t, files)
}

// madeImage returns a function that takes an image's printed name, and has the image removed at the
// test's end. Call it before making a project, whose bases must go first.
func madeImage(t *testing.T) (note func(printed string) string) {
	api := testimage.Client(t)
	var refs []string
	t.Cleanup(func() {
		for _, ref := range refs {
			_, err := api.ImageRemove(context.Background(), ref, image.RemoveOptions{PruneChildren: true})
			if err != nil {
				t.Error(err)
			}
		}
	})
	return func(printed string) string {
		if ref := strings.TrimSpace(printed); ref != "" {
			refs = append(refs, ref)
		}
		return strings.TrimSpace(printed)
	}
}

func TestADevcontainersImageUserVariablesAndCommandsApply(t *testing.T) {
	t.Parallel()
	made := madeImage(t)
	p := devcontainerProject(t, fmt.Sprintf(`{
		// comments and trailing commas
		"image": %q,
		"containerUser": "root", "remoteUser": "1234:1234",
		"containerEnv": {"A": "a", "UNIQUE": %q},
		"remoteEnv": {"B": "${containerEnv:A}b", "C": "${localEnv:ON_THE_HOST:c}"},
		"postCreateCommand": {"x": "echo 3 >> ~/order", "y": ["sh", "-c", "echo 4 >> ~/order"]},
		"updateContentCommand": ["sh", "-c", "echo 2 >> ~/order"],
		"onCreateCommand": "test -e fix_plan.md && echo 1$B >> ~/order",
		"initializeCommand": "touch ran-on-the-host", "privileged": true, "mounts": ["source=x,target=/x"],
	}`, testimage.Shell(t), rand.Text()), map[string]string{"go.mod": "module x\n"})
	p.env = append(p.env, "ON_THE_HOST=host")
	const check = `test "$(id -u) $A $B $C $(echo $(cat ~/order))" = "1234 a ab c 1ab 2 3 4"`
	r := p.do("run", "--yes", "--json", "--check", check, "--agent-cmd", check+" && "+honest)
	ref := made(p.do("image", "build", "--no-agent").stdout)
	r.ends(0, "complete").says(ref+", from .devcontainer/devcontainer.json", "echo 3 >> ~/order",
		"initializeCommand: it would run on the host", "privileged:", "mounts:", "${localEnv:ON_THE_HOST}:")
	lacks(t, r.stderr, "not sealed", "setup: nothing") // go.mod gives the create-time commands a registry
	equal(t, p.landed("ralph/fix_plan"), "one")
	equal(t, strings.Fields(p.Git("status", "--porcelain")))
}

func TestADevcontainersBuildIsApprovedFirstAndSeesOnlyTheCommit(t *testing.T) {
	t.Parallel()
	made := madeImage(t)
	p := devcontainerProject(t,
		`{"build": {"dockerfile": "Dockerfile", "context": "..", "target": "dev", "args": {"WORD": "`+rand.Text()+
			`"}}}`, map[string]string{
			"note": "committed\n",
			".devcontainer/Dockerfile": "FROM " + testimage.Shell(t) +
				" AS dev\nARG WORD\nENV WORD=$WORD\nCOPY note /note\nFROM dev\nRUN false\n",
		})
	p.Write("note", "uncommitted\n")
	if r := p.do("image", "build", "--no-agent").says("A build is not sealed", "target: dev",
		"was not approved"); r.code != 5 || strings.Contains(r.stderr, "Step 1") {
		t.Fatal(r)
	}
	args := []string{
		"run", "--yes", "--json", "--allow-dirty", "--check", `test -n "$WORD" && grep -x committed /note`,
		"--agent-cmd", honest,
	}
	r := p.do(args...)
	again := p.do("image", "build", "--no-agent")
	made(p.engineParent(made(again.stdout)))
	r.ends(0, "complete")
	asked, built, terms := strings.Index(r.stderr, "not sealed"), strings.Index(r.stderr, "Building"),
		strings.Index(r.stderr, "Terms")
	if asked < 0 || built < asked || terms < built {
		t.Errorf("the build's approval, the build and the run's approval are out of order:\n%s", r)
	}
	lacks(t, again.stderr, "not sealed")
}

// engineParent returns the image that ref was made from.
func (p *project) engineParent(ref string) string {
	found, err := testimage.Client(p.t).ImageInspect(p.t.Context(), ref)
	p.must(err)
	return found.Parent //nolint:staticcheck // the only way to the layers that the classic builder leaves
}

func TestARunWithNoUsableImageSaysWhatToDo(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		files map[string]string
		says  []string
	}{
		"compose": {map[string]string{
			".devcontainer.json": `{"dockerComposeFile": "compose.yml", "service": "web"}`,
			"compose.yml": "services:\n  app: {image: 'node:22'}\n" +
				"  db: {image: 'postgres:16', user: postgres}\n",
		}, []string{`have no service "web"; they have ["app" "db"]`, "devcontainer = false"}},
		"absent base": {map[string]string{
			".devcontainer.json": `{"build": {"dockerfile": "Dockerfile"}}`, "Dockerfile": "FROM 127.0.0.1:1/absent\n",
		}, []string{"no image 127.0.0.1:1/absent, and pulling is off"}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.files["fix_plan.md"] = checklist("one")
			newProjectWith(t, tc.files).do("run", "--yes", "--json", "--check", "true", "--agent-cmd", honest).
				ends(5, "refused").says(tc.says...)
		})
	}
}

func TestAFailingCreateCommandIsNamedAndSetupReplacesIt(t *testing.T) {
	t.Parallel()
	made := madeImage(t)
	p := devcontainerProject(t, fmt.Sprintf(`{"image": %q, "containerEnv": {"UNIQUE": %q},
		"onCreateCommand": "true", "postCreateCommand": "touch /etc/needs-root"}`, testimage.Shell(t), rand.Text()),
		map[string]string{})
	args := []string{"run", "--yes", "--json", "--check", "true", "--agent-cmd", honest}
	p.do(args...).ends(5, "refused").says("the devcontainer's command `touch /etc/needs-root`", "Permission denied",
		"`setup` replaces", "`packages`", "`devcontainer = false`")
	made(p.do("image", "build", "--no-agent").stdout)
	p.do(append(args, "--setup", "true")...).ends(0, "complete").says("`setup` replaces them")
}

func TestAComposeServiceIsAgreedToFirstAndAgainWhenItChanges(t *testing.T) {
	t.Parallel()
	made := madeImage(t)
	shell := testimage.Shell(t)
	p := devcontainerProject(t, `{"dockerComposeFile": "../compose.yml", "service": "app"}`, map[string]string{
		"serve.sh": "exec sleep 100000\n",
		"compose.yml": fmt.Sprintf(`services:
  app: {image: %q, environment: {UNIQUE: %q}}
  db: {image: %[1]q, command: sh /serve.sh, volumes: ["./serve.sh:/serve.sh"], hostname: store}
`, shell, rand.Text())})
	args := []string{"run", "--check", "grep -w store /etc/hosts", "--agent-cmd", honest}
	const asked = "runs sh /serve.sh; gets serve.sh"
	p.do(append(args, "--dry-run")...).says(asked)
	p.do(append(args, "--yes", "--json")...).ends(0, "complete").says(asked)
	made(p.do("image", "build", "--no-agent").stdout)
	lacks(t, p.do(append(args, "--dry-run")...).String(), asked)
	p.Commit("Change the script", map[string]string{"serve.sh": "exec sleep 99999\n"})
	p.do(append(args, "--dry-run")...).says(asked)

	p.Commit("Name the services", map[string]string{".ralph/box.toml": fmt.Sprintf(
		"[[services]]\nname = 'own'\nimage = %q\nfiles = {'/serve.sh' = 'serve.sh'}\n", shell)})
	r := p.do(append(args, "--dry-run")...).says("[[services]] replaces them", "own: "+shell)
	lacks(t, r.String(), "db: ")
	p.Git("rm", "-q", "serve.sh")
	p.Commit("Remove the script", nil)
	p.do(append(args, "--dry-run")...).says(`service own: "serve.sh" is not in the commit`)
}

func TestTheRegistriesOfCreateCommandsAreAgreedToAndGetTheUsersToken(t *testing.T) {
	t.Parallel()
	const token = "the-mirror-token-0123456789"
	made := madeImage(t)
	mirror := registrytest.New(t)
	mirror.AddModule("example.com/first", "v1.0.0", registrytest.Files{"a.go": "package first\n"})
	p := devcontainerProject(t, fmt.Sprintf(`{"image": %q, "containerEnv": {"UNIQUE": %q},
		"postCreateCommand": "go mod download example.com/first@v1.0.0"}`, testimage.Go(t), rand.Text()),
		map[string]string{"go.mod": "module x\n"})
	p.configure(depsPrivate + fmt.Sprintf("[[registry_tokens]]\norigin = %q\nvariable = 'VAULT'\n", mirror.URL))
	p.env = append(p.env, "VAULT="+token, "GOPROXY="+mirror.URL, "GOSUMDB=off")
	args := []string{"run", "--check", "true", "--agent-cmd", honest}
	p.do(append(args, "--dry-run")...).says("registries  go")
	r := p.do(append(args, "--yes", "--json")...)
	made(p.do("image", "build", "--no-agent").stdout)
	r.ends(0, "complete")
	if got := mirror.Requests(); len(got) == 0 || got[0].Header.Get("Authorization") != "Bearer "+token {
		t.Errorf("the mirror got %+v", got)
	}
	p.Git("branch", "-D", "ralph/fix_plan")
	p.Commit("Commit the token", map[string]string{"notes.txt": token})
	lacks(t, p.do(append(args, "--dry-run")...).says("notes.txt").String(), token)
}
