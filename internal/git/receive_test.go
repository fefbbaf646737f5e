package git

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

// rawPack builds packs that git would not.
type rawPack struct {
	body  bytes.Buffer
	count uint32
}

func (p *rawPack) record(kind byte, prefix, data []byte) {
	p.count++
	b, size := kind<<4|byte(len(data)&15), len(data)>>4
	for ; size > 0; size >>= 7 {
		p.body.WriteByte(b | 0x80)
		b = byte(size & 0x7f)
	}
	p.body.WriteByte(b)
	p.body.Write(prefix)
	z := zlib.NewWriter(&p.body)
	must(z.Write(data))
	z.Close()
}

func objectSum(kind string, data []byte) []byte {
	sum := sha1.Sum(append(fmt.Appendf(nil, "%s %d\x00", kind, len(data)), data...))
	return sum[:]
}

func (p *rawPack) blob(data string) ID {
	p.record(3, nil, []byte(data))
	return ID(fmt.Sprintf("%x", objectSum("blob", []byte(data))))
}

func (p *rawPack) tree(entries ...Entry) ID {
	data := formatTree(entries)
	p.record(2, nil, data)
	return ID(fmt.Sprintf("%x", objectSum("tree", data)))
}

func (p *rawPack) file(name string) ID {
	return p.tree(Entry{Name: name, Mode: ModeFile, ID: p.blob("x")})
}

func (p *rawPack) String() string {
	data := append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), p.count), p.body.Bytes()...)
	sum := sha1.Sum(data)
	return string(data) + string(sum[:])
}

func (p *rawPack) nest(levels int, names ...string) ID {
	id := p.file("f")
	for range levels {
		var entries []Entry
		for _, name := range names {
			entries = append(entries, Entry{Name: name, Mode: ModeDir, ID: id})
		}
		id = p.tree(entries...)
	}
	return id
}

func TestReceiveRefusesHostilePacksAndKeepsNothing(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.p.limits.entries, f.p.limits.bytes = 500, 1<<20
	absent := ID(strings.Repeat("1", 40))
	for _, tc := range []struct {
		name, reason string
		build        func(p *rawPack) ID
	}{
		{"delta bomb", "over limit", func(p *rawPack) ID {
			base := make([]byte, 1<<16)
			p.blob(string(base))
			delta := binary.AppendUvarint(binary.AppendUvarint(nil, 1<<16), 6400<<16)
			p.record(7, objectSum("blob", base), append(delta, bytes.Repeat([]byte{0x80}, 6400)...))
			return p.file("f")
		}},
		{"tree bomb", "too many files", func(p *rawPack) ID { return p.nest(30, "a", "b", "c") }},
		{"depth", "folders deep", func(p *rawPack) ID { return p.nest(maxDepth, "d") }},
		{"long path", "too long", func(p *rawPack) ID { return p.nest(20, strings.Repeat("d", 250)) }},
		{"long name", "too long", func(p *rawPack) ID { return p.file(strings.Repeat("n", 256)) }},
		{"one blob many times", "too large", func(p *rawPack) ID {
			blob := p.blob(strings.Repeat("x", 600<<10))
			return p.tree(Entry{Name: "a", Mode: ModeFile, ID: blob}, Entry{Name: "b", Mode: ModeFile, ID: blob})
		}},
		{"too many objects", "501 objects", func(p *rawPack) ID { p.count = 499; return p.file("f") }},
		{".git", "hasDotgit", func(p *rawPack) ID { return p.file(".git") }},
		{".git on Windows", "hasDotgit", func(p *rawPack) ID { return p.file("GIT~1") }},
		{".git on macOS", "hasDotgit", func(p *rawPack) ID { return p.file(".g\u200cit") }},
		{"..", "hasDotdot", func(p *rawPack) ID { return p.file("..") }},
		{"slash", "fullPathname", func(p *rawPack) ID { return p.file("a/b") }},
		{"duplicate", "duplicateEntries", func(p *rawPack) ID {
			return p.tree(Entry{Name: "a", Mode: ModeSymlink, ID: p.blob("/tmp")},
				Entry{Name: "a", Mode: ModeDir, ID: p.file("f")})
		}},
		{"linked .gitmodules", "gitmodulesSymlink", func(p *rawPack) ID {
			return p.tree(Entry{Name: ".gitmodules", Mode: ModeSymlink, ID: p.blob("x")})
		}},
		{"setuid", "mode", func(p *rawPack) ID { return p.tree(Entry{Name: "a", Mode: 0o104755, ID: p.blob("x")}) }},
		{"long symlink", "target", func(p *rawPack) ID {
			return p.tree(Entry{Name: "a", Mode: ModeSymlink, ID: p.blob(strings.Repeat("x", 5000))})
		}},
		{"empty folder", "empty folder", func(p *rawPack) ID {
			return p.tree(Entry{Name: "a", Mode: ModeDir, ID: p.tree()})
		}},
		{"missing blob", "expected object", func(p *rawPack) ID {
			return p.tree(Entry{Name: "a", Mode: ModeFile, ID: absent})
		}},
		{"missing tree", "missing", func(p *rawPack) ID { p.file("f"); return absent }},
		{"a blob for a tree", "it is a blob", func(p *rawPack) ID { return p.blob("x") }},
		{"a commit for a tree", "it is a commit", func(*rawPack) ID { return f.base }},
		{"an option for a tree", "not an object id", func(*rawPack) ID { return "--all" }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var p rawPack
			tree, before := tc.build(&p), snapshot(t, f.p.Dir())
			err := f.receive(p.String(), tree)
			is(t, err, ErrRefused)
			says(t, err, tc.reason)
			equal(t, snapshot(t, f.p.Dir()), before)
		})
	}

	var p rawPack
	tree := p.file("f")
	pack, before := p.String(), snapshot(t, f.p.Dir())
	for _, damaged := range []string{
		pack[:5], pack[:30], pack[:len(pack)-1], pack + "junk", strings.Repeat("junk", 10),
	} {
		is(t, f.receive(damaged, tree), ErrRefused)
	}
	says(t, f.p.Receive(t.Context(), strings.NewReader(pack), int64(len(pack))+1, tree, f.base), "shorter")
	says(t, f.p.Receive(t.Context(), nil, maxPackSize+1, tree, f.base), "the limit is")
	f.p.limits.timeout = time.Nanosecond
	is(t, f.receive(pack, tree), ErrRefused)
	equal(t, snapshot(t, f.p.Dir()), before)
}

