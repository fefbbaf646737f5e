package agents

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Limits on the user's set-up, which is sent to every agent box.
const (
	maxSetupFiles = 10_000
	maxSetupBytes = 64 << 20
)

// loginsAndTranscripts are the agents' private files and folders, under HOME.
var loginsAndTranscripts = []string{
	".claude.json", ".claude/.credentials.json", ".claude/history.jsonl", ".claude/projects", ".claude/sessions",
	".claude/session-env", ".claude/shell-snapshots", ".claude/file-history", ".claude/paste-cache", ".claude/todos",
	".claude/debug", ".claude/backups",
	".codex/auth.json", ".codex/.credentials.json", ".codex/history.jsonl", ".codex/sessions",
	".codex/archived_sessions",
	".codex/shell_snapshots", ".codex/log",
	".gemini/oauth_creds.json", ".gemini/google_accounts.json", ".gemini/gemini-credentials.json",
	".gemini/mcp-oauth-tokens.json", ".gemini/.env", ".gemini/tmp", ".gemini/history",
	".local/share/opencode",
}

// ownSettings, under HOME, can hold keys in any form, so they are read for their servers and never brought.
var ownSettings = []string{
	".claude/settings.json", ".claude/settings.local.json", codexConfigFile, geminiSettingsFile,
	openCodeHome + "/opencode.json", openCodeHome + "/opencode.jsonc",
}

var (
	credentialsFile = regexp.MustCompile(`^\.(env(\..*)?|envrc|npmrc|netrc|pypirc|git-credentials)$`)
	sampleFile      = regexp.MustCompile(`\.(example|sample|template)$`)
)

func holdsCredentials(name string) bool {
	return credentialsFile.MatchString(path.Base(name)) && !sampleFile.MatchString(name)
}

// Logins recognises the files that hold an agent's login or transcripts.
type Logins struct{ paths []string }

// movedBy names the variables that give an agent's folder another place.
var movedBy = map[string]string{
	".claude": "CLAUDE_CONFIG_DIR", ".codex": "CODEX_HOME", ".claude.json": "CLAUDE_CONFIG_DIR",
}

// FindLogins looks under a home folder and, with a getenv, wherever the user has moved the agents' folders.
func FindLogins(home string, getenv func(string) string) Logins {
	var l Logins
	for _, name := range loginsAndTranscripts {
		places := []string{filepath.Join(home, name)}
		if top, rest, _ := strings.Cut(name, "/"); getenv != nil && filepath.IsAbs(getenv(movedBy[top])) {
			places = append(places, filepath.Join(getenv(movedBy[top]), cmp.Or(rest, top)))
		}
		for _, place := range places {
			if real, err := filepath.EvalSymlinks(place); err == nil {
				l.paths = append(l.paths, real)
			}
		}
	}
	return l
}

// Hold reports whether a path with no links in it is, or is under, one of them. It also
// knows them by name under any other folder, such as a backup of a home.
func (l Logins) Hold(real string) bool {
	return slices.ContainsFunc(l.paths, func(top string) bool { return within(real, top) }) ||
		slices.ContainsFunc(loginsAndTranscripts, func(name string) bool {
			isCopy := path.Ext(name) == ".json" && strings.Contains(real, "/"+name+".") // such as .claude.json.backup
			return isCopy || strings.Contains(real+"/", "/"+name+"/")
		})
}

func within(name, top string) bool { return name == top || strings.HasPrefix(name, top+"/") }

// A HostFile is a file of the user's set-up.
type HostFile struct {
	Data       []byte // as it was when it was looked through
	To         string // in the box: absolute, or under "~/"
	Executable bool
}

func (s *surveyor) readUserSetup(names []string) error {
	for _, name := range names {
		if err := s.bring("~/"+name, filepath.Join(s.Home, name), "~/"+name); err != nil {
			return err
		}
	}
	return nil
}

