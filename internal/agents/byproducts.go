package agents

import (
	"bytes"
	"path"
	"regexp"
)

// SubagentWorktrees is where claude gives an isolated subagent a copy of the project.
const SubagentWorktrees = ".claude/worktrees"

// ByProducts lists the files and folders that agent CLIs write in a project by
// themselves. They are nobody's work, and should not cost a pass.
func ByProducts() []string {
	return []string{
		SubagentWorktrees, ".claude/agent-memory", ".claude/agent-memory-local",
		".claude/scheduled_tasks.json", ".claude/scheduled_tasks.lock",
		".opencode/.gitignore", ".opencode/node_modules", ".opencode/package.json", ".opencode/package-lock.json",
		".opencode/bun.lock",
	}
}

var openCodeSchema = regexp.MustCompile(`"\$schema":\s*"https://opencode\.ai/config\.json",?`)

// MayGainSchema reports a file to which opencode adds a $schema key when it reads it.
func MayGainSchema(name string) bool {
	return path.Base(name) == "opencode.json" || path.Base(name) == "opencode.jsonc"
}

// OnlyGainedSchema reports whether that key is all that a file has gained.
func OnlyGainedSchema(before, after []byte) bool {
	squeeze := func(text []byte) []byte { return bytes.Join(bytes.Fields(text), nil) }
	return openCodeSchema.Match(after) && bytes.Equal(squeeze(before), squeeze(openCodeSchema.ReplaceAll(after, nil)))
}
