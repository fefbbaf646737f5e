package git

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

// BenchmarkLargeRepository works on 100,000 files in 1,000 folders.
func BenchmarkLargeRepository(b *testing.B) {
	ctx, r := b.Context(), gittest.New(b)
	var script strings.Builder
	script.WriteString("commit refs/heads/main\ncommitter T <t@example.com> 1700000000 +0000\ndata 1\nx\n")
	for i := range 100_000 {
		fmt.Fprintf(&script, "M 100644 inline d%d/f%d\ndata <<END\n%[2]d\nEND\n", i/100, i)
	}
	r.Pipe(script.String(), "fast-import", "--quiet")
	f := attach(b, r)
	ok(b, f.c.CreateBranch(ctx, target, f.base))

	b.Run("git clone", func(b *testing.B) {
		for b.Loop() {
			r.Clone("--bare", "--depth=50")
		}
	})
	b.Run("Fetch", func(b *testing.B) {
		for b.Loop() {
			attach(b, r)
		}
	})
	b.Run("Extras", func(b *testing.B) {
		for b.Loop() {
			must(f.c.Extras(ctx, f.base))
		}
	})
	b.Run("pass", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			var p rawPack
			base := must(f.p.Tree(ctx, f.base))
			root, dir := must(base.List("")), must(base.List("d0"))
			base.Close()
			dir[0].ID = p.blob(string(f.base))
			root[0].ID = p.tree(dir...)
			tree := p.tree(root...)
			b.StartTimer()

			ok(b, f.receive(p.String(), tree))
			commit := must(f.p.Commit(ctx, tree, f.base, "work", nobody))
			must(f.p.Changes(ctx, f.base, commit))
			ok(b, f.p.Pack(ctx, &strings.Builder{}, commit, f.base))
			ok(b, f.c.Land(ctx, f.p, target, f.base, commit))
			f.base = commit
		}
	})
}
