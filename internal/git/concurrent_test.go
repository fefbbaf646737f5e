package git

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
)

func TestAStalledBoxHoldsUpNoOtherAndLosesNothingToThem(t *testing.T) {
	f := setup(t)
	box := f.box(f.base)
	box.Write("slow", "slow\n")
	pack, tree := outgoing(box, f.base)
	from, to := io.Pipe()
	done := make(chan error)
	go func() { done <- f.p.Receive(t.Context(), from, int64(len(pack)), tree, f.base) }()
	half := len(pack) / 2
	must(io.WriteString(to, pack[:half]))

	box.Write("slow", "quick\n")
	quick, quickTree := outgoing(box, f.base)
	ok(t, f.receive(quick, quickTree))
	other := must(OpenPrivate(t.Context(), f.p.Dir(), f.Env))
	ok(t, other.Receive(t.Context(), strings.NewReader(quick), int64(len(quick)), quickTree, f.base))

	must(io.WriteString(to, pack[half:]))
	ok(t, <-done)
	equal(t, f.private().Git("show", string(tree)+":slow"), "slow")
}

func TestCompactionHidesNothingFromWritersAndReaders(t *testing.T) {
	f := setup(t)
	ctx := t.Context()
	var lanes sync.WaitGroup
	for lane := range 6 {
		lanes.Go(func() {
			tip := f.base
			for pass := range 8 {
				var edits []Edit
				for n := range 8 {
					edits = append(edits, Set(fmt.Sprint("dir/", n), fmt.Append(nil, lane%3, pass, n)))
				}
				next := f.work(tip, edits...)
				equal(t, len(must(f.p.Changes(ctx, tip, next))), len(edits))
				if err := f.p.Pack(ctx, io.Discard, next, f.base); err != nil {
					t.Error(err)
				}
				if err := f.p.Compact(ctx); err != nil {
					t.Error(err)
				}
				tip = next
			}
		})
	}
	lanes.Wait()
	f.private().Git("fsck", "--strict")
	if strings.Contains(f.private().Git("count-objects", "-v"), "packs: 1\n") {
		t.Error("nothing was compacted")
	}
}
