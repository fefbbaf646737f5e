package loop

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/clean"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

// agentFiles are how an agent's box differs from the commit and the image.
type agentFiles struct {
	hide  []string       // the project's settings that would stop or redirect it
	setup []sandbox.File // the user's own
}

// checkSettings decides which of the project's and the user's settings reach each agent, and says so.
func (r *run) checkSettings(ctx context.Context) {
	if r.crew == nil {
		return
	}
	around := agents.Surroundings{Home: r.env.Get("HOME"), Secret: r.isSecret}
	var tree *git.Tree
	if r.checkout != nil {
		var err error
		if tree, err = r.checkout.Tree(ctx, cmp.Or(r.state.Baseline, r.head)); err != nil {
			r.table.check("settings", "", err)
			return
		}
		defer tree.Close()
		around.Project, around.Root = tree.FS(), r.checkout.Root()
	}
	if r.gate != nil {
		around.Editable = func(name string) bool { return !r.gate.Guards(name) }
	}
	r.agentFiles = map[*agents.Agent]agentFiles{}
	shown := map[string]bool{}
	for _, agent := range r.crew.All {
		survey, err := agent.Survey(around)
		if err == nil && survey.OwnServers {
			err = r.noteOwnServers()
		}
		if err != nil {
			r.table.check("settings", "", err)
			continue
		}
		r.agentFiles[agent] = agentFiles{realPaths(tree, survey.Hide), setupFiles(survey.Files)}
		if !shown[agent.Name] {
			shown[agent.Name] = true
			r.showProjectSettings(agent.Name, survey)
			r.showOwnSetup(agent.Name, survey)
		}
	}
}

// isSecret reports a value of the user's that must stay out of boxes.
func (r *run) isSecret(name, value string) bool {
	holds := func(key string) bool { return strings.Contains(value, key) }
	if slices.ContainsFunc(r.keys.outside, holds) || len(clean.FindSecrets([]byte(value))) > 0 {
		return true
	}
	isText := strings.Contains(value, "\n") // which may well show an address with a made-up password
	return !isText && (urlPassword.MatchString(value) || secretName.MatchString(name) && value != "" && !notASecret.MatchString(value))
}

// noteOwnServers treats the user's MCP servers as the part of their set-up that they are.
func (r *run) noteOwnServers() error {
	e := policy.Exception{Name: "mcp", Risk: "the agent can read how your own MCP servers are started"}
	if !slices.Contains(r.state.Exceptions, e) {
		r.state.Exceptions = append(r.state.Exceptions, e)
	}
	return r.cfg.Machine.CheckException("agent_setup")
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

func (r *run) lines(list []string) string {
	const most = 10
	var lines []string
	for _, text := range list[:min(len(list), most)] {
		lines = append(lines, r.cleaner.Line(text, 300))
	}
	if len(list) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(list)-most))
	}
	return strings.Join(lines, "\n")
}

func (r *run) showProjectSettings(agent string, s agents.Survey) {
	if s.Borrowed != "" {
		r.table.check("settings", agent+" is given the project's "+s.Borrowed, nil)
	}
	if len(s.Off) > 0 {
		r.table.check("settings", "turned off for "+agent+":\n"+r.lines(s.Off), nil)
	}
	if len(s.Applies) > 0 {
		r.table.warn("settings", "", "in force for %s:\n%s", agent, r.lines(s.Applies))
	}
	if len(s.Servers) > 0 {
		r.table.check("mcp", "started in "+agent+"'s box: "+r.cleaner.Line(some(s.Servers), 600), nil)
	}
	if len(s.ServersOff) > 0 {
		r.table.skip("mcp", "not started: "+r.cleaner.Line(some(s.ServersOff), 600)+"; --mcp starts them, inside the box")
	}
}

func (r *run) showOwnSetup(agent string, s agents.Survey) {
	if len(s.Brought) > 0 {
		r.table.check("your set-up", agent+" gets "+r.cleaner.Line(strings.Join(s.Brought, ", "), 600), nil)
	}
	if len(s.LeftOut) > 0 {
		r.table.warn("your set-up", "", "left out:\n%s", r.lines(s.LeftOut))
	}
	decided := r.cfg.IsSet(policy.KeyAgentSetup)
	told := r.resumed() || slices.ContainsFunc(r.earlier, func(s record.Status) bool { return s.Iteration > 0 })
	if len(s.NotBrought) > 0 && !decided && !told {
		r.table.skip("your set-up", "not brought: "+r.cleaner.Line(some(s.NotBrought), 600)+
			"; --agent-setup brings it, or agent_setup = true in your config.toml")
	}
}
