package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/hint"
)

const (
	historyDepth = 50
	fetchedRefs  = "refs/fetched/" // each named after its commit
)

// Fetch copies a commit and its last 50 generations from the checkout, and
// nothing else. What p already has is not copied again. A partial clone gets
// what it lacks from its remote; failing that, the commit comes with no history.
func (p *Private) Fetch(ctx context.Context, c *Checkout, commit ID) error {
	if err := checkIDs(commit); err != nil {
		return err
	}
	p.fetching.Lock()
	defer p.fetching.Unlock()
	err := p.fetch(ctx, c, c.git, commit, historyDepth)
	if err != nil && ctx.Err() == nil && !hostFault(err) && c.Partial(ctx) {
		online := c.git
		online.online = true
		limited, cancel := awake.WithTimeout(ctx, networkTimeout)
		defer cancel()
		err = p.fetch(limited, c, online, commit, historyDepth)
		if err != nil && p.fetch(ctx, c, c.git, commit, 1) == nil {
			err = nil
		}
	}
	if err != nil {
		const fix = "check the free space and git fsck; in a partial clone, check that the remote can be reached"
		return hint.Errorf(fix, "copy commit %s from the repository: %w", commit.Short(), err)
	}
	// The ref cannot be made unless the commit arrived.
	if err := p.git.write(ctx, nil, "update-ref", fetchedRefs+string(commit), string(commit)); err != nil {
		return err
	}
	return p.sync("objects/pack", fetchedRefs, "refs")
}

// Partial reports whether the repository is a partial clone, which may lack objects.
func (c *Checkout) Partial(ctx context.Context) bool {
	out, _ := c.git.optional(ctx, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`)
	return out != ""
}

func (p *Private) fetch(ctx context.Context, c *Checkout, source runner, commit ID, depth int) error {
	cut, have, err := p.boundary(ctx, c, commit, depth)
	if err != nil || slices.Contains(have, commit) {
		return err
	}
	revs, err := revisions(commit, have)
	if err != nil {
		return err
	}
	before, err := p.Shallow()
	if err != nil {
		return err
	}
	// The cut is recorded first, so that no commit ever lacks its parents.
	if err := p.setShallow(slices.Concat(before, cut)); err != nil {
		return err
	}
	// Fetched commits may be cut where the checkout's are not.
	revs = lines("--shallow ", slices.Concat(before, cut)) + revs
	err = p.quarantined(func(q runner, dir string) error {
		err := pipe(
			func(w io.Writer) error { return source.pack(ctx, w, revs) },
			func(r io.Reader) error { return q.stream(ctx, r, nil, "index-pack", "--stdin") })
		if err != nil {
			return err
		}
		if _, err := q.output(ctx, "cat-file", "-e", string(commit)+"^{tree}"); err != nil {
			return err
		}
		return p.adopt(filepath.Join(dir, "pack"))
	})
	if err != nil {
		return errors.Join(err, p.setShallow(before))
	}
	return nil
}

// boundary walks back from commit. It returns where history is to be cut, and
// where it meets what p has.
func (p *Private) boundary(ctx context.Context, c *Checkout, commit ID, depth int) (cut, have []ID, err error) {
	sourceCut, err := readShallow(c.commonDir)
	if err != nil {
		return nil, nil, err
	}
	source, err := c.git.objects(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer source.close()
	own, err := p.git.objects(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer own.close()
	generation := map[ID]int{commit: 1}
	for queue := []ID{commit}; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		_, err := own.info(id, "")
		if err == nil {
			have = append(have, id)
			continue
		}
		if !errors.Is(err, errMissing) {
			return nil, nil, err
		}
		parents, err := source.parents(id)
		if err != nil {
			return nil, nil, err
		}
		if len(parents) > 0 && (generation[id] == depth || slices.Contains(sourceCut, id)) {
			cut = append(cut, id)
			continue
		}
		for _, parent := range parents {
			if generation[parent] == 0 {
				generation[parent] = generation[id] + 1
				queue = append(queue, parent)
			}
		}
	}
	return cut, have, nil
}

func (p *Private) setShallow(ids []ID) error {
	file := filepath.Join(p.dir, "shallow")
	if len(ids) == 0 {
		return os.RemoveAll(file)
	}
	return atomicfile.Write(file, []byte(lines("", slices.Compact(slices.Sorted(slices.Values(ids))))), 0o600)
}

// fetched lists the commits that came from the checkout. Refs are never packed
// here, so the folder says it without a git process.
func (p *Private) fetched() ([]ID, error) {
	entries, err := os.ReadDir(filepath.Join(p.dir, fetchedRefs))
	var ids []ID
	for _, e := range entries {
		if id := ID(e.Name()); id.Valid() {
			ids = append(ids, id)
		}
	}
	return ids, err
}
