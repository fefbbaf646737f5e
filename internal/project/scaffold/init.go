// Package scaffold is the logic of ralph-box init: it writes a .ralph folder that suits the project.
//
// The project may be a stranger's, and nothing of it is run. Init never overwrites a file, and never follows a
// symbolic link out of the project.
package scaffold

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/project/stack"
	"github.com/ralph-box/ralph-box/internal/text/shellword"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// Options are init's flags, and what git knows. All are optional.
type Options struct {
	Stack string // go, node, python or rust: start a new project
	PRD   string // a requirements file to copy into specs/, as the operator named it
	// Ignored lists the files and folders that git ignores. No box will have them, so they decide nothing.
	Ignored   []string
	Committed fs.FS    // the files of HEAD
	Environ   []string // for PATH, on which a devcontainer's build needs some programs
}

// A Result says what Init did. Paths are relative to the project, with slashes.
type Result struct {
	Project stack.Project `json:"project"`
	Wrote   []string      `json:"wrote"`
	Kept    []string      `json:"kept"`                    // already there, and left alone
	Offers  []string      `json:"offered_plans,omitempty"` // other tools' plans, which a run takes only by name
	Notes   []string      `json:"notes"`                   // Project.Notes among them
	Next    []string      `json:"next"`                    // shell commands, in order
}

type file struct{ name, content string }

// Init writes .ralph/ in dir, and a new project's skeleton if asked. It refuses
// bad options before it writes anything, and is safe to run again.
func Init(dir string, o Options) (Result, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Result{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Result{}, hint.Errorf("run init in the project's folder", "cannot open the project: %w", err)
	}
	defer root.Close()

	var r Result
	skeleton, err := r.skeleton(root, o.Stack, filepath.Base(dir))
	if err != nil {
		return Result{}, err
	}
	spec, err := readPRD(root, o.PRD)
	if err != nil {
		return Result{}, err
	}
	first := slices.Concat(skeleton, spec)
	for _, f := range append([]file{{name: ".ralph/box.toml"}}, first...) {
		if err := usableFolder(root, path.Dir(f.name)); err != nil {
			return Result{}, err
		}
	}
	if err := r.write(root, first...); err != nil {
		return r, err
	}

	visible := without(root.FS(), o.Ignored)
	detected := stack.Detect(visible)
	if detected.Image != "" {
		detected.Toolchains = nil // they are for the default image
	}
	containers := readContainers(visible, o, detected)
	r.Project = detected
	if containers.installs {
		r.Project = detected.SetUpElsewhere()
	}
	r.Notes = slices.Concat(r.Notes, r.Project.Notes, containers.notes)
	files := []file{
		{".ralph/box.toml", config(r.Project, detected.Setup, containers)},
		{".ralph/guardrails.md", guardrails},
		{".ralph/.gitignore", "/STOP\n/DONE\n"},
	}
	plans := plan.Find(root.FS())
	r.Kept = append(r.Kept, plans...)
	if len(plans) == 0 {
		r.Offers = plan.Offers(dir)
	}
	if len(plans)+len(r.Offers) == 0 {
		files = append(files, file{starterPlanPath, starterPlan})
	}
	if err := r.write(root, files...); err != nil {
		return r, err
	}
	r.advise(dir, skeleton != nil, spec)
	return r, nil
}

func (r *Result) skeleton(root *os.Root, language, folder string) ([]file, error) {
	if language == "" {
		return nil, nil
	}
	files := skeletonFiles(language, projectName(folder))
	if files == nil {
		return nil, hint.Errorf("use go, node, python or rust", "unknown stack %q", language)
	}
	switch have := stack.Detect(root.FS()).Stacks; {
	case slices.Contains(have, language):
		r.Notes = append(r.Notes, "This is already a "+language+" project, so no skeleton was added.")
		return nil, nil
	case len(have) > 0:
		return nil, hint.Errorf("leave out --stack, or use an empty folder",
			"--stack %s starts a new project, and this folder holds a %s one", language, have[0])
	}
	return files, nil
}

const maxPRD = 1 << 20

