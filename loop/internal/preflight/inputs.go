package preflight

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/agents"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/sandbox"
)

const maxInputFiles = 10_000

// inputGatherer reads what the operator passes in with --env, --copy-in and --hidden-tests.
type inputGatherer struct {
	*inspection
	project *project
	head    *git.Tree
	inputs  brief.HostInputs
}

// gatherInputs returns what it has gathered even with an error. It makes
// the paths in the configuration absolute, for a resume from anywhere.
func (in *inspection) gatherInputs(p *project, head *git.Tree) (brief.HostInputs, error) {
	g := inputGatherer{inspection: in, project: p, head: head}
	err := g.gather()
	return g.inputs, err
}

func (g *inputGatherer) gather() error {
	inputs, box := &g.inputs, &g.Config.Box
	for _, v := range box.Env {
		inputs.Env = append(inputs.Env, v.Name+"="+v.Value)
		inputs.Secrets = append(inputs.Secrets, secretsOf(v.Name, v.Value)...)
	}
	box.CopyIn = slices.Clone(box.CopyIn)
	for i, typed := range box.CopyIn {
		box.CopyIn[i] = g.absPath(typed)
		if err := g.copyIn(typed, box.CopyIn[i]); err != nil {
			return err
		}
	}
	for _, f := range inputs.Files {
		inputs.Secrets = append(inputs.Secrets, secretsIn(beginning(f))...)
	}
	slices.Sort(inputs.Secrets)
	inputs.Secrets = slices.Compact(inputs.Secrets)
	if len(inputs.Secrets) > maxInputSecrets {
		return hint.Errorf("pass in only what the run needs",
			"--copy-in holds more than %d values that look secret, too many to keep out of the logs", maxInputSecrets)
	}
	if g.Config.Guard.HiddenTests == "" {
		return nil
	}
	g.Config.Guard.HiddenTests = g.absPath(g.Config.Guard.HiddenTests)
	return g.hiddenTests(g.Config.Guard.HiddenTests)
}

func (g *inputGatherer) copyIn(typed, from string) error {
	to, inside := g.project.relPath(from)
	if inside {
		if holds(g.head, to) || to == "." || loopfile.Under(to, ".git") {
			return hint.Errorf("name only files and folders that git does not track",
				"--copy-in %s is part of the repository", typed)
		}
		if err := g.checkLinks("--copy-in", to); err != nil {
			return err
		}
		g.inputs.Paths = append(g.inputs.Paths, to)
	} else {
		to = placeOutsideWorkspace(from, g.Env.Get("HOME"))
	}
	files, leftOut, err := hostFiles(from, to, agents.FindLogins(g.Env.Get("HOME"), g.Env.Get).Hold)
	if err != nil {
		return hint.Errorf("name a readable file or folder", "--copy-in %s: %w", typed, err)
	}
	if len(leftOut) > 0 {
		g.table.warn("passed in", "", "an agent's logins and transcripts are left out: %s", strings.Join(leftOut, ", "))
	}
	g.inputs.Files = append(g.inputs.Files, files...)
	return nil
}

// placeOutsideWorkspace is where a box gets a host path that is not in the repository.
func placeOutsideWorkspace(from, home string) string {
	if rel, err := filepath.Rel(home, from); err == nil && filepath.IsLocal(rel) {
		return "~/" + filepath.ToSlash(rel)
	}
	return path.Join(brief.BoxDir, "in", filepath.Base(from))
}

func (g *inputGatherer) hiddenTests(dir string) error {
	if rel, inside := g.project.relPath(dir); inside {
		if holds(g.head, rel) || rel == "." {
			return hint.Errorf("keep them outside the repository",
				"the hidden tests in %s are committed, so the agent can read them", rel)
		}
		if err := g.checkLinks("--hidden-tests", rel); err != nil {
			return err
		}
		g.inputs.HiddenPaths = append(g.inputs.HiddenPaths, rel)
	}
	files, err := folderForWorkspace(dir)
	if err != nil {
		const fix = "name a folder whose files are laid out as in the repository"
		return hint.Errorf(fix, "--hidden-tests %s: %w", dir, err)
	}
	g.inputs.HiddenTests = files
	return nil
}

func folderForWorkspace(dir string) ([]sandbox.File, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, errors.New("it is not a folder")
	}
	files, _, err := hostFiles(dir, sandbox.Workspace, func(string) bool { return false })
	if err == nil && len(files) == 0 {
		return nil, errors.New("it holds no file")
	}
	return files, err
}

// checkLinks refuses a repository path that a committed link, which may be a
// stranger's, leads elsewhere. A link that git does not track is the operator's.
func (g *inputGatherer) checkLinks(flag, name string) error {
	if real, err := g.project.checkout.Resolve(name); err == nil && real == name {
		return nil
	}
	dir := "."
	for part := range strings.SplitSeq(name, "/") {
		entries, err := g.head.List(dir)
		if err != nil {
			return err
		}
		// Without regard to case, like some file systems.
		differs := func(e git.Entry) bool { return !strings.EqualFold(e.Name, part) }
		matches := slices.DeleteFunc(slices.Clone(entries), differs)
		if len(matches) == 0 {
			return nil
		}
		dir = path.Join(dir, matches[0].Name)
		if len(matches) > 1 || matches[0].Mode != git.ModeDir {
			return hint.Errorf("if you mean what it leads to, give that path",
				"%s %s goes through a link that the repository chose, at %s", flag, name, dir)
		}
	}
	return nil
}

// hostFiles lists the regular files at or under from, to be put at or under to.
// It follows no symlink below from, and leaves out what isPrivate is true of.
func hostFiles(from, to string, isPrivate func(string) bool) (files []sandbox.File, leftOut []string, err error) {
	from, err = filepath.EvalSymlinks(from)
	if err != nil {
		return nil, nil, err
	}
	err = filepath.WalkDir(from, func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := path.Join(to, filepath.ToSlash(strings.TrimPrefix(name, from)))
		if isPrivate(name) {
			leftOut = append(leftOut, target)
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if !d.Type().IsRegular() {
			return nil
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		if len(files) == maxInputFiles {
			return fmt.Errorf("it holds more than %d files", maxInputFiles)
		}
		files = append(files, sandbox.File{
			Path:       target,
			Open:       func() (io.ReadCloser, error) { return os.Open(name) },
			Executable: info.Mode()&0o100 != 0,
		})
		return nil
	})
	return files, leftOut, err
}

// beginning is the first megabyte of a host file, or as much of it as can be read.
func beginning(f sandbox.File) []byte {
	content, err := f.Open()
	if err != nil {
		return nil
	}
	defer content.Close()
	data, _ := io.ReadAll(io.LimitReader(content, 1<<20))
	return data
}