func TestReceiveRefusesDotGitFromFetchedHistory(t *testing.T) {
	t.Parallel()
	f := setup(t)
	dotGit := Entry{Name: ".Git", Mode: ModeFile, ID: ID(f.Git("rev-parse", "HEAD:a.txt"))}
	stored := must(f.p.writeObject("tree", formatTree([]Entry{dotGit}), f.base))
	var p rawPack
	tree := p.tree(Entry{Name: "sub", Mode: ModeDir, ID: stored})
	is(t, f.receive(p.String(), tree), ErrRefused)
}

func TestReceiveTellsHostFailuresFromRefusals(t *testing.T) {
	t.Parallel()
	f := setup(t)
	var p rawPack
	tree := p.file("f")
	err := f.p.Receive(t.Context(), iotest.ErrReader(io.ErrClosedPipe), 100, tree, f.base)
	is(t, err, io.ErrClosedPipe)
	equal(t, errors.Is(err, ErrRefused), false)

	f.Write("full", "#!/bin/sh\necho 'fatal: write error: No space left on device' >&2; exit 128\n")
	f.p.git.bin = f.Path("full")
	err = f.receive(p.String(), tree)
	says(t, err, "No space")
	equal(t, errors.Is(err, ErrRefused), false)
}

func TestReceiveKeepsOnlyTheTreesObjects(t *testing.T) {
	t.Parallel()
	f := setup(t)
	for _, n := range []int{1, 2 * maxLooseObjects} {
		var p rawPack
		var entries []Entry
		for i := range n {
			entries = append(entries, Entry{Name: fmt.Sprint(i), Mode: ModeFile, ID: p.blob(fmt.Sprint(n, i))})
		}
		extra, tree := p.blob("smuggled"), p.tree(entries...)
		ok(t, f.receive(p.String(), tree))
		equal(t, must(f.p.Has(t.Context(), extra)), false)
		equal(t, must(f.p.Has(t.Context(), entries[n-1].ID)), true)
		f.private().Git("update-ref", "refs/run/tree", string(tree))
		f.private().Git("fsck", "--strict")
	}
}

func TestReceiveDoesNotWalkUnchangedFolders(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.p.limits.entries, f.p.limits.listed = 2, 3
	box := f.box(f.base)
	box.Write("a.txt", "changed")
	ok(t, f.receive(outgoing(box, f.base)))
	box.Write("new", "changed")
	says(t, f.receive(outgoing(box, f.base)), "too many entries")
}

func TestReceiveTakesAFileOverTheAllocationLimit(t *testing.T) {
	t.Parallel()
	f := setup(t)
	var p rawPack
	blob := p.blob(strings.Repeat("\x00", 21<<20))
	tree := p.tree(Entry{Name: "big", Mode: ModeFile, ID: blob})
	ok(t, f.receive(p.String(), tree))
	reader := must(f.p.Tree(t.Context(), tree))
	defer reader.Close()
	abandoned, whole := must(reader.Open(blob)), must(reader.Open(blob))
	defer whole.Close()
	equal(t, must(io.Copy(io.Discard, whole)), 21<<20)
	ok(t, abandoned.Close())
}

func FuzzParseTree(f *testing.F) {
	f.Add(formatTree([]Entry{
		{Name: "a b", Mode: ModeFile, ID: ID(strings.Repeat("1", 40))},
		{Name: "d", Mode: ModeDir, ID: ID(strings.Repeat("2", 40))},
	}))
	f.Add([]byte("100644 a\x00short"))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := parseTree(data, 20)
		if err != nil {
			return
		}
		for _, e := range entries {
			if !e.ID.Valid() || e.Name == ".." || strings.ContainsAny(e.Name, "/\x00") {
				t.Fatalf("accepted %v", e)
			}
		}
		encoded := formatTree(entries)
		equal(t, fmt.Sprint(must(parseTree(encoded, 20))), fmt.Sprint(entries))
	})
}
