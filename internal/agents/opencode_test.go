package agents

import (
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v3"
)

const oddHeader = "---\nname: build\ndescription: Use when: asked\ncolor: blue\ntools: Read, Grep\ntemperature: 0.1\n" +
	"permission:\n  bash:\n    git *: allow\n    '*': deny\n---\nLook.\n"

func TestOnlyTheSafeFieldsOfAProjectsSubagentReachOpenCode(t *testing.T) {
	files := project(map[string]string{
		".opencode/agents/a.md": oddHeader, ".opencode/commands/b.md": "---js\nquit()\n---\n",
	})
	files[".opencode/agents/gone.md"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("nowhere")}
	s, l, _ := surveyed(t, options{Name: "opencode"}, Surroundings{Project: files})
	const want = "---\ndescription: \"Use when: asked\"\n" +
		"permission: {\"bash\": {\"git *\": \"allow\", \"*\": \"deny\"}}\ntemperature: 0.1\n---\nLook.\n"
	wantList(t, "handed over",
		[]string{l.Files["~/.config/opencode/agents/a.md"], l.Files["~/.config/opencode/commands/b.md"]},
		want, "---\n---\n---js\nquit()\n---\n")
	wantList(t, "off", s.Off, ".opencode/agents/a.md: color, name, tools",
		".opencode/agents/gone.md, which cannot be read")
}

func checkAnyHeader(t testing.TB, text string) {
	mended, _ := mendOpenCodeHeader(text)
	var fields map[string]any
	if err := yaml.Unmarshal([]byte(markdownHeader.FindStringSubmatch(mended)[1]), &fields); err != nil {
		t.Fatalf("%q gave %q: %v", text, mended, err)
	}
	for key, value := range fields {
		if valid := openCodeFields[key]; valid == nil || !valid(value) {
			t.Errorf("%q gave %q", text, mended)
		}
	}
}

func TestADamagedHeaderIsAlwaysMended(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		"\n---\n", "\r\n", ": ", "&a ", "*a", "[", ".nan", "\nsteps: 0\n", "\n<<: {name: build}\n", "\x00",
	}
	text := strings.Replace(oddHeader, "when: ", "", 1)
	for range 1000 {
		from := random.IntN(len(text))
		checkAnyHeader(t, text[:from]+pieces[random.IntN(len(pieces))]+text[min(len(text), from+random.IntN(6)):])
	}
}

func FuzzOpenCodeHeader(f *testing.F) {
	f.Add(oddHeader)
	f.Fuzz(func(t *testing.T, text string) { checkAnyHeader(t, text) })
}

func TestOpenCodeIsAskedForNoFileThatItWouldNotStartWithout(t *testing.T) {
	files := project(map[string]string{".mcp.json": `{"mcpServers": {"a": {"command": "x", "args": ["{file:none}"]}}}`})
	_, _, all := surveyed(t, options{Name: "opencode", MCP: true}, Surroundings{Project: files})
	if strings.Contains(all, "{file:") || !strings.Contains(all, "file:none") {
		t.Error(all)
	}
}

func TestEachWayToNameAPluginIsHiddenFromOpenCode(t *testing.T) {
	files := project(map[string]string{
		"opencode.json": `{"plugin": ["./a.js"], "mcp": 1}`, "opencode.jsonc": `{"model": "m"}`,
		".opencode/plugin/b.ts": "", "tools/c.js": "",
	})
	files[".opencode/plugins"] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("../tools")}
	s, _, _ := surveyed(t, options{Name: "opencode"}, Surroundings{Project: files})
	wantList(t, "hidden", s.Hide, "opencode.json", ".opencode/plugin/b.ts", ".opencode/plugins")
}

func TestSubagentsThatAnAgentDoesNotLoadAreNamed(t *testing.T) {
	files := project(map[string]string{".codex/agents/a.toml": "", ".gemini/agents/a.md": ""})
	for _, agent := range []string{"codex", "gemini"} {
		s, _, _ := surveyed(t, options{Name: agent}, Surroundings{Project: files})
		wantList(t, agent, s.Off, "."+agent+"/agents")
	}
}