// readPRD returns the file to put under specs/, if there is one.
func readPRD(root *os.Root, name string) ([]file, error) {
	if name == "" {
		return nil, nil
	}
	const fix = "give --prd a Markdown or text file of at most 1 MiB"
	info, err := os.Stat(name)
	if err != nil {
		return nil, hint.Errorf(fix, "cannot read the PRD: %w", err)
	}
	if !info.Mode().IsRegular() || info.Size() > maxPRD {
		return nil, hint.Errorf(fix, "the PRD %s is too large, or not a regular file", name)
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, hint.Errorf(fix, "cannot read the PRD: %w", err)
	}
	data = textfile.ByMark(data)
	if len(bytes.TrimSpace(data)) == 0 || bytes.Contains(data, []byte{0}) || bytes.HasPrefix(data, []byte("%PDF-")) {
		return nil, hint.Errorf(fix, "the PRD %s is empty, or not text", name)
	}
	f := file{"specs/" + filepath.Base(name), string(data)}
	_, err = root.Lstat(f.name)
	if err == nil && !holds(root, f) {
		return nil, hint.Errorf("rename one of the two, or leave out --prd",
			"%s is already there, and differs from %s", f.name, name)
	}
	return []file{f}, nil
}

// holds reports whether the project has the file already, whatever its encoding and line ends.
func holds(root *os.Root, f file) bool {
	if info, err := root.Stat(f.name); err != nil || !info.Mode().IsRegular() || info.Size() > maxPRD {
		return false
	}
	data, _ := root.ReadFile(f.name) // unreadable is as good as different
	lines := strings.NewReplacer("\r\n", "\n")
	return lines.Replace(string(textfile.ByMark(data))) == lines.Replace(f.content)
}

func usableFolder(root *os.Root, name string) error {
	if _, err := root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if info, err := root.Stat(name); err != nil || !info.IsDir() {
		return hint.Errorf("move it aside and run init again", "%s is not a folder inside the project", name)
	}
	return nil
}

func (r *Result) write(root *os.Root, files ...file) error {
	for _, f := range files {
		switch err := create(root, f); {
		case err == nil:
			r.Wrote = append(r.Wrote, f.name)
		case errors.Is(err, fs.ErrExist):
			r.Kept = append(r.Kept, f.name)
		default:
			return hint.Errorf("make the folder writable and run init again", "cannot write %s: %w", f.name, err)
		}
	}
	return nil
}

// create writes a new file. O_EXCL also refuses a symbolic link, even a dangling one.
func create(root *os.Root, f file) error {
	if err := root.MkdirAll(path.Dir(f.name), 0o777); err != nil {
		return err
	}
	out, err := root.OpenFile(f.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.WriteString(f.content)
	err = errors.Join(err, out.Close())
	if err != nil {
		_ = root.Remove(f.name) // or the next init would keep half a file
	}
	return err
}

const starterPlanPath = ".ralph/plan.md"

// advise fills in what the operator should do next.
func (r *Result) advise(dir string, fresh bool, spec []file) {
	note := func(when bool, text string) {
		if when {
			r.Notes = append(r.Notes, text)
		}
	}
	noPlan := slices.Contains(r.Wrote, starterPlanPath)
	note(r.Project.Check == "" && slices.Contains(r.Wrote, ".ralph/box.toml"),
		"No check was found. Set check in .ralph/box.toml to a command that fails when the project is broken.")
	note(fresh && slices.Contains(r.Kept, ".gitignore"),
		"Your .gitignore was kept: make sure that it covers build output and dependencies.")
	note(noPlan && spec == nil,
		"The plan has no items yet. Write them in .ralph/plan.md, or describe the work under specs/ and run "+
			"ralph-box run --planner-only.")
	note(len(r.Offers) > 0, "No plan was written, since there is work in "+strings.Join(r.Offers, ", ")+
		`. Name one with --plan, or set plan = "FILE" in .ralph/box.toml.`)
	note(fresh, "The agent can add dependencies only in a run with --allow-registries.")

	switch repository := inRepository(dir); {
	case !repository:
		r.Next = []string{"git init", "git add -A", `git commit -m "Start the project"`}
	case fresh:
		r.Next = []string{"git add -A", `git commit -m "Start the project"`}
	case len(r.Wrote) > 0 && spec != nil:
		r.Next = []string{"git add specs", `git commit -m "Describe the work"`}
	case len(r.Wrote) > 0:
		r.Notes = append(r.Notes, "Commit .ralph/ if you want to share it; a run works the same either way.")
	}
	named := ""
	if len(r.Offers) > 0 && spec == nil {
		named = " --plan " + shellword.Word(r.Offers[0])
		r.Next = append(r.Next, "ralph-box plan show "+shellword.Word(r.Offers[0]))
	}
	r.Next = append(r.Next, "ralph-box doctor")
	if spec != nil {
		r.Next = append(r.Next, "ralph-box run --planner-only")
	}
	r.Next = append(r.Next, "ralph-box run --single-pass"+named)
}

func inRepository(dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}
