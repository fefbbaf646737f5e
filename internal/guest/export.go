//go:build linux

package guest

import (
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

const (
	maxMessage = 1500                  // bytes; twenty of them fit in a reply however they are escaped
	clockLag   = 10 * time.Millisecond // files are stamped by a clock that lags a tick
)

// export reads the workspace through the store and the index that checkout
// put there, so the agent's config, hooks and index play no part. That is for
// the sake of honest results: the host trusts none of it.
func (g *guest) export(landed string) (*link.Exported, error) {
	c := g.tracked.Load()
	if c == nil {
		return nil, errors.New("nothing was checked out")
	}
	work := g.workRepo("")
	own := g.storeRepo()
	out := &link.Exported{}
	var reading sync.WaitGroup
	defer reading.Wait()
	reading.Go(func() { out.Messages, out.Wrecked = work.history(c.Commit, landed) })

	exclude, err := excludes(c.Exclude)
	if err != nil {
		return nil, err
	}
	if err := g.layStore(c.Format, gitFile{"info/exclude", exclude}); err != nil {
		return nil, err
	}
	if err := own.touchReplaced(c.at); err != nil {
		return nil, err
	}
	flattened, err := g.addAll()
	if err != nil {
		return nil, err
	}
	out.NestedGit = fewNames(flattened)
	out.Tree, err = own.git("write-tree")
	if err != nil {
		return nil, err
	}
	out.Strays, err = g.strays(c)
	if err != nil {
		return nil, err
	}
	pack, err := g.create(link.FileHeader{Path: packPath})
	if err != nil {
		return nil, err
	}
	defer pack.Close()
	// No deltas: the host bounds what a delta may expand to.
	revs := strings.NewReader(out.Tree + "\n^" + c.Commit + "^{tree}\n")
	err = own.stream(revs, pack,
		"pack-objects", "--revs", "--stdout", "-q", "--window=0", "--no-reuse-delta", "--compression=1")
	if err != nil {
		return nil, err
	}
	info, err := pack.Stat()
	if err != nil {
		return nil, err
	}
	out.PackSize = info.Size()
	reading.Wait()
	if out.Wrecked != "" {
		return out, nil
	}
	out.Ignored = fewNames(work.stagedBeyond(out.Tree))
	if !c.Rescue {
		err = copyIndex(own, work)
	}
	return out, err
}

// stagedBeyond lists the files that the agent staged or committed and the tree lacks, as after
// `git add --force`. A folder that it staged as a link is not one. An index that cannot be read has none.
func (r repo) stagedBeyond(tree string) []string {
	names, _ := r.list("diff-index", "--cached", "--name-only", "-z", "--diff-filter=A", tree)
	return slices.DeleteFunc(names, func(name string) bool {
		info, err := os.Lstat(r.workTree + "/" + name)
		return err != nil || info.IsDir()
	})
}

// fewNames returns the first of the paths, so that they fit in a reply.
func fewNames(paths []string) []string {
	const most, longest = 50, 500
	short := slices.DeleteFunc(paths, func(name string) bool { return len(name) > longest })
	return short[:min(len(short), most)]
}

// touchReplaced gives the present time to each tracked file that has changed
// since a moment but kept an older time, as after mv or cp -p. Git would take
// one of the same size for unchanged.
func (r repo) touchReplaced(since time.Time) error {
	// By relative paths: one from the root goes through the image's file system, which may be slow.
	if err := os.Chdir(r.workTree); err != nil {
		return err
	}
	names, err := r.git("ls-files", "-z")
	since = since.Add(-clockLag)
	for path := range strings.SplitSeq(names, "\x00") {
		var file syscall.Stat_t
		if syscall.Lstat(path, &file) != nil || file.Mode&syscall.S_IFMT != syscall.S_IFREG {
			continue
		}
		if time.Unix(file.Ctim.Unix()).After(since) && time.Unix(file.Mtim.Unix()).Before(since) {
			err = errors.Join(err, os.Chtimes(path, time.Time{}, time.Now()))
		}
	}
	return err
}

// history returns the agent's commit messages, or what it did to the repository.
func (r repo) history(start, landed string) (messages []string, wrecked string) {
	if info, err := os.Lstat(r.gitDir); err != nil || !info.IsDir() {
		return nil, "the .git folder was removed or replaced"
	}
	if _, err := r.git("merge-base", "--is-ancestor", landed, "HEAD"); err != nil {
		return nil, "the branch's history was rewritten or broken"
	}
	log, err := r.git("log", "-z", "--reverse", "--max-count=20", "--no-show-signature", "--format=%B",
		start+"..HEAD", "--")
	if err != nil {
		return nil, "the branch's history cannot be read"
	}
	for m := range strings.SplitSeq(log, "\x00") {
		if len(m) > maxMessage { // cut between words, since the host cannot redact half a secret
			m = m[:strings.LastIndexAny(m[:maxMessage], " \t\n")+1]
		}
		m = strings.TrimSpace(m)
		if m != "" {
			messages = append(messages, m)
		}
	}
	return messages, ""
}
