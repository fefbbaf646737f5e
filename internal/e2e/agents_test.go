package e2e

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// agentStandIn plays an agent that make test-agents cannot fetch, by the name it is run under. It finds its route
// where that CLI would, and its final message says how it was started.
const agentStandIn = `#!/bin/sh
set -e
name=${0##*/}
prompt=$(cat)
case "$prompt $*" in *"$RALPH_ITEM"*) ;; *) exit 9;; esac
post() { curl -fsS -o /dev/null "$1" -H "$2" -H "User-Agent: $name" -d "$3"; }
responses() { post "$1/responses" "Authorization: Bearer $OPENAI_API_KEY" '{"model":"gpt-5","input":"hi"}'; }
generate() { post "$GOOGLE_GEMINI_BASE_URL/v1beta/models/gemini-3.8-flash:generateContent" ` +
	`"x-goog-api-key: $GEMINI_API_KEY" '{"contents":[]}'; }
said="FINDING: $name has $(env | grep -E '_(KEY|TOKEN)=' | tr '\n' ' ')and $(printf '%s ' "$@" | head -n 1 | ` +
	`tr -cd 'A-Za-z0-9 ./-' | cut -c1-160)"
case $name in
agy)
	grep -q modelProvider ~/.gemini/antigravity-cli/settings.json; generate
	echo '{"event":"result","result":{"status":"SUCCESS","response":"'"$said"'"}}';;
other-cursor)
	curl -fsS --noproxy '' -o /dev/null "$VENDOR" -H "Authorization: $CURSOR_API_KEY"
	echo '{"type":"result","subtype":"success","result":"'"$said"'"}';;
mine)
	grep -q quiet ~/.config/mine; responses "$1"; [ "$RALPH_STEP" != build ] || { ` + honest + `; }; echo "$said";;
esac
`

func agentImage(t *testing.T) string {
	files := map[string]testimage.File{}
	for _, name := range []string{"agy", "other-cursor", "mine"} {
		files["/usr/bin/"+name] = testimage.File{Data: agentStandIn, Mode: 0o755}
	}
	return testimage.With(t, testimage.Spec{Files: files})
}

func TestEachAgentReachesItsOwnRouteWithItsOwnDummy(t *testing.T) {
	t.Parallel()
	const cursorKey = "the-cursor-key-0123456789"
	p := newProject(t, "the item")
	vendor := registrytest.New(t)
	vendor.AddFile("/", nil)
	providers := map[string]*scripted.Server{"": p.model(nil)}
	for users, names := range map[string][2]string{
		"mine": {"OPENAI_BASE_URL", "OPENAI_API_KEY"}, "agy": {"GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"},
	} {
		providers[users] = &scripted.Server{Key: "the-real-" + names[1]}
		server := httptest.NewServer(providers[users])
		t.Cleanup(server.Close)
		p.env = append(p.env, names[0]+"="+server.URL)
		if names[1] == "GEMINI_API_KEY" {
			p.env = append(p.env, names[1]+"="+providers[users].Key)
		}
	}
	config := depsPrivate + `
[providers.openai]
key_command = "echo the-real-OPENAI_API_KEY"
[agents.mine]
provider = "openai"
args = ["{base_url}/v1"]
home_files = { ".config/mine" = "quiet" }
[[presets.all.steps]]
kind = "build"
`
	for _, name := range []string{"agy", "cursor-agent"} {
		config += fmt.Sprintf("[[presets.all.steps]]\nkind = \"review\"\nname = %q\nagent = %[1]q\n", name)
	}
	p.configure(config)
	p.env = append(p.env, "CURSOR_AGENT_BIN=other-cursor", "CURSOR_API_KEY="+cursorKey)

	r := p.do("run", "--yes", "--json", "--image", agentImage(t), "--agent", "mine", "--preset", "all",
		"--env", "VENDOR="+vendor.URL,
		"--allow-host", "*.cursor.sh", "--allow-host", strings.TrimPrefix(vendor.URL, "http://")).ends(0, "complete").
		says("not metered")

	passes := r.journal()
	for i, want := range []string{
		"mine has OPENAI_API_KEY=ralph-box-dummy-key and http//127.0.0.1",
		"agy has GEMINI_API_KEY=ralph-box-dummy-key and --dangerously-skip-permissions",
		"other-cursor has CURSOR_API_KEY=[redacted] and -p --force",
	} {
		if i >= len(passes) || passes[i].AgentError != "" {
			t.Fatalf("pass %d failed:\n%s", i+1, r)
		}
		contains(t, passes[i].Summary, want)
	}
	for users, provider := range providers {
		var got []string
		for _, request := range provider.Requests() {
			got = append(got, request.Header.Get("User-Agent"))
		}
		equal(t, got, strings.Fields(users)...)
	}
	if !slices.ContainsFunc(vendor.Requests(), func(r registrytest.Request) bool {
		return r.Header.Get("Authorization") == cursorKey
	}) {
		t.Errorf("the vendor got %+v", vendor.Requests())
	}
	contains(t, r.file(record.ReportFile), "`CURSOR_API_KEY`: the agent holds its own key")
	lacks(t, r.stderr+depsRecord(r), realKey, cursorKey, "the-real-GEMINI_API_KEY")
}
