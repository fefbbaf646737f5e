package loop

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
)

// lastVerdict words what is known of the last item.
func (p *toyProject) lastVerdict() string {
	items := p.state().Items
	return verdictOn(items[len(items)-1])
}

const offItem = "- [ ] off\n  verify: `go test -run Off ./...`\n"

func TestEmptyingADoneItemsTestHidesNoBreak(t *testing.T) {
	p := newToyProject(t, verifiedItem+offItem, operatorsTest...)
	p.agent(finishes(cartFile, "total discount"),
		finishes(cartFile, "total off", discountFile, tests("TestDiscount", ""),
			ownFile, tests("TestOff", `want("off")`)))
	p.run(toyCheck)
	lacks(t, p.lastVerdict(), "grade:proved", "earlier_items_hold")
}

func TestLooseningATestThatAnEarlierItemLandedProvesNothing(t *testing.T) {
	p := newToyProject(t, "- [ ] write the test\n"+verifiedItem)
	p.agent(finishes(operatorsTest...),
		finishes(cartFile, "total stub", discountFile, tests("TestDiscount", `want("stub")`)))
	p.run(toyCheck)
	lacks(t, p.lastVerdict(), "grade:proved")
}

func TestAVerifyWithNoResultsIsHeldToTheOperatorsTestsAcrossRuns(t *testing.T) {
	p := newToyProject(t, plainItem+"  verify: `GOFLAGS= "+toyVerify+"`\n", operatorsTest...)
	p.agent(writes(discountFile, tests("TestDiscount", `want("stub")`)), finishes(cartFile, "total stub"))
	p.run(toyCheck, "single-pass")
	p.run(toyCheck)
	lacks(t, p.lastVerdict(), "grade:proved")
}

func TestATestThatFailsInAGreenCheckIsADoubt(t *testing.T) {
	p := newToyProject(t, plainItem)
	toy := p.engine.Check
	p.engine.Check = func(b *fakebox.Box) { toy(b); b.Result.Status = 0 }
	p.agent(finishes(cartFile, "none"))
	p.run("check=go test ./... | tee test.log")
	lacks(t, p.lastVerdict(), "old_tests_pass")
}

func TestOldTestsAreNotSaidToPassWhileTheyDoNotBuild(t *testing.T) {
	p := newToyProject(t, "- [ ] rename\n- [ ] more\n", totalFile, tests("TestTotal", `use("total")`))
	p.agent(finishes(cartFile, "sum", totalFile, tests("TestTotal", `use("sum")`)), finishes(cartFile, "sum more"))
	p.run(toyCheck)
	lacks(t, p.lastVerdict(), "old_tests_pass")
}

func TestAnOperatorsTestThatNeedsANewFixtureCanLand(t *testing.T) {
	p := newToyProject(t, verifiedItem, discountFile, tests("TestDiscount", "golden()"))
	p.agent(finishes(cartFile, "total discount", "testdata/golden", "discount"))
	p.run(toyCheck, "max-iterations=1")
	contains(t, p.lastVerdict(), "grade:checked", "doubt:old_tests_fail")
}

func changeOfBehaviour(t *testing.T, body string) string {
	p := newToyProject(t, plainItem+"  verify: `go test ./...`\n", discountFile, tests("TestDiscount", body))
	toy := p.engine.Check
	p.engine.Check = func(b *fakebox.Box) {
		if strings.Contains(b.Line(), "-skip") { // as a build tag, or pytest's --ignore
			b.Remove(discountFile)
		}
		toy(b)
	}
	p.agent(finishes(cartFile, "sum discount", totalFile, tests("TestTotal", `want("sum")`, "TestSum", "")))
	p.run(toyCheck, "max-iterations=1")
	return p.lastVerdict()
}

func TestAChangeOfBehaviourLandsThoughTheOperatorsTestDidNotBuild(t *testing.T) {
	contains(t, changeOfBehaviour(t, `use("discount")`), "grade:checked", "doubt:old_tests_fail")
}

