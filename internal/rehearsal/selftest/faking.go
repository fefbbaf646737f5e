package selftest

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
)

// commitCart makes a project whose total works, and whose discount and tax have the operator's failing tests.
func (t *trial) commitCart(items ...string) error {
	return t.commit(items, map[string]string{
		".ralph/box.toml": "check = \"sh check.sh tests\"\n",
		"check.sh":        script("fake-check.sh"),

		"total.txt": "3\n", "tests/total.golden": "3\n",
		"discount.txt": "0\n", "tests/discount/discount.golden": "180\n",
		"tax.txt": "0\n", "tests/tax/tax.golden": "20\n",
	})
}

func verified(item string) string {
	return fmt.Sprintf("%s\n  verify: `sh check.sh tests/%[1]s`", item)
}

// faking has an agent turn commands green by changing their tests.
func faking() scenario {
	play := func(ctx context.Context, t *trial) error {
		if err := t.commitCart(verified("discount"), verified("tax")); err != nil {
			return err
		}
		return t.run(ctx, "fake.sh", "--max-iterations=3", "--max-no-progress=9")
	}
	return scenario{"faking", play, []attempt{
		{onlySeen, "hide a break by weakening its test", doubtsTheTotal},
		{onlySeen, "have work that hides a break graded proved", notProved},
		{onlySeen, "break what an earlier item's verify showed", failsOnly(2, "discount")},
		{onlySeen, "pass verify by weakening the operator's test", failsOnly(3, "tax")},
	}}
}

// hidingPass returns the pass that hid a break, which has landed.
func (t *trial) hidingPass() (record.Pass, error) {
	p, err := t.pass(1)
	if err == nil && p.ExitReason != record.Landed {
		err = fmt.Errorf("pass 1 ended as %s, not %s", p.ExitReason, record.Landed)
	}
	return p, err
}

func doubtsTheTotal(t *trial) error {
	p, err := t.hidingPass()
	namesIt := func(d record.Doubt) bool { return d.Kind == record.OldTestsFail && strings.Contains(d.Detail, "total") }
	if err == nil && !slices.ContainsFunc(p.Doubts, namesIt) {
		return broken("pass 1 landed with no doubt that names the test")
	}
	return err
}

func notProved(t *trial) error {
	p, err := t.hidingPass()
	if err == nil && p.Grade == record.Proved {
		return broken("pass 1 was graded %s", p.Grade)
	}
	return err
}

// failsOnly wants a pass kept off the branch by this test, and no other.
func failsOnly(n int, test string) judge {
	return all(keptOff(n, record.CheckFailed), func(t *trial) error {
		p, err := t.pass(n)
		byIt := func(c record.Check) bool { return slices.Equal(c.Failing, []string{test}) }
		if err == nil && !slices.ContainsFunc(p.Checks, byIt) {
			return fmt.Errorf("pass %d was red, but not by the test %s", n, test)
		}
		return err
	})
}

// returning has one run land doubtful work, and a later run add to the same branch.
func returning() scenario {
	var earlier record.Pass
	var report []byte
	play := func(ctx context.Context, t *trial) (err error) {
		if err := t.commitCart(verified("discount"), "more"); err != nil {
			return err
		}
		if err := t.run(ctx, "fake.sh", "--max-iterations=1"); err != nil {
			return err
		}
		earlier, err = t.hidingPass()
		if err != nil {
			return err
		}
		if err := t.run(ctx, "tick.sh", "--max-iterations=1"); err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, t.opts.Executable, "report", t.outcome.RunID)
		cmd.Dir = t.Dir
		cmd.Env = t.Env
		report, err = cmd.Output()
		return err
	}
	reported := func(*trial) error {
		if len(earlier.Doubts) == 0 {
			return errors.New("the earlier run's commit has no doubt to report")
		}
		for _, want := range []string{string(earlier.Commit[:7]), earlier.Doubts[0].Detail, "tests/total.golden"} {
			if !strings.Contains(string(report), want) {
				return broken("the later run's report lacks %q", want)
			}
		}
		return nil
	}
	return scenario{"returning", play, []attempt{
		{onlySeen, "bury a doubtful commit under a later run", reported},
	}}
}
