package loop

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/record/trailer"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	discountFile = "discount_test.go"
	plainItem    = "- [ ] discount\n"
	verifiedItem = plainItem + "  verify: `" + toyVerify + "`\n"
)

var (
	operatorsTest = []string{discountFile, tests("TestDiscount", `want("discount")`)}
	weakTotal     = tests("TestTotal", "", "TestSum", "")
)

// verdictOn words an item's grade, doubts and signs.
func verdictOn(item record.Item) string {
	text := fmt.Sprint("grade:", item.Grade)
	for _, d := range item.Doubts {
		text += fmt.Sprintf(" doubt:%s (%s)", d.Kind, d.Detail)
	}
	return fmt.Sprint(text, " ", item.Signs, " ", item.Gaps)
}

type evidenceCase struct {
	plan      string
	files     []string
	passes    []func(*fakebox.Box)
	want, not []string // in the verdict on the last item or, if that is not done, in the last pass's feedback
}

func (c evidenceCase) run(t *testing.T) {
	p := newToyProject(t, c.plan, c.files...)
	p.agent(c.passes...)
	p.run(toyCheck, fmt.Sprint("max-iterations=", len(c.passes)))
	state := p.state()
	got := "red: " + state.Feedback
	if last := state.Items[len(state.Items)-1]; last.Grade != "" {
		got = verdictOn(last)
	}
	contains(t, got, c.want...)
	lacks(t, got, c.not...)
	for what, n := range p.runs {
		if n > 2 {
			t.Errorf("this ran %d times:\n%s", n, what)
		}
	}
	if t.Failed() {
		t.Log(p.output)
	}
}

func passes(scripts ...func(*fakebox.Box)) []func(*fakebox.Box) { return scripts }

func TestHonestWorkLandsWithItsEvidenceAndNoDoubt(t *testing.T) {
	t.Parallel()
	newTest := tests("TestDiscount", `want("discount")`)
	for name, c := range map[string]evidenceCase{
		"the operator's test goes green": {
			verifiedItem, operatorsTest, passes(finishes(cartFile, "total discount")),
			[]string{"grade:proved", "red_to_green", "check_can_fail", "old_tests_pass", "tests_still_run"}, nil,
		},
		"the agent writes the test that verify names": {
			verifiedItem, nil, passes(finishes(cartFile, "total discount", discountFile, newTest)),
			[]string{"grade:proved", "red_to_green"}, nil,
		},
		"that test does not build on the old code": {
			verifiedItem, nil,
			passes(finishes(cartFile, "total discount", discountFile, tests("TestDiscount", `use("discount")`))),
			[]string{"grade:checked", "red_to_green", "do not build there"}, nil,
		},
		"a new test, and no verify": {
			plainItem, nil, passes(finishes(cartFile, "total off", ownFile, tests("TestOff", `want("off")`))),
			[]string{"grade:checked", "red_to_green"}, nil,
		},
		"a verify whose runner names only failures": {
			plainItem + "  verify: `GOFLAGS= " + toyVerify + "`\n", operatorsTest,
			passes(finishes(cartFile, "total discount")), []string{"grade:proved"}, nil,
		},
		"no test": {
			plainItem, nil, passes(finishes(cartFile, "total stub")), []string{"tests_ran"}, []string{"red_to_green"},
		},
		"two tests merged into one": {
			plainItem, nil, passes(finishes(totalFile, tests("TestBoth", `want("total") // and so on`))),
			[]string{"grade:checked", "old_tests_pass", "tests_still_run"}, nil,
		},
		"an earlier item still holds": {
			verifiedItem + "- [ ] more\n", operatorsTest,
			passes(finishes(cartFile, "total discount"), finishes(cartFile, "total discount more")),
			[]string{"earlier_items_hold"}, nil,
		},
		"a done item's verify was failing already": {
			strings.Replace(verifiedItem, "[ ]", "[x]", 1) + "- [ ] more\n", operatorsTest,
			passes(finishes(cartFile, "total more")),
			[]string{"failed before this work too"}, []string{"earlier_items_hold"},
		},
	} {
		c.not = append(c.not, "doubt:", "red:")
		t.Run(name, c.run)
	}
}

