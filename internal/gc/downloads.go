package gc

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/ralph-box/ralph-box/internal/hostnet/downloads"
)

// SetupDownloads is what a repository's setup fetched, kept because it or the baseline then failed.
const SetupDownloads Kind = "setup downloads"

func (c *collector) collectDownloads() error {
	stocks, problems := downloads.List(c.Store.CacheDir())
	for _, stock := range stocks {
		runs, err := liveness(c.Store)
		if err != nil {
			return err
		}
		v := verdict{true, "no run is preparing"}
		for _, r := range runs {
			if r.alive && r.base == "" {
				v = verdict{false, "a live run may be about to use them"}
			}
		}
		if v.remove && !c.DryRun {
			if err := os.RemoveAll(stock.Dir); err != nil {
				v = verdict{false, "they could not be removed"}
				problems = errors.Join(problems, err)
			}
		}
		c.note(Entry{Kind: SetupDownloads, ID: filepath.Base(stock.Dir), Size: stock.Bytes, Reason: v.reason}, v.remove)
	}
	return problems
}
