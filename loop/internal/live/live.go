// Package live reads the edits that the operator makes to the loop files during a run.
//
// A file that differs from the copy last seen is not always an edit: the checkout
// may be on another branch, the edit may be stashed, or an editor may be half-way
// through saving. [Reader.Edit] returns only what is meant.
package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
	"github.com/ralph-box/ralph-box/loop/internal/inert"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
)

// settle is the time between the two reads that must agree.
const settle = 300 * time.Millisecond

// Reader reads the operator's checkout.
type Reader struct {
	Checkout repo.Checkout
	Origin   string // the branch that the checkout was on when the run began
	Fork     git.ID // where it was, if on no branch
	Filter   inert.Filter
	// Committed are the files that the branch holds. Git may have given the checkout's copies other line ends.
	Committed []string
}

// IsElsewhere reports a checkout that has left the run's starting branch, or is in
// the middle of a git operation. The files that it then holds are not this run's.
func (r Reader) IsElsewhere(ctx context.Context) bool {
	head, branch, err := r.Checkout.Head(ctx)
	if err != nil || r.Checkout.Operation() != "" {
		return true
	}
	if branch == "" && r.Origin == "" {
		return head != r.Fork
	}
	return branch != r.Origin
}

// Edit returns a file if the operator has edited it since it was seen, and otherwise nil.
// An error says why the file as it stands cannot be taken.
func (r Reader) Edit(ctx context.Context, name string, seen []byte) ([]byte, error) {
	now, readErr := r.read(name, seen)
	if (readErr == nil && bytes.Equal(now, seen)) || r.IsElsewhere(ctx) {
		return nil, nil
	}
	if readErr != nil {
		return nil, readErr
	}
	time.Sleep(settle)
	again, err := r.read(name, seen)
	if err != nil || !bytes.Equal(now, again) || r.IsElsewhere(ctx) {
		return nil, err
	}
	if stashed, err := r.Checkout.Stashed(ctx, name); stashed || err != nil {
		return nil, err
	}
	if err := r.judge(seen, now); err != nil {
		return nil, err
	}
	return now, nil
}

// read gives a committed file the encoding and the line ends that it has in git.
func (r Reader) read(name string, seen []byte) ([]byte, error) {
	now, err := loopfile.ReadOwn(r.Checkout, name, plan.MaxSize)
	if err != nil || now == nil || seen == nil || bytes.Equal(now, seen) || !slices.Contains(r.Committed, name) {
		return now, err
	}
	before, encoding, seenErr := textfile.Decode(seen)
	text, _, err := textfile.Decode(now)
	if err := errors.Join(seenErr, err); err != nil {
		return nil, err
	}
	if !strings.Contains(before, "\r\n") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	if recoded := encoding.Encode(text); canSpell(recoded, text) {
		return recoded, nil
	}
	return now, nil
}

func canSpell(data []byte, text string) bool {
	back, _, err := textfile.Decode(data)
	return err == nil && back == text
}

func (r Reader) judge(seen, now []byte) error {
	text, _, err := textfile.Decode(now)
	if err != nil {
		return err
	}
	before, _, _ := textfile.Decode(seen) // if that was no text, every line is new
	switch rest, isCut := strings.CutPrefix(before, text); {
	case now == nil:
		return fmt.Errorf("%w, or gone", loopfile.ErrEmpty)
	case strings.TrimSpace(text) == "":
		return loopfile.ErrEmpty
	case isCut && midLine(text, rest):
		return errors.New("it ends in the middle of a line, as if it were half saved")
	case r.Filter.HoldsSecret(newLines(before, text)):
		return errors.New("the edit holds what looks like a secret")
	}
	return nil
}

// midLine reports whether the place between two parts of a text is inside a line.
func midLine(start, rest string) bool {
	restOfLine, _, _ := strings.Cut(rest, "\n")
	return !strings.HasSuffix(start, "\n") && strings.TrimSpace(restOfLine) != ""
}

func newLines(before, after string) string {
	known := map[string]bool{}
	for line := range strings.Lines(before) {
		known[strings.TrimSpace(line)] = true
	}
	var added strings.Builder
	for line := range strings.Lines(after) {
		if !known[strings.TrimSpace(line)] {
			added.WriteString(line)
		}
	}
	return added.String()
}
