package git

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
)

// maxPackSize is the largest pack that [Private.Receive] takes.
const maxPackSize = 1 << 30

// maxChecking is how many packs are checked at once, which bounds the memory that git takes for it.
const maxChecking = 4

// limits bound what one [Private.Receive] may cost the host.
type limits struct {
	entries int   // objects in the pack, and entries that differ from the base
	listed  int   // entries of the changed folders, changed or not
	bytes   int64 // changed files, unpacked
	paths   int   // the total length of changed paths
	timeout time.Duration
}

var defaultLimits = limits{
	entries: 200_000,
	listed:  2_000_000,
	bytes:   2 << 30,
	paths:   16 << 20,
	timeout: 3 * time.Minute,
}

func refusef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// hostFault reports whether git's last words were about this machine. Only the
// end counts, because git quotes names from a pack in the lines before.
func hostFault(err error) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return false
	}
	for _, text := range []string{
		"No space left on device", "Out of diskspace", "Disk quota exceeded", "Disc quota exceeded",
		"Read-only file system", "Input/output error", "Permission denied", "Too many open files", "File too large",
	} {
		if strings.HasSuffix(e.Stderr, text) {
			return true
		}
	}
	return false
}

// Receive takes a box's work: a pack of exactly size bytes from r, said to
// complete tree. base is the commit or tree that the work began from, or "".
// Only the objects of tree are kept, and nothing is kept on failure. If the
// pack or the tree is at fault, the error is [ErrRefused]; an error from r is
// returned as it is, and the caller must see to it that r does not block.
//
// The pack must not be thin, and must hold no delta of a file over 16 MiB: make
// it with pack-objects --window=0 --no-reuse-delta. A size of 0 means no pack.
func (p *Private) Receive(ctx context.Context, r io.Reader, size int64, tree, base ID) error {
	switch {
	case !tree.Valid():
		return refusef("%.80q is not an object id", tree)
	case size < 0 || size > maxPackSize:
		return refusef("its pack has %d bytes, and the limit is %d", size, maxPackSize)
	}
	return p.quarantined(func(q runner, dir string) error {
		pack := filepath.Join(dir, "pack", "incoming")
		count, err := p.spool(r, size, pack+".pack")
		if err != nil {
			return err
		}
		select {
		case p.checking <- struct{}{}:
			defer func() { <-p.checking }()
		case <-ctx.Done():
			return ctx.Err()
		}
		limited, cancel := awake.WithTimeout(ctx, p.limits.timeout)
		defer cancel()
		q = q.withEnv("GIT_ALLOC_LIMIT=20m")
		q.heapKiB = 80 << 10
		err = p.checkAndStore(limited, q, pack, count, tree, base)
		if err != nil && ctx.Err() == nil && limited.Err() != nil {
			return refusef("checking it took more than %v", p.limits.timeout)
		}
		return err
	})
}

// spool copies a pack to a file, and returns how many objects it claims.
func (p *Private) spool(r io.Reader, size int64, file string) (int, error) {
	if size == 0 {
		return 0, nil
	}
	var header bytes.Buffer
	short := func(err error) error {
		if errors.Is(err, io.EOF) {
			return refusef("its pack is shorter than the stated %d bytes", size)
		}
		return err
	}
	if _, err := io.CopyN(&header, r, min(size, packHeaderSize)); err != nil {
		return 0, short(err)
	}
	if size <= packHeaderSize || !bytes.HasPrefix(header.Bytes(), []byte("PACK")) {
		return 0, refusef("it is not a git pack")
	}
	count := int(binary.BigEndian.Uint32(header.Bytes()[8:]))
	if count > p.limits.entries {
		return 0, refusef("its pack has %d objects, and the limit is %d", count, p.limits.entries)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return 0, err
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	if _, err := io.CopyN(f, io.MultiReader(&header, r), size); err != nil {
		return 0, short(err)
	}
	return count, f.Close()
}

// checkAndStore checks the spooled pack and the tree, and stores the tree's objects.
func (p *Private) checkAndStore(ctx context.Context, q runner, pack string, count int, tree, base ID) error {
	if count > 0 {
		// --strict also demands every object that one in the pack points to.
		// Stored trees are complete, so the new ones are too.
		_, err := q.withConfig("core.fsync", "none").output(ctx, "index-pack", "--strict", pack+".pack")
		if e, ok := errors.AsType[*Error](err); ok && e.ExitCode > 0 && !hostFault(err) {
			return refusef("%.500q", e.Stderr)
		} else if err != nil {
			return err
		}
	}
	o, err := q.objects(ctx)
	if err != nil {
		return err
	}
	defer o.close()
	base, err = o.root(base)
	if err != nil {
		return err
	}
	a := audit{objects: o, left: p.limits, seen: map[ID]bool{}}
	err = a.tree(base, tree, "", 0)
	broken := errors.Is(err, errMissing) || errors.Is(err, errMalformed)
	tooLarge := errors.Is(err, ErrTooLarge) || stderrHas(err, "over limit", "Out of memory")
	if broken || tooLarge {
		return refusef("%v", err)
	}
	if err != nil || count == 0 {
		return err
	}
	return p.store(ctx, q, &a, filepath.Join(filepath.Dir(pack), "kept"))
}

// store moves what an audit found out of quarantine, by way of the folder kept.
func (p *Private) store(ctx context.Context, q runner, a *audit, kept string) error {
	if len(a.keep) <= maxLooseObjects && a.keptBytes <= maxBuffered {
		for _, obj := range a.keep {
			data, err := a.objects.read(obj.id, obj.kind, maxBuffered)
			if err != nil {
				return err
			}
			if _, err := p.writeObject(obj.kind, data, obj.id); err != nil {
				return err
			}
		}
		return nil
	}
	var list strings.Builder
	for _, obj := range a.keep {
		list.WriteString(string(obj.id) + "\n")
	}
	if err := os.Mkdir(kept, 0o700); err != nil {
		return err
	}
	// The objects are known to be of bounded size now. --local leaves out
	// those that the repository has.
	q = q.withEnv("GIT_ALLOC_LIMIT=0")
	q.heapKiB = 0
	err := q.stream(ctx, strings.NewReader(list.String()), nil,
		"pack-objects", "--quiet", "--local", "--non-empty", "--window=0", "--delta-base-offset",
		filepath.Join(kept, "pack"))
	if err != nil {
		return err
	}
	return p.adopt(kept)
}
