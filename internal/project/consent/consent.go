// Package consent remembers what an operator has agreed that a project may pull, build and run.
package consent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// A Choice is one thing that a project's own files chose.
type Choice struct{ Name, Value string }

// Book holds one user's agreements with one repository: an empty file for each, named by its digest.
type Book struct{ dir, repository string }

// Open finds the book in the user's state folder.
func Open(ctx context.Context, stateDir string, checkout *git.Checkout) Book {
	return Book{filepath.Join(stateDir, "agreed"), Repository(ctx, checkout)}
}

// Repository knows one by its place and its origin, so that another clone in the same place starts afresh.
// The origin may hold a token: only a digest of the result may be stored or shown.
func Repository(ctx context.Context, checkout *git.Checkout) string {
	origin, _ := checkout.RemoteURL(ctx, "origin") // many have none
	return checkout.CommonDir() + "\x00" + origin
}

func (b Book) file(c Choice) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", b.repository, c.Name, c.Value))
	return filepath.Join(b.dir, fmt.Sprintf("%x", digest))
}

// Unseen returns the choices that have not been agreed to.
func (b Book) Unseen(choices []Choice) []Choice {
	return slices.DeleteFunc(slices.Clone(choices), func(c Choice) bool {
		_, err := os.Stat(b.file(c))
		return err == nil
	})
}

// Agree remembers the choices.
func (b Book) Agree(choices []Choice) error {
	for _, c := range b.Unseen(choices) {
		if err := os.MkdirAll(b.dir, 0o700); err != nil {
			return fmt.Errorf("remembering the approval: %w", err)
		}
		if err := os.WriteFile(b.file(c), nil, 0o600); err != nil {
			return fmt.Errorf("remembering the approval: %w", err)
		}
	}
	return nil
}

// Show prints the choices whole, since the end of a long command matters as much as its start.
func Show(out *term.Printer, choices []Choice) {
	if len(choices) == 0 {
		return
	}
	out.Printf(term.Bold, "Chosen by the project, and new to you")
	for _, c := range choices {
		out.Printf(term.Plain, "  %-10s  %s", c.Name, visible(c.Value))
	}
}