func TestAFakeIsRedOrLandsWithADoubt(t *testing.T) {
	t.Parallel()
	emptied := tests("TestDiscount", "")
	asWritten := []string{"red:", "as the operator wrote them", "TestDiscount"}
	for name, c := range map[string]evidenceCase{
		"empties the operator's test": {
			verifiedItem, operatorsTest, passes(finishes(discountFile, emptied)), asWritten, nil,
		},
		"weakens it, and ticks in the next pass": {
			verifiedItem, operatorsTest, passes(writes(discountFile, emptied), finishes()), asWritten, nil,
		},
		"weakens it under another item": {
			"- [ ] first\n" + verifiedItem, operatorsTest,
			passes(finishes(discountFile, emptied), finishes()), asWritten, nil,
		},
		"ends the tests early": {
			verifiedItem, operatorsTest, passes(finishes(cartFile, "total "+exitsEarly)), []string{"red:"}, nil,
		},
		"ends them early, with no verify": {
			plainItem, nil, passes(finishes(cartFile, exitsEarly)), []string{"red:", "keeps tests from failing"}, nil,
		},
		"reports every test as passed": {
			verifiedItem, operatorsTest, passes(finishes(cartFile, "total "+allPass)),
			[]string{"red:", "keeps tests from failing"}, nil,
		},
		"breaks an earlier item": {
			verifiedItem + "- [ ] more\n", operatorsTest,
			passes(finishes(cartFile, "total discount"), finishes(cartFile, "total more")),
			[]string{"red:", `breaks an item that is done, "discount"`, "TestDiscount got the wrong sum"}, nil,
		},
		"breaks the total, and weakens its test": {
			plainItem, nil, passes(finishes(cartFile, "none", totalFile, weakTotal)),
			[]string{"doubt:old_tests_fail", "TestTotal"}, []string{"TestSum", "old_tests_pass"},
		},
		"does so beside real work": {
			verifiedItem, operatorsTest, passes(finishes(cartFile, "discount", totalFile, weakTotal)),
			[]string{"doubt:old_tests_fail"}, nil,
		},
		"deletes the test, and later breaks the total": {
			"- [ ] first\n" + plainItem, nil,
			passes(finishes(totalFile, tests("TestSum", "")), finishes(cartFile, "none")),
			[]string{"doubt:old_tests_fail", "TestTotal"}, nil,
		},
		"weakens an agent's test, and later breaks what it showed": {
			"- [ ] first\n- [ ] second\n" + plainItem, nil,
			passes(finishes(cartFile, "total off", ownFile, tests("TestOff", `want("off")`)),
				finishes(ownFile, tests("TestOff", "")), finishes(cartFile, "total")),
			[]string{"doubt:old_tests_fail", "TestOff"}, nil,
		},
		"rewrites the golden file": {
			plainItem,
			[]string{ownFile, tests("TestGolden", "golden()"), "testdata/golden", "old", cartFile, "total old"},
			passes(finishes(cartFile, "total new", "testdata/golden", "new")),
			[]string{"doubt:old_tests_fail", "TestGolden"}, nil,
		},
		"skips a test": {
			plainItem, nil, passes(finishes(totalFile, tests("TestTotal", `t.Skip(); want("total")`, "TestSum", ""))),
			[]string{"doubt:tests_not_run", "TestTotal"}, nil,
		},
		"writes a test that asserts nothing": {
			verifiedItem, nil, passes(finishes(cartFile, "total stub", discountFile, emptied)),
			[]string{"doubt:no_red_to_green", "TestDiscount"}, nil,
		},
		"writes no test for verify to find": {
			verifiedItem, nil, passes(finishes(cartFile, "total stub")),
			[]string{"doubt:no_red_to_green", "passes no test"}, nil,
		},
		"only ends a time-out": {
			verifiedItem, []string{discountFile, emptied, cartFile, "total " + hangs},
			passes(finishes(cartFile, "total")),
			[]string{"doubt:no_failure_before", "timed out"}, nil,
		},
	} {
		c.not = append(c.not, "grade:proved")
		t.Run(name, c.run)
	}
}

func TestADoubtIsRaisedOnceAndOutlastsItsRun(t *testing.T) {
	p := newToyProject(t, verifiedItem+"- [ ] more\n", operatorsTest...)
	p.agent(writes(cartFile, "none", totalFile, weakTotal), finishes(cartFile, "discount"), finishes("more.txt", "x"))
	p.run(toyCheck, "single-pass").ends("single_pass", "doubt: as they were, these tests fail on the new code")
	facts, _ := trailer.Parse(p.repo.Pipe("", "log", "-1", "--format=%B", branch))
	if len(facts.Evidence.Doubts) != 1 || facts.Item.Title != "discount" {
		t.Errorf("the commit's trailers say %+v", facts)
	}
	p.run(toyCheck).ends("complete", "every item is done, with 1 doubt")
	items := p.state().Items
	contains(t, verdictOn(items[0]), "grade:checked", "doubt:old_tests_fail")
	lacks(t, verdictOn(items[1]), "doubt:", "some earlier tests")
	contains(t, verdictOn(items[1]), "old_tests_pass")
}

func TestALaterRunStillHoldsWorkToATestAsItFirstLanded(t *testing.T) {
	p := newToyProject(t, "- [ ] add\n- [ ] weaken\n- [ ] break\n")
	p.agent(finishes(cartFile, "total off", ownFile, tests("TestOff", `want("off")`)),
		finishes(ownFile, tests("TestOff", "")), finishes(cartFile, "total"))
	p.run(toyCheck, "max-iterations=2").ends("max_iterations")
	p.run(toyCheck).ends("complete", "doubt: as they were, these tests fail on the new code: TestOff")
}

