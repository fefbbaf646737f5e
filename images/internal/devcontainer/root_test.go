package devcontainer

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/project/service"
)

var scripts = []string{
	"plain.sh", "# sudo is not needed\necho 'or run: sudo make'; npm ci", "root.sh", "if true; then sudo id; fi",
	"bin/setup", "#!/usr/bin/env bash\n. \"$(dirname $0)/lib.sh\"", "bin/lib.sh", "  A=b apt-get -y install x",
	"list", "jq", "tool.py", "sudo = 1",
}

func withCommand(t *testing.T, command string) *Config {
	t.Helper()
	text, _ := json.Marshal(command)
	return mustRead(t, `{"image": "a", "workspaceFolder": "/src", "postCreateCommand": `+string(text)+`}`, scripts...)
}

func lines(all [][]string) string {
	var texts []string
	for _, argv := range all {
		texts = append(texts, service.Line(argv))
	}
	return strings.Join(texts, " | ")
}

func TestWhatNeedsRootGoesToTheBuildAndNoMore(t *testing.T) {
	for _, c := range []struct {
		command, built, sealed string
		needsCommit            bool
	}{
		{"npm ci && echo sudo apt-get", "", "npm ci && echo sudo apt-get", false},
		{"bash plain.sh; python tool.py", "", "bash plain.sh; python tool.py", false},
		{"sudo corepack enable", "sudo corepack enable", "", false},
		{"corepack enable && pnpm i", "corepack enable", "pnpm i", false},
		{"apt-get update && apt-get install -y jq && cd web && npm ci", "apt-get update && apt-get install -y jq",
			"cd web && npm ci", false},
		{"echo a | sudo tee b # c", "echo a | sudo tee b", "ralph-box-again 'echo a | sudo tee b'", true},
		{"sudo a\nb", "sudo a; true", "b", true},
		{`sudo chsh vscode -s "$(which pwsh; true)"`, `sudo chsh vscode -s "$(which pwsh; true)"`, "", false},
		{"sudo chown node node_modules && yarn", "{ sudo chown node node_modules || true; }", "yarn", false},
		{"sudo xargs -a list apt-get install", "sudo xargs -a list apt-get install", "", true},
		{"sudo rosdep install --from-paths src", "sudo rosdep install --from-paths src", "", true},
		{"make && sudo make install && test", "make && sudo make install", "ralph-box-again make | test", true},
		{"npx playwright install --with-deps", "npx playwright install --with-deps", "", true},
		{"cd a && sudo b && c", "cd a && sudo b && c", "ralph-box-again 'cd a && sudo b && c'", true},
		{"sh ${containerWorkspaceFolder}/root.sh", "sh /workspace/root.sh",
			"ralph-box-again 'sh /workspace/root.sh'", true},
		{"a || { sudo b; c; }", "a || { sudo b; c; }", "ralph-box-again 'a || { sudo b; c; }'", true},
		{"a | while b; do sudo c; done", "a | while b; do sudo c; done",
			"ralph-box-again 'a | while b; do sudo c; done'", true},
		{"a |\nsudo tee b", "a |\nsudo tee b", "ralph-box-again 'a |\nsudo tee b'", true},
		{"/src/bin/setup && a", "/src/bin/setup", "ralph-box-again /src/bin/setup | a", true},
	} {
		config := withCommand(t, c.command)
		r, err := config.Apply(Image{})
		if lines(r.Root) != c.built || lines(r.Setup) != c.sealed || config.Root.NeedsCommit != c.needsCommit {
			t.Errorf("%s\nbuilt: %s\nsealed: %s\n%v, %v", c.command, lines(r.Root), lines(r.Setup), config.Root, err)
		}
	}
	equal(t, slices.Sorted(maps.Keys(withCommand(t, "bin/setup").Root.Files)), []string{"bin/lib.sh", "bin/setup"})
}

func TestAnImagesOwnCommandsAreNeverBuilt(t *testing.T) {
	r, err := withCommand(t, "sudo a").Apply(Image{Metadata: `{"onCreateCommand": "sudo unseen"}`})
	equal(t, err, nil)
	equal(t, lines(r.Root)+", "+lines(r.Setup), "sudo a, sudo unseen")
}

func TestSetupReplacesEveryCreateCommand(t *testing.T) {
	c, err := Read(tree(standard, `{"image": "a", "onCreateCommand": "sudo a && b"}`), standard, false)
	equal(t, err, nil)
	r, err := c.Apply(Image{Metadata: `{"onCreateCommand": "c"}`})
	equal(t, err, nil)
	equal(t, len(r.Root)+len(r.Setup)+len(c.Root.Commands), 0)
	equal(t, r.Skipped, []string{"the create commands: `setup` replaces them"})
}

func TestStepsAreCutOnlyBetweenCommands(t *testing.T) {
	commands := []string{`a "b; c"`, `d 'e && \'`, `(f; g)`, "h `i; j`", `k \; l`, `m || n | o`, `p $(q && r)`, "s#t"}
	joints := []string{" && ", "; ", "\n", "&&\n", " # u; v\n"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var want, got []string
		var line string
		for range 1 + random.IntN(5) {
			if line != "" {
				line += joints[random.IntN(len(joints))]
			}
			want = append(want, commands[random.IntN(len(commands))])
			line += want[len(want)-1]
		}
		for _, s := range splitSteps(line) {
			got = append(got, line[s.start:][:len(s.text)])
		}
		equal(t, got, want)
	}
}
