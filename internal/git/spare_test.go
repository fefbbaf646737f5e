package git

import (
	"context"
	"strconv"
	"testing"
)

func TestAReaderThatIsKeptSeesLaterObjectsLooseOrPacked(t *testing.T) {
	f := setup(t)
	head := f.base
	for i := range compactAt {
		text := strconv.Itoa(i)
		head = f.work(head, Set("a.txt", []byte(text)))
		ok(t, f.p.Compact(t.Context()))
		tree := must(f.p.Tree(t.Context(), head))
		equal(t, string(must(tree.ReadFile("a.txt", 10))), text)
		ok(t, tree.Close())
	}
}

func TestAReaderThatEndedWithItsContextIsNotKept(t *testing.T) {
	f := setup(t)
	ctx, cancel := context.WithCancel(t.Context())
	tree := must(f.p.Tree(ctx, f.base))
	cancel()
	_ = tree.Close() // it may or may not have been killed by now
	if f.p.spare.swap(nil) != nil {
		t.Error("it was kept")
	}
	is(t, errOf(f.p.Tree(ctx, f.base)), context.Canceled)
	ok(t, must(f.p.Tree(t.Context(), f.base)).Close())
}