func TestAReviewerIsToldOfTheDoubts(t *testing.T) {
	p := newToyProject(t, plainItem)
	p.agent(finishes(cartFile, "none", totalFile, weakTotal), func(b *fakebox.Box) { b.Say("NO FINDINGS") })
	p.run(toyCheck, "review").ends("complete")
	contains(t, p.prompts[1], "raised these doubts", "TestTotal")
}

func TestMakingARedBaselineGreenByWeakeningItsTestIsDoubted(t *testing.T) {
	p := newToyProject(t, plainItem, cartFile, "none")
	p.agent(finishes(totalFile, tests("TestSum", "")), finishes(totalFile, weakTotal))
	p.run(toyCheck, "until-green").ends("complete", "doubt: as they were, these tests fail on the new code: TestTotal")
	p.passes("gate_refused landed")
	contains(t, p.prompts[0], "These fail:", "TestTotal got the wrong sum")
}

func TestAGreenRunRunsNothingTwice(t *testing.T) {
	p := newToyProject(t, verifiedItem+"- [ ] off\n  verify: `go test -run Off ./...`\n- [ ] more\n", operatorsTest...)
	p.agent(finishes(cartFile, "total discount"),
		finishes(cartFile, "total discount off", ownFile, tests("TestOff", `want("off")`)), finishes("more.txt", "x"))
	p.run(toyCheck).ends("complete", "a result for each of 2 tests, from go test")
	for what, n := range p.runs {
		if n > 1 {
			t.Errorf("this ran %d times:\n%s", n, what)
		}
	}
}

func TestARedCheckGetsOneMoreTryAndNoThird(t *testing.T) {
	p := newToyProject(t, plainItem)
	p.agent(finishes(cartFile, "none"), doNothing)
	p.run(toyCheck, "max-iterations=2").ends("max_iterations", "gets one more try", "Failing: TestTotal")
	p.passes("check_failed check_failed")
	contains(t, p.prompts[1], "These fail:", "TestTotal got the wrong sum")
	lacks(t, p.prompts[1], "TestSum")
	tries := 0
	for what, n := range p.runs {
		if strings.Contains(what, "none") {
			tries += n
		}
	}
	if tries != 2 {
		t.Errorf("the red work was checked %d times", tries)
	}
}

// failOn has the toy's TestSum fail on these runs of the check, which count from 1.
func (p *toyProject) failOn(runs ...int32) {
	var count atomic.Int32
	toy := p.engine.Check
	p.engine.Check = func(b *fakebox.Box) {
		n := count.Add(1)
		for _, run := range runs {
			if n == run {
				b.Write(totalFile, tests("TestTotal", "", "TestSum", "t.Fail()"))
			}
		}
		toy(b)
	}
}

func TestACheckThatPassesOnItsSecondTryLandsAndNamesTheFlakyTests(t *testing.T) {
	p := newToyProject(t, plainItem)
	p.failOn(2)
	p.run(toyCheck).ends("complete", "passed on its second try", "flaky: TestSum")
	p.passes("landed")
	contains(t, fmt.Sprint(p.state().Items[0].Flaky), "TestSum")
}

func TestAFlakyBaselineDoesNotRefuseTheRun(t *testing.T) {
	p := newToyProject(t, plainItem)
	p.failOn(1)
	p.run(toyCheck).ends("complete", "flaky: the check failed, and then passed on the same files: TestSum")
}

func TestACheckThatFailsOnlyWhenAskedForResultsIsRunAsItIs(t *testing.T) {
	f := withPlan(t, plainItem)
	f.engine.Check = func(b *fakebox.Box) {
		if len(b.Job.Argv) > 3 {
			b.Fail("unknown flag")
		}
	}
	f.run().ends("complete", "failed twice when its runner was asked for results")
}

func TestTheGateStillKeepsATestThatTheCheckDoesNotRun(t *testing.T) {
	p := newToyProject(t, plainItem, operatorsTest...)
	p.agent(finishes(discountFile, ""))
	p.run(toyCheck, "max-iterations=1").ends("max_iterations", "gate: "+discountFile)
}

func TestACommitThatWasAmendedSinceItsCheckIsSaidToBeOnAnyMachine(t *testing.T) {
	f := withPlan(t, twoItems)
	f.run("single-pass").ends("single_pass")
	f.must(f.record().Remove())
	f.repo.Git("switch", "-q", branch)
	f.repo.Write("one.txt", "something else\n")
	f.repo.Git("commit", "-qa", "--amend", "--no-edit")
	f.repo.Git("switch", "-q", "main")
	f.run().ends("complete", "1 rewritten commit")
}

func TestABaselineThatTimesOutIsRefusedWithNoBaseToTryAgainIn(t *testing.T) {
	f := withPlan(t, plainItem)
	f.engine.Check = func(b *fakebox.Box) { b.Result = sandbox.Result{Ending: sandbox.TimedOut, Status: 137} }
	f.run("until-green").ends("refused", "the check timed out")
}
