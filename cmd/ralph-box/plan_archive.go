package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

const (
	archiveDir   = ".ralph/archive"
	keptProgress = 4 << 10 // bytes of the newest notes
)

// archivedIssue matches the heading of an archived item. All that an item or
// a note says is indented, so no text of theirs can be one.
var archivedIssue = regexp.MustCompile(`(?m)^### Issue #(\d+):`)

// archiveResult is what plan archive prints with --json.
type archiveResult struct {
	Plan      string      `json:"plan"`
	Archive   string      `json:"archive,omitempty"` // "" if there was nothing to move
	Items     []plan.Item `json:"items"`
	Progress  string      `json:"progress,omitempty"` // the file that notes were moved from
	NoteBytes int         `json:"note_bytes"`
}

func (h *host) planArchiveCommand() *cli.Command {
	var asJSON bool
	return &cli.Command{
		Name:      "archive",
		Usage:     "move done items and old progress notes to " + archiveDir + "/",
		ArgsUsage: "[FILE]",
		Flags:     []cli.Flag{jsonFlag(&asJSON)},
		Action: func(c *cli.Context) error {
			checkout, f, err := h.editablePlan(c)
			if err == nil {
				err = f.mustExist()
			}
			if err != nil {
				return err
			}
			result, err := archivePlan(checkout, f)
			switch {
			case err != nil:
				return err
			case asJSON:
				return h.printJSON(result)
			case result.Archive == "":
				h.out.Printf(term.Plain, "%s has nothing to archive", f.name)
				return nil
			}
			items := term.Count(len(result.Items), "item", "items")
			h.out.Printf(term.Plain, "moved %s from %s to %s", items, f.name, result.Archive)
			if result.Progress != "" {
				h.out.Printf(term.Plain, "moved %d bytes of old notes from %s", result.NoteBytes, result.Progress)
			}
			return nil
		},
	}
}

// archivePlan writes the archive first, so that a failure part-way loses nothing.
func archivePlan(checkout *git.Checkout, f planFile) (archiveResult, error) {
	result := archiveResult{Plan: f.name, Items: []plan.Item{}}
	rest, items, err := f.Archive()
	if err != nil {
		return result, refused(err)
	}
	progress, keptNotes, oldNotes, err := splitNotes(checkout.Root(), f.name)
	if err != nil {
		return result, refused(err)
	}
	if len(items) == 0 && oldNotes == "" {
		return result, nil
	}
	result.Archive, err = freeArchiveName(checkout.Root())
	if err != nil {
		return result, refused(err)
	}
	if err := writeLoopFile(checkout, result.Archive, archiveText(f.name, items, oldNotes)); err != nil {
		return result, err
	}
	result.Items = append(result.Items, items...)
	if len(items) > 0 {
		err = writeLoopFile(checkout, f.name, rest)
	}
	if err == nil && oldNotes != "" {
		result.Progress = progress
		result.NoteBytes = len(oldNotes)
		err = writeLoopFile(checkout, progress, keptNotes)
	}
	return result, err
}

// splitNotes finds a plan's progress file, and says what of it stays and what goes.
func splitNotes(root, planName string) (name string, kept []byte, old string, err error) {
	for _, name := range plan.NotePlaces(planName, "progress") {
		if _, err := os.Lstat(filepath.Join(root, name)); err != nil {
			continue
		}
		file, err := joinWithoutLinks(root, name)
		var data []byte
		if err == nil {
			data, err = readPlain(file)
		}
		if err == nil {
			kept, old, err = plan.SplitProgress(data, keptProgress)
		}
		return name, kept, old, err
	}
	return "", nil, "", nil
}

func freeArchiveName(root string) (string, error) {
	if _, err := joinWithoutLinks(root, archiveDir); err != nil {
		return "", err
	}
	stem := archiveDir + "/" + time.Now().UTC().Format(time.DateOnly)
	name := stem + ".md"
	for n := 2; ; n++ {
		if _, err := os.Lstat(filepath.Join(root, name)); errors.Is(err, fs.ErrNotExist) {
			return name, nil
		} else if err != nil {
			return "", hint.Errorf("make "+archiveDir+" a folder", "%w", err)
		}
		name = fmt.Sprintf("%s-%d.md", stem, n)
	}
}

func archiveText(planName string, items []plan.Item, notes string) []byte {
	var b strings.Builder
	section := func(title, text string) {
		fmt.Fprintf(&b, "\n### %s\n\n    %s\n", title, term.Indent(text, "    "))
	}
	fmt.Fprintf(&b, "# Archived from %s\n", oneLine(planName))
	for _, item := range items {
		kind := "Item"
		if item.GitHubIssue > 0 {
			kind = fmt.Sprintf("Issue #%d", item.GitHubIssue)
		}
		section(kind+": "+oneLine(item.Title), item.Text)
	}
	if notes != "" {
		section("Progress notes", notes)
	}
	return []byte(b.String())
}

// archivedIssues lists the issues whose items have been archived.
func archivedIssues(root string) (numbers []int, err error) {
	dir, err := joinWithoutLinks(root, archiveDir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, hint.Errorf("make "+archiveDir+" a readable folder", "%w", err)
	}
	for _, e := range entries {
		if !e.Type().IsRegular() || filepath.Ext(e.Name()) != ".md" {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		if err != nil {
			return nil, hint.Errorf("make it readable", "%w", err)
		}
		text, _, _ := textfile.Decode(data) // what is not text is no archive
		for _, match := range archivedIssue.FindAllStringSubmatch(text, -1) {
			if n, err := strconv.Atoi(match[1]); err == nil {
				numbers = append(numbers, n)
			}
		}
	}
	return numbers, nil
}