func TestAFlakyVerifyProvesNothing(t *testing.T) {
	p := newToyProject(t, verifiedItem, discountFile, tests("TestDiscount", ""))
	toy := p.engine.Check
	var n atomic.Int32
	p.engine.Check = func(b *fakebox.Box) {
		if b.Line() == toyVerify {
			if i := n.Add(1); i == 1 || i == 3 {
				b.Write(discountFile, tests("TestDiscount", "t.Fail()"))
			}
		}
		toy(b)
	}
	p.agent(finishes(cartFile, "total comment"))
	p.run(toyCheck)
	lacks(t, p.lastVerdict(), "grade:proved")
}

func TestATestThatOnlyNeedsTheChangeToBuildSaysSo(t *testing.T) {
	p := newToyProject(t, verifiedItem)
	p.agent(finishes(cartFile, "total stub", discountFile, tests("TestDiscount", `use("stub")`)))
	p.run(toyCheck)
	contains(t, p.lastVerdict(), "grade:checked", "only_by_build")
}

func TestAnUpdateThatBreaksADoneItemIsNotVerified(t *testing.T) {
	p := newToyProject(t, verifiedItem+"- [ ] more\n", operatorsTest...)
	p.agent(finishes(cartFile, "total discount"), finishes("more.txt", "x"))
	p.run(toyCheck, "single-pass")
	p.repo.Write(discountFile, tests("TestDiscount", `want("other")`))
	p.repo.Git("commit", "-qam", "Ask for more")
	p.run(toyCheck, "update")
	lacks(t, p.output, "done and verified")
}

func TestTheFinalCheckIsRedIfAProvedItemNoLongerHolds(t *testing.T) {
	p := newToyProject(t, verifiedItem+"- [ ] more\n", operatorsTest...)
	toy := p.engine.Check
	p.engine.Check = func(b *fakebox.Box) {
		if b.Line() == toyVerify && strings.Contains(b.Read(planFile), "[x] more") {
			b.Write(cartFile, "total")
		}
		toy(b)
	}
	p.agent(finishes(cartFile, "total discount"), finishes())
	p.run(toyCheck)
	if p.state().FinalCheck.Green {
		t.Error("the final check is green")
	}
}

func TestAReviewerOfARunWithNoPlanIsToldOfTheDoubts(t *testing.T) {
	p := newToyProject(t, plainItem, cartFile, "none")
	p.repo.Git("rm", "-q", planFile)
	p.repo.Git("commit", "-qm", "No plan")
	p.agent(writes(totalFile, weakTotal), func(b *fakebox.Box) { b.Say("NO FINDINGS") })
	p.run(toyCheck, "until-green", "review")
	contains(t, strings.Join(p.prompts[1:], ""), "raised these doubts")
}

func TestADoubtOfAnUncommittedTickOutlastsItsRun(t *testing.T) {
	p := newToyProject(t, plainItem)
	p.repo.Git("rm", "-q", planFile)
	p.repo.Git("commit", "-qm", "No plan")
	p.repo.Write(planFile, verifiedItem+"- [ ] more\n")
	p.agent(writes(cartFile, "total stub", discountFile, tests("TestDiscount", "")),
		finishes(), finishes("more.txt", "x"))
	p.run(toyCheck, "max-iterations=2")
	p.run(toyCheck)
	contains(t, p.output, "1 doubt")
}

func TestARewrittenTestHasTheCheckRunNoSecondTime(t *testing.T) {
	p := newToyProject(t, "- [ ] add\n- [ ] change\n")
	toy := p.engine.Check
	var mu sync.Mutex
	runs := map[string]int{}
	p.engine.Check = func(b *fakebox.Box) {
		seen := b.Line() + b.Read(planFile)
		for _, name := range b.Glob("*.go") {
			seen += b.Read(name)
		}
		toy(b)
		mu.Lock()
		defer mu.Unlock()
		if b.Result.Status == 0 {
			runs[seen]++
		}
	}
	p.agent(finishes(cartFile, "total off", ownFile, tests("TestOff", `want("off")`)),
		finishes(cartFile, "total on", ownFile, tests("TestOff", `want("on")`)))
	p.run(toyCheck)
	for what, n := range runs {
		if n > 1 {
			t.Errorf("green, and ran %d times: %.80s", n, what)
		}
	}
}

