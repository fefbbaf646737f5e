package preflight

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// surroundings are where a team will work.
type surroundings struct {
	project *project     // nil outside a repository
	commit  git.ID       // "" for the checkout's own
	gate    *policy.Gate // nil if there is none
	told    bool         // the operator has already heard what of their own set-up is not brought
}

// checkSettings decides which of the project's and the user's settings reach each agent, and says so.
func (in *inspection) checkSettings(ctx context.Context, t *team, s surroundings) {
	keys := t.keysOutside()
	around := agents.Surroundings{
		Home:   in.Env.Get("HOME"),
		Secret: func(name, value string) bool { return mustStayOut(name, value, keys) },
	}
	var tree *git.Tree
	if p := s.project; p != nil {
		var err error
		tree, err = p.checkout.Tree(ctx, cmp.Or(s.commit, p.head))
		if err != nil {
			in.table.fail("settings", err)
			return
		}
		defer tree.Close()
		around.Project = tree.FS()
		around.Root = p.checkout.Root()
		s.told = s.told || p.hasHadAPass()
	}
	if s.gate != nil {
		around.Editable = func(name string) bool { return !s.gate.Guards(name) }
	}
	shown := map[string]bool{}
	for _, agent := range t.agents.All {
		survey, err := agent.Survey(around)
		if err == nil && survey.OwnServers { // they are part of the user's set-up, and need the same leave
			const risk = "the agent can read how your own MCP servers are started"
			t.exceptions = append(t.exceptions, policy.Exception{Name: "mcp", Risk: risk})
			err = in.Config.Machine.CheckException("agent_setup")
		}
		if err != nil {
			in.table.fail("settings", err)
			continue
		}
		setup := t.setups[agent]
		setup.Hide = realPaths(tree, survey.Hide)
		setup.Files = setupFiles(survey.Files)
		t.setups[agent] = setup
		if !shown[agent.Name] {
			shown[agent.Name] = true
			in.showProjectSettings(agent.Name, survey)
			in.showOwnSetup(agent.Name, survey, s.told)
		}
	}
}

// mustStayOut reports a value of the user's that no box may get.
func mustStayOut(name, value string, keys []string) bool {
	holdsKey := slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(value, key) })
	if holdsKey || len(clean.FindSecrets([]byte(value))) > 0 {
		return true
	}
	isText := strings.Contains(value, "\n") // which may well show an address with a made-up password
	return !isText && (urlPassword.MatchString(value) || namedSecret(name, value))
}

// realPaths follows the links in each path's folders, as git knows a file only by its real name.
func realPaths(tree *git.Tree, names []string) (real []string) {
	for _, name := range names {
		if dir, err := tree.Resolve(path.Dir(name)); err == nil {
			real = append(real, path.Join(dir, path.Base(name)))
		}
	}
	return real
}

func setupFiles(found []agents.HostFile) (files []sandbox.File) {
	for _, f := range found {
		files = append(files, sandbox.File{Path: f.To, Data: f.Data, Executable: f.Executable})
	}
	return files
}

// lines shows the first few of a list, a line each.
func (in *inspection) lines(list []string) string {
	const most = 10
	var lines []string
	for _, text := range list[:min(len(list), most)] {
		lines = append(lines, in.line(text, 300))
	}
	if len(list) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(list)-most))
	}
	return strings.Join(lines, "\n")
}

func (in *inspection) showProjectSettings(agent string, s agents.Survey) {
	if s.Borrowed != "" {
		in.table.pass("settings", agent+" is given the project's "+s.Borrowed)
	}
	if len(s.Off) > 0 {
		in.table.pass("settings", "turned off for "+agent+":\n"+in.lines(s.Off))
	}
	if len(s.Applies) > 0 {
		in.table.warn("settings", "", "in force for %s:\n%s", agent, in.lines(s.Applies))
	}
	if len(s.Servers) > 0 {
		in.table.pass("mcp", "started in "+agent+"'s box: "+in.line(phrase.Some(s.Servers), 600))
	}
	if len(s.ServersOff) > 0 {
		names := in.line(phrase.Some(s.ServersOff), 600)
		in.table.skip("mcp", "not started: "+names+"; --mcp starts them, inside the box")
	}
}

func (in *inspection) showOwnSetup(agent string, s agents.Survey, told bool) {
	if len(s.Brought) > 0 {
		in.table.pass("your set-up", agent+" gets "+in.line(strings.Join(s.Brought, ", "), 600))
	}
	if len(s.LeftOut) > 0 {
		in.table.warn("your set-up", "", "left out:\n%s", in.lines(s.LeftOut))
	}
	if len(s.NotBrought) > 0 && !told && !in.Config.IsSet(policy.KeyAgentSetup) {
		in.table.skip("your set-up", "not brought: "+in.line(phrase.Some(s.NotBrought), 600)+
			"; --agent-setup brings it, or agent_setup = true in your config.toml")
	}
}
