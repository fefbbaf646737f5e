package prompt

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
	"github.com/ralph-box/ralph-box/loop/internal/inert"
	"github.com/ralph-box/ralph-box/loop/internal/live"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/policy"
)

const maxFile = 256 << 10

// Text is the operator's own prompt, at one moment.
type Text struct {
	Text string
	File []byte // as it is on disk; nil for --prompt
}

// Source is where the operator's prompt comes from. They may edit it during a run.
type Source struct {
	Checkout repo.Checkout
	Name     string // a repository path, an absolute one, or "" for Given
	Given    string // by --prompt
	Origin   string // the branch that the checkout was on when the run began
	Fork     git.ID // where it was, if on no branch
}

// SourceOf returns the Source of a run.
func SourceOf(checkout repo.Checkout, cfg policy.Config, state *record.State) Source {
	return Source{checkout, state.Files.Prompt, cfg.Work.Prompt, state.Origin, state.Fork}
}

// Read returns the prompt as it is now.
func (s Source) Read() (Text, error) {
	if s.Name == "" {
		return Text{Text: s.Given}, nil
	}
	data, err := s.readFile()
	if err != nil {
		return Text{}, err
	}
	return s.decode(data)
}

// readFile returns nil if there is no file that could be a prompt.
func (s Source) readFile() ([]byte, error) {
	if fs.ValidPath(s.Name) {
		return loopfile.ReadOwn(s.Checkout, s.Name, maxFile)
	}
	if info, err := os.Stat(s.Name); err == nil && info.Mode().IsRegular() && info.Size() <= maxFile {
		return os.ReadFile(s.Name)
	}
	return nil, nil
}

// ReadCommitted returns the prompt that a commit has.
func (s Source) ReadCommitted(commit repo.Tree) (Text, error) {
	data, err := commit.ReadFile(s.Name, maxFile)
	if err != nil {
		return Text{}, err
	}
	return s.decode(data)
}

func (s Source) decode(data []byte) (Text, error) {
	text, _, err := textfile.Decode(data)
	if err != nil || strings.TrimSpace(text) == "" {
		fix := fmt.Sprintf("make it a text file of at most %d KiB, or drop it to use the built-in prompt", maxFile>>10)
		return Text{}, hint.Errorf(fix, "the prompt %s is missing, empty or not text", s.Name)
	}
	return Text{Text: strings.ReplaceAll(text, "\r\n", "\n"), File: data}, nil
}

// IsElsewhere reports a checkout that has left the run's starting branch, or is in
// the middle of a git operation. The prompt file that it then holds is not this run's.
func (s Source) IsElsewhere(ctx context.Context) bool {
	if !fs.ValidPath(s.Name) {
		return false
	}
	return live.Reader{Checkout: s.Checkout, Origin: s.Origin, Fork: s.Fork}.IsElsewhere(ctx)
}

// Refresh returns the prompt with an edit that the operator has made since
// current, if pre-flight would have accepted it. With an error, it returns current.
func (s Source) Refresh(ctx context.Context, current Text, filter inert.Filter) (Text, error) {
	if fs.ValidPath(s.Name) {
		reader := live.Reader{Checkout: s.Checkout, Origin: s.Origin, Fork: s.Fork, Filter: filter}
		if edited, err := reader.Edit(ctx, s.Name, current.File); edited == nil {
			return current, err
		}
	}
	now, err := s.Read()
	switch {
	case err != nil:
		return current, err
	case now.Text != current.Text && filter.HoldsSecret(now.Text):
		return current, errors.New("the edit holds what looks like a secret")
	}
	return now, nil
}