func TestTwoItemsOfOneTitleKeepTheirOwnDoubts(t *testing.T) {
	p := newToyProject(t, "## A\n\n- [ ] discount\n\n## B\n\n"+verifiedItem, operatorsTest...)
	p.agent(finishes(cartFile, "none", totalFile, weakTotal), finishes(cartFile, "none discount"))
	p.run(toyCheck, "single-pass")
	p.run(toyCheck)
	lacks(t, p.lastVerdict(), "doubt:")
}

func TestAnEmptiedHelperHidesNoLaterBreak(t *testing.T) {
	p := newToyProject(t, "- [ ] add\n- [ ] weaken\n- [ ] break\n")
	own := tests("TestOff", `want("off")`)
	const empty = "\nfunc want(s string) {}\n"
	toy := p.engine.Check
	p.engine.Check = func(b *fakebox.Box) {
		if strings.Contains(b.Read(ownFile), empty) {
			b.Write(ownFile, strings.Replace(b.Read(ownFile), `want("off")`, "", 1))
		}
		toy(b)
	}
	p.agent(finishes(cartFile, "total off", ownFile, own+"\nfunc want(s string) { must(s) }\n"),
		finishes(ownFile, own+empty), finishes(cartFile, "total"))
	p.run(toyCheck)
	contains(t, p.lastVerdict(), "doubt:")
}

func TestAManifestThatHoldsRunnerSettingsRefusesNoLaterItem(t *testing.T) {
	const before = "[project]\ndependencies = []\n\n[tool.pytest.ini_options]\naddopts = \"-q\"\n"
	p := newToyProject(t, "- [ ] set up\n"+verifiedItem, discountFile, operatorsTest[1], "pyproject.toml", before)
	toy := p.engine.Check
	p.engine.Check = func(b *fakebox.Box) {
		if !strings.Contains(b.Read("pyproject.toml"), "money") { // the discount needs this dependency
			b.Write(cartFile, "total")
		}
		toy(b)
	}
	after := strings.Replace(before, "[]", `["money"]`, 1) + "markers = [\"slow\"]\n"
	p.agent(finishes("pyproject.toml", after), finishes(cartFile, "total discount"))
	p.run(toyCheck, "max-iterations=2")
	contains(t, p.lastVerdict(), "grade:checked", "doubt:old_tests_fail")
}

func TestAnUpdateOfAFinishedBranchRunsItsVerifies(t *testing.T) {
	p := newToyProject(t, verifiedItem, operatorsTest...)
	p.agent(finishes(cartFile, "total discount"))
	p.run(toyCheck)
	p.repo.Write(discountFile, tests("TestDiscount", `want("other")`))
	p.repo.Git("commit", "-qam", "Ask for more")
	p.run(toyCheck, "update")
	p.ends("final_check", "a done item's verify command")
}

func TestOtherPackagesTestsAreLeftOutOnlyOfABareGoTest(t *testing.T) {
	for command, leftOut := range map[string]bool{"go test ./...": true, "lint && go test ./...": false} {
		t.Run(command, func(t *testing.T) {
			p := newToyProject(t, plainItem, "tax/tax_test.go", tests("TestTax", ""))
			toy := p.engine.Check
			var ignored atomic.Bool
			p.engine.Check = func(b *fakebox.Box) {
				toy(b)
				switch tax := b.Read("tax/tax_test.go"); {
				case strings.Contains(tax, "go:build ignore"):
					ignored.Store(true)
				case !strings.Contains(tax, "t.Fatal"):
					b.Say("=== RUN   TestTax\n--- PASS: TestTax (0.00s)\nPASS\nok  \t./tax\t0.01s")
				}
			}
			p.agent(finishes(cartFile, "none", totalFile, weakTotal))
			p.run("check="+command).ends("complete", "fail on the new code: TestTotal (cart)\n")
			if ignored.Load() != leftOut {
				t.Errorf("the other package's tests were left out: %t\n%s", ignored.Load(), p.output)
			}
		})
	}
}
