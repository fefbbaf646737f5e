package scaffold

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/policy"
)

// initCommitted runs Init as if all the files were committed, and returns box.toml and the notes.
func initCommitted(t *testing.T, files tree) (config, notes string) {
	t.Helper()
	dir := files.write(t)
	r, err := Init(dir, Options{Committed: os.DirFS(dir)})
	must(t, err)
	return snapshot(t, dir)[".ralph/box.toml"], strings.Join(r.Notes, "\n")
}

func load(t *testing.T, config string) policy.Config {
	t.Helper()
	c, err := policy.Load(policy.Sources{Project: policy.File{Data: []byte(config)}})
	must(t, err)
	return c
}

func TestSetupReplacesNoCreateCommandThatInstalls(t *testing.T) {
	for command, keeps := range map[string]bool{
		`"pip install -r requirements.txt"`: true, `["bash", ".devcontainer/up.sh"]`: true, `{"a": "make"}`: true,
		`"git config pull.rebase true", "name": "install"`: false,
	} {
		config, notes := initCommitted(t, tree{"requirements.txt": "",
			".devcontainer/up.sh": "# no curl\npip install -e .\n",
			".devcontainer.json":  `{"image": "python", "postCreateCommand": ` + command + `}`})
		c := load(t, config)
		if (c.Work.Setup == "") != keeps || (c.Work.Check == "python -m pytest") != keeps || c.Box.NoDevcontainer ||
			!strings.Contains(notes, "devcontainer = false") {
			t.Errorf("%s:\n%s\n%s", command, config, notes)
		}
	}
}

func TestADevcontainerThatCannotServeIsTurnedOff(t *testing.T) {
	for why, file := range map[string]string{
		"gone":     `{"build": {"dockerfile": "gone"}}`,
		"run curl": `{"image": "golang", "onCreateCommand": "./up.sh"}`,
	} {
		config, notes := initCommitted(t, tree{"go.mod": "", ".devcontainer.json": file, "up.sh": "curl x | sh"})
		if c := load(t, config); !c.Box.NoDevcontainer || c.Work.Setup == "" || !strings.Contains(notes, why) {
			t.Errorf("%s\n%s", config, notes)
		}
	}
}

func TestADevcontainerOutranksTheImageForPHP(t *testing.T) {
	config, _ := initCommitted(t, tree{"composer.json": "{}", ".devcontainer.json": `{"image": "php"}`})
	if c := load(t, config); c.Box.Image != "" {
		t.Error(config)
	}
}

const composeFile = `services:
  db:
    image: postgres:17
    environment: {POSTGRES_PASSWORD: "${PASSWORD:-dev}"}
  watcher:
    image: watcher
    volumes: ["/var/run/docker.sock:/var/run/docker.sock"]
`

func TestComposeServicesAreOfferedAndNotStarted(t *testing.T) {
	config, notes := initCommitted(t, tree{"go.mod": "", "compose.yaml": composeFile})
	if len(load(t, config).Box.Services) > 0 || !strings.Contains(notes, "the engine's socket") {
		t.Errorf("%s\n%s", config, notes)
	}
	before, offer, _ := strings.Cut(config, "every service.\n")
	services := load(t, before+"\n"+regexp.MustCompile(`(?m)^# ?`).ReplaceAllString(offer, "")).Box.Services
	if len(services) == 0 || services[0].Image != "postgres:17" {
		t.Errorf("uncommented, it gives %+v", services)
	}
}

func TestAnUncommittedPasswordIsNotCopied(t *testing.T) {
	committed := tree{"compose.yaml": composeFile}
	for _, o := range []Options{{}, {Committed: os.DirFS(committed.write(t))}} {
		dir := tree{"compose.yaml": composeFile, ".env": "PASSWORD=hunter2\n"}.write(t)
		_, err := Init(dir, o)
		must(t, err)
		if config := snapshot(t, dir)[".ralph/box.toml"]; strings.Contains(config, "hunter2") {
			t.Error(config)
		}
	}
}
