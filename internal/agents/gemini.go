package agents

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/policy"
)

var geminiSpec = policy.AgentSpec{
	Binary: "gemini", NeedsBash: new(true), Provider: "gemini", Model: "gemini-3.8-flash", Format: string(Gemini),
	// --skip-trust, unlike trusting the folder, leaves the project's settings off.
	Args:       []string{"--yolo", "--skip-trust", "--output-format", "stream-json"},
	ModelArgs:  []string{"-m", "{model}"},
	ResumeArgs: []string{"--resume", "{session}"},
	Env: map[string]string{
		"GEMINI_MODEL":           "{model}",
		"GEMINI_CLI_NO_RELAUNCH": "1",
	},
	SessionDirs: []string{".gemini/tmp"},
}

const (
	geminiSettingsFile = ".gemini/settings.json"
	geminiMemoryFile   = ".gemini/GEMINI.md" // under HOME, it is part of the system prompt
	geminiCommand      = "ralph-box"
)

var geminiProfile = profile{
	instructions: []string{"GEMINI.md"},
	efforts:      []string{"minimal", "low", "medium", "high"},
	setup: []string{
		geminiMemoryFile, ".gemini/skills", ".gemini/agents", ".gemini/commands", ".agents/skills",
	},
	screenArgs:  []string{"--yolo", "--skip-trust"},
	readProject: readGeminiProject,
	readUser:    readGeminiUser,
	configure:   configureGemini,
}

func readGeminiProject(s *surveyor) error {
	var all unread
	var list serverList
	if s.readProjectFile(geminiSettingsFile, decodeJSON, &all) &&
		s.readProjectFile(geminiSettingsFile, decodeJSON, &list) {
		s.turnOff(geminiSettingsFile, keysBut(all, "$schema", "mcpServers"))
		s.addProjectServers(geminiSettingsFile, list.Servers)
	}
	if s.inProject(geminiSettingsFile) {
		s.hide(geminiSettingsFile) // gemini obeys none of it, yet does not start if it is malformed
	}
	for _, name := range []string{".gemini/policies", ".gemini/agents"} {
		if _, err := fs.Stat(s.Project, name); err == nil {
			s.Off = append(s.Off, name)
		}
	}
	// Its variables can replace the system prompt, the sandbox and the API.
	if name := ".gemini/.env"; s.inProject(name) {
		s.hideWhole(name)
	}
	return nil
}

func readGeminiUser(s *surveyor) error {
	// The user's instructions share their file with the task.
	if i := slices.IndexFunc(s.Files, func(f HostFile) bool { return f.To == "~/"+geminiMemoryFile }); i >= 0 {
		s.geminiMemory = string(s.Files[i].Data)
		s.Files = slices.Delete(s.Files, i, i+1)
	}
	var list serverList
	err := s.readUserFile(geminiSettingsFile, s.options.OwnMCP, decodeJSON, &list)
	s.addUserServers(geminiSettingsFile, list.Servers)
	return err
}

// geminiFixed are the settings of every pass. The project's .env is for its own
// programs, and would otherwise set gemini's variables too. The pass's own
// limits end a long command or a long wait for the model.
const geminiFixed = `{
	"security": {"auth": {"selectedType": "gemini-api-key"}},
	"privacy": {"usageStatisticsEnabled": false},
	"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
	"advanced": {"ignoreLocalEnv": true},
	"hooksConfig": {"enabled": false},
	"tools": {"shell": {"inactivityTimeout": 86400}},
	"context": {"fileFiltering": {"enableRecursiveFileSearch": false}}
}`

func configureGemini(l *launcher) error {
	var settings unread
	if err := decodeJSON([]byte(geminiFixed), &settings); err != nil {
		return err
	}
	if len(l.found.servers) > 0 {
		settings["mcpServers"] = []byte(encodeJSON(geminiServers(l.found)))
	}
	if effort := l.options.Effort; effort != "" {
		model := encodeJSON(l.Model)
		level := encodeJSON(strings.ToUpper(effort))
		settings["modelConfigs"] = []byte(`{"customOverrides": [{"match": {"model": ` + model + `}, "modelConfig":
			{"generateContentConfig": {"thinkingConfig": {"thinkingLevel": ` + level + `}}}}]}`)
	}
	l.homeFiles[geminiSettingsFile] = encodeJSON(settings)

	denied := `"enter_plan_mode", "web_fetch"`
	if !l.options.HostedSearch {
		denied += `, "google_web_search"`
	}
	rule := "[[rule]]\ntoolName = [" + denied + "]\ndecision = \"deny\"\npriority = 999\n"
	l.homeFiles[".gemini/policies/ralph-box.toml"] = rule
	// Outside a fence, gemini takes an @ in this file for an import.
	l.homeFiles[geminiMemoryFile] = l.found.geminiMemory + "\n\n" + fence(l.standingText())

	// In a prompt, gemini rewrites each @ and attaches a file for it. What follows a command's name is left as it is.
	if l.options.Command == "" && strings.Contains(l.prompt, "@") && !strings.HasPrefix(l.prompt, "/") {
		const definition = `prompt = "Your instructions follow the command's name."` + "\n"
		l.homeFiles[".gemini/commands/"+geminiCommand+".toml"] = definition
		l.prompt = "/" + geminiCommand + "\n" + l.prompt
	}
	return nil
}

// geminiServers names the variables that each server needs, since gemini hands on none that looks secret.
func geminiServers(found findings) map[string]server {
	servers := found.serversByName()
	for name, s := range servers {
		env := map[string]string{}
		maps.Copy(env, s.Env)
		for _, variable := range s.Inherit {
			env[variable] = "${" + variable + "}"
		}
		s.Env = env
		servers[name] = s
	}
	return servers
}

func fence(text string) string {
	ticks := "```"
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks + "\n" + text + "\n" + ticks + "\n"
}
