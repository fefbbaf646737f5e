package main

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/policy"
)

const usualPlan = ".ralph/plan.md"

func (h *host) planCommand() *cli.Command {
	return &cli.Command{
		Name:        "plan",
		Usage:       "show a plan, import GitHub issues into it, or archive what is finished",
		Subcommands: []*cli.Command{h.planShowCommand(), h.planImportCommand(), h.planArchiveCommand()},
	}
}

// planFile is a plan on disk.
type planFile struct {
	*plan.Plan
	name   string // as typed, or else relative to the repository's root
	path   string
	exists bool
	root   string // of the project, if no plan was named
}

// openPlan reads the plan that the command names, or else the one that a run would take.
func (h *host) openPlan(c *cli.Context) (f planFile, err error) {
	f.name = c.Args().First()
	f.path = f.name
	if f.name == "" {
		f.root = h.projectRoot(c)
		f.name, f.path, err = h.findPlan(c, f.root)
	}
	var data []byte
	if err == nil {
		data, err = readPlain(f.path)
	}
	if err == nil {
		f.Plan, err = plan.Parse(f.name, data)
	}
	if err != nil {
		return f, refused(err)
	}
	f.exists = data != nil
	return f, nil
}

func (f planFile) mustExist() error {
	if f.exists {
		return nil
	}
	fix := "name the file, or write one (`ralph-box init` makes a start)"
	if f.root != "" {
		fix = plan.FixMissing(f.root, "ralph-box plan show", fix)
	}
	return refused(hint.Errorf(fix, "there is no plan at %s", f.name))
}

func (h *host) projectRoot(c *cli.Context) string {
	if checkout, err := h.checkout(c.Context); err == nil {
		return checkout.Root()
	}
	return "."
}

func (h *host) findPlan(c *cli.Context, root string) (name, file string, err error) {
	cfg, err := h.loadConfig(c.Context, nil, nil)
	if err != nil {
		return "", "", err
	}
	name = cfg.Work.Plan
	if name != "" && cfg.LayerOf(policy.KeyPlan) != policy.FromProject {
		return name, name, nil
	}
	found := plan.Find(os.DirFS(root))
	if name == "" && len(found) > 1 {
		return "", "", hint.Errorf("name one", "there are several plans: %s", strings.Join(found, ", "))
	}
	if name == "" && len(found) == 1 {
		name = found[0]
	}
	name = cmp.Or(name, usualPlan)
	file, err = joinWithoutLinks(root, name)
	return name, file, err
}

// joinWithoutLinks joins a name that the operator did not type to its root, and refuses a symlink on the way.
// In a stranger's repository, a link could make ralph-box read or rewrite any of the operator's files.
func joinWithoutLinks(root, name string) (string, error) {
	for part := path.Clean(name); part != "." && part != "/"; part = path.Dir(part) {
		if info, err := os.Lstat(filepath.Join(root, part)); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			const fix = "make it a plain file or folder; a plan can also be named on the command line"
			return "", hint.Errorf(fix, "%s is a symlink", part)
		}
	}
	return filepath.Join(root, name), nil
}

// readPlain reads a regular file no larger than a plan; nil if it does not exist.
func readPlain(name string) ([]byte, error) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, hint.Errorf("name a readable file", "%w", err)
	case !info.Mode().IsRegular():
		return nil, hint.Errorf("name a plain file", "%s is not a regular file", name)
	case info.Size() > plan.MaxSize:
		return nil, hint.Errorf("split it into smaller files",
			"%s is larger than the limit of %d MiB", name, plan.MaxSize>>20)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, hint.Errorf("name a readable file", "%w", err)
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, plan.MaxSize+1))
}

// editablePlan is openPlan for a command that will write the plan, which must then be in the repository.
func (h *host) editablePlan(c *cli.Context) (*git.Checkout, planFile, error) {
	checkout, err := h.checkout(c.Context)
	if err != nil {
		return nil, planFile{}, refused(err)
	}
	f, err := h.openPlan(c)
	if err != nil {
		return nil, f, err
	}
	abs, err := filepath.Abs(f.path)
	if err == nil {
		f.name, err = checkout.Resolve(abs)
	}
	if err != nil {
		return nil, f, refused(hint.Errorf("name a plan inside the repository", "%w", err))
	}
	return checkout, f, nil
}

func writeLoopFile(checkout *git.Checkout, name string, data []byte) error {
	if err := checkout.WriteFile(name, data); err != nil {
		return hint.Errorf("make it writable, and try again", "writing %s: %w", name, err)
	}
	return nil
}
