package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

const (
	maxMerged  = 16 << 20
	ourLabel   = "landed meanwhile"
	theirLabel = "your work"
)

// HasMarkers reports whether a line begins with either of the labelled markers that [Private.MergeMarked] writes.
func HasMarkers(data []byte) bool {
	for line := range bytes.Lines(data) {
		if bytes.HasPrefix(line, []byte("<<<<<<< "+ourLabel)) || bytes.HasPrefix(line, []byte(">>>>>>> "+theirLabel)) {
			return true
		}
	}
	return false
}

// pick is the side that changed, or ours and false if both did and differ.
func pick[T comparable](base, ours, theirs T) (T, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

// mergeFile merges a file's modes and its lines. What cannot be merged by lines stays ours.
func (m *treeMerge) mergeFile(ctx context.Context, v versions) (e Entry, clean bool, err error) {
	e, clean = pick(v.base, v.ours, v.theirs)
	onlyFiles := v.ours.IsFile() && v.theirs.IsFile() && (v.base.IsFile() || v.base.ID == "")
	if clean || !onlyFiles {
		return e, clean, nil
	}
	mode, modesAgree := pick(v.base.Mode, v.ours.Mode, v.theirs.Mode)
	id, clean := pick(v.base.ID, v.ours.ID, v.theirs.ID)
	if !clean {
		id, clean, err = m.mergeLines(ctx, v)
	}
	if id == "" {
		return v.ours, false, err
	}
	return Entry{Mode: mode, ID: id}, clean && modesAgree, err
}

// mergeLines returns no blob for a file that is binary or too large.
func (m *treeMerge) mergeLines(ctx context.Context, v versions) (blob ID, clean bool, err error) {
	scratch, err := os.MkdirTemp("", "ralph-box-")
	if err != nil {
		return "", false, err
	}
	defer os.RemoveAll(scratch)
	args := []string{"merge-file", "--stdout", "-L", ourLabel, "-L", "base", "-L", theirLabel}
	for i, id := range []ID{v.ours.ID, v.base.ID, v.theirs.ID} {
		file := filepath.Join(scratch, fmt.Sprint(i))
		err := m.saveBlob(id, file)
		if errors.Is(err, ErrTooLarge) {
			return "", false, nil
		}
		if err != nil {
			return "", false, err
		}
		args = append(args, file)
	}
	var merged bytes.Buffer
	err = m.git.stream(ctx, nil, &merged, args...)
	// Its status is the number of conflicts, up to 127.
	failed, _ := errors.AsType[*Error](err)
	conflicted := failed != nil && failed.ExitCode > 0 && failed.ExitCode < 128
	switch {
	case stderrHas(err, "Cannot merge binary"):
		return "", false, nil
	case err != nil && !conflicted:
		return "", false, err
	}
	blob, err = m.store("blob", merged.Bytes())
	return blob, !conflicted, err
}

// saveBlob makes an empty file of the empty ID.
func (m *treeMerge) saveBlob(id ID, file string) error {
	if id == "" {
		return os.WriteFile(file, nil, 0o600)
	}
	data, err := m.objects.read(id, "blob", maxMerged)
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}
