package git

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACrashBetweenAnyTwoWritesOfACompactionLosesNothing(t *testing.T) {
	for moved, suffixes := range [][]string{nil, {".pack"}, {".pack", ".idx"}} {
		f := setup(t)
		all := func() string { return f.private().Git("cat-file", "--batch-all-objects", "--batch-check") }
		like, list := ID(f.Git("rev-parse", "HEAD")), ""
		for n := range compactAt {
			list += string(must(f.p.writeObject("blob", fmt.Append(nil, n), like))) + "\n"
		}
		before, left := all(), filepath.Join(f.p.dir, "quarantine", "left")
		ok(t, os.MkdirAll(left, 0o700))
		name := "pack-" + must(f.p.git.filter(t.Context(), strings.NewReader(list),
			"pack-objects", "--quiet", "--window=0", filepath.Join(left, "pack")))
		for _, suffix := range suffixes {
			ok(t, os.Rename(filepath.Join(left, name+suffix), filepath.Join(f.p.dir, "objects", "pack", name+suffix)))
		}
		equal(t, all(), before)

		ok(t, f.p.Compact(t.Context()))
		equal(t, all(), before)
		f.private().Git("fsck", "--strict")
		if _, err := os.Stat(left); err == nil || !strings.HasPrefix(f.private().Git("count-objects"), "0 objects") {
			t.Errorf("with %d files moved, the next compaction did not finish the job", moved)
		}
	}
}
