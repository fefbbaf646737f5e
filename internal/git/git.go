// Package git is all of the host's git work. It runs the real git, version
// 2.30 or later.
//
// A [Checkout] is the operator's repository. Its read-only methods leave it
// byte for byte as it was. A [Private] is a run's bare repository, the only
// truth about the run's work: commits enter it by [Private.Fetch], a box's
// work by [Private.Receive], and verified commits leave it by [Checkout.Land].
//
// Every git process runs without hooks, fsmonitor, replace refs, grafts,
// automatic maintenance, a terminal or model credentials, and without the
// network unless the method says otherwise. It has its own process group, and
// a ref update that has begun is finished even if the caller is cancelled or
// killed. Every process has a limit, on its silence where that can be seen.
// Objects, and from git 2.36 refs, are synced before a method returns.
//
// Paths are relative to the repository's root and use forward slashes. Paths,
// diffs, logs and error messages can hold text that a box wrote: the caller
// must make them inert before showing them.
package git

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"
)

// Errors that callers branch on. A missing file is [fs.ErrNotExist].
var (
	// ErrBranchMoved means that a branch is not where the caller expected it,
	// or cannot be updated safely. It was not changed.
	ErrBranchMoved = errors.New("the branch moved or cannot be updated safely")
	// ErrRefused means that a box's pack was at fault, not the host.
	ErrRefused = errors.New("the box's work was refused")
	// ErrTooLarge means that a file is larger than the caller's limit.
	ErrTooLarge = errors.New("too large")
	// ErrOutside means that a path leads out of the repository or into .git.
	ErrOutside = errors.New("leads outside the repository")
	// ErrNotRegular means that a path names something other than a plain file.
	ErrNotRegular = errors.New("not a regular file")
)

// ID is an object's full name, in lower-case hex. The empty ID means none.
type ID string

// Valid reports whether id has the form of a SHA-1 or SHA-256 object name.
func (id ID) Valid() bool {
	return (len(id) == 40 || len(id) == 64) && strings.Trim(string(id), "0123456789abcdef") == ""
}

// Short abbreviates id for people to read.
func (id ID) Short() string { return string(id[:min(len(id), 10)]) }

// checkIDs keeps options, ref names and revision syntax away from git.
func checkIDs(ids ...ID) error {
	for _, id := range ids {
		if !id.Valid() {
			return fmt.Errorf("%.80q is not a git object id", id)
		}
	}
	return nil
}

// The modes of tree entries. An absent entry has mode 0.
const (
	ModeDir        uint32 = 0o040000
	ModeFile       uint32 = 0o100644
	ModeExecutable uint32 = 0o100755
	ModeSymlink    uint32 = 0o120000
	ModeSubmodule  uint32 = 0o160000
)

// modeType masks the bits of a mode that say what kind of entry it is.
const modeType uint32 = 0o170000

// Entry is one entry of a tree. The zero Entry is an absent one.
type Entry struct {
	Name string
	Mode uint32
	ID   ID
	Size int64 // set only for the files and symlinks of a [Change]
}

// IsFile reports whether e is a regular file.
func (e Entry) IsFile() bool { return e.Mode&modeType == ModeFile&modeType }

// IsDir reports whether e is a folder.
func (e Entry) IsDir() bool { return e.Mode&modeType == ModeDir }

// IsLink reports whether e is a symlink.
func (e Entry) IsLink() bool { return e.Mode&modeType == ModeSymlink }

func (e Entry) blob() bool { return e.IsFile() || e.Mode == ModeSymlink }

// subtree returns the entry's id if it is a folder.
func (e Entry) subtree() ID {
	if e.Mode == ModeDir {
		return e.ID
	}
	return ""
}

// CheckBranchName returns an error unless git allows name for a branch.
func CheckBranchName(name string) error {
	if name == "HEAD" || strings.HasPrefix(name, "refs/") || !validRef(name) {
		return fmt.Errorf("%q is not a valid branch name", name)
	}
	return nil
}

// validRef applies the rules of git check-ref-format, and refuses what could
// be read as an option or a forced refspec.
func validRef(name string) bool {
	isControl := func(r rune) bool { return r < ' ' || r == 0x7f }
	switch {
	case name == "", name == "@", !utf8.ValidString(name):
		return false
	case name[0] == '-', name[0] == '+', strings.HasSuffix(name, "."):
		return false
	case strings.Contains(name, ".."), strings.Contains(name, "@{"):
		return false
	case strings.ContainsAny(name, ` ~^:?*[\`), strings.ContainsFunc(name, isControl):
		return false
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") || len(part) > 250 {
			return false
		}
	}
	return true
}

// splitPath splits a clean path that stays in the repository and out of .git.
// The root, "" or ".", has no parts.
func splitPath(name string) ([]string, error) {
	if name == "" || name == "." {
		return nil, nil
	}
	parts := strings.Split(name, "/")
	for _, part := range parts {
		if part == ".." || name[0] == '/' || strings.EqualFold(part, ".git") {
			return nil, fmt.Errorf("%q %w", name, ErrOutside)
		}
		if part == "" || part == "." || strings.Contains(part, "\x00") {
			return nil, fmt.Errorf("path %q: %w", name, fs.ErrInvalid)
		}
	}
	return parts, nil
}

// fields splits output whose records each end in sep.
func fields(out, sep string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, sep), sep)
}