// bring adds a file or folder to the set-up, if the user asked for that, and
// otherwise only notes that there is one.
func (s *surveyor) bring(shown, from, to string) error {
	if isEmpty(from) {
		return nil
	}
	if !s.options.Setup {
		s.NotBrought = append(s.NotBrought, shown)
		return nil
	}
	s.Brought = append(s.Brought, shown)
	walk := setupWalk{surveyor: s, logins: FindLogins(s.Home, s.options.Getenv), plugin: within(to, claudePluginDir)}
	for _, name := range ownSettings {
		if real, err := filepath.EvalSymlinks(filepath.Join(s.Home, name)); err == nil {
			walk.settings = append(walk.settings, real)
		}
	}
	if err := walk.add(from, to, nil); err != nil {
		return hint.Errorf("remove or mend that, or run without --agent-setup", "bringing %s: %w", shown, err)
	}
	return nil
}

func isEmpty(name string) bool {
	info, err := os.Stat(name)
	if err != nil {
		return true
	}
	if !info.IsDir() {
		return info.Size() == 0
	}
	entries, err := os.ReadDir(name)
	return err == nil && len(entries) == 0
}

type setupWalk struct {
	*surveyor
	logins   Logins
	settings []string // the real paths of ownSettings
	plugin   bool
}

// bound is the folder that a link may not lead out of, or "". A plugin, or a skill
// that was cloned, is somebody else's work, and so are the links in it.
func (w setupWalk) bound(above []string) string {
	switch {
	case w.plugin && len(above) > 0:
		return above[0]
	case len(above) < 2: // such as skills/NAME, which is how the user links one in
		return ""
	}
	for dir := above[len(above)-1]; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

// strays reports a link that leads out of its bound.
func (w setupWalk) strays(from, real string, above []string) bool {
	if from == real {
		return false
	}
	bound := w.bound(above)
	return bound != "" && !within(real, bound)
}

// add follows links, since set-up is often linked from a folder of dotfiles.
// above lists the real folders that the walk is inside, so that a loop ends.
func (w setupWalk) add(from, to string, above []string) error {
	real, err := filepath.EvalSymlinks(from)
	if errors.Is(err, fs.ErrNotExist) {
		w.leaveOut(to, "it is a link to nothing")
		return nil
	}
	if err != nil {
		return err
	}
	info, err := os.Stat(real)
	switch {
	case err != nil:
		return err
	case w.logins.Hold(real):
		w.leaveOut(to, "it is a login or a transcript")
	case slices.Contains(w.settings, real):
		w.leaveOut(to, "it is an agent's own settings")
	case path.Base(to) == ".git" || filepath.Base(real) == ".git" || slices.Contains(above, real):
	case w.strays(from, real, above):
		w.leaveOut(to, "it is a link that leads out of its plugin or checkout")
	case info.IsDir():
		return w.addFolder(real, to, append(above, real))
	case info.Mode().IsRegular():
		return w.addFile(real, to, info)
	}
	return nil
}

func (w setupWalk) addFolder(real, to string, above []string) error {
	entries, err := os.ReadDir(real)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := w.add(filepath.Join(real, entry.Name()), path.Join(to, entry.Name()), above); err != nil {
			return err
		}
	}
	return nil
}

func (w setupWalk) addFile(real, to string, info fs.FileInfo) error {
	w.bytes += info.Size()
	if len(w.Files) == maxSetupFiles || w.bytes > maxSetupBytes {
		return fmt.Errorf("the set-up has more than %d files or %d MiB", maxSetupFiles, maxSetupBytes>>20)
	}
	data, err := os.ReadFile(real)
	if err != nil {
		return err
	}
	if holdsCredentials(to) || holdsCredentials(real) || w.Secret("", string(data)) {
		w.leaveOut(to, "it holds a credential")
		return nil
	}
	w.Files = append(w.Files, HostFile{Data: data, To: to, Executable: info.Mode()&0o100 != 0})
	return nil
}

func (w setupWalk) leaveOut(to, why string) { w.LeftOut = append(w.LeftOut, to+": "+why) }
