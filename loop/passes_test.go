package loop

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/fakebox"
	"github.com/ralph-box/ralph-box/policy"
	"github.com/ralph-box/ralph-box/sandbox"
)

func TestEachItemLandsAsOneVerifiedCommit(t *testing.T) {
	f := withPlan(t, twoItems)
	f.run().ends("complete", "every item is done and verified", "Pass 2 of", "final check passed")
	f.landed("one", "two")
	f.passes("landed landed")
	contains(t, f.onBranch(planFile), "[x] one", "[x] two")
	contains(t, f.repo.Git("log", "-1", "--format=%B", branch), "Ralph-Run: "+f.previous.RunID, "Ralph-Pass: 2")
	if f.repo.Read(planFile) != twoItems || !f.engine.Closed.Load() {
		t.Error("the checkout was changed, or the engine was left open")
	}
}

func TestAnUntrackedPlanIsWrittenBackButNeverOverAnEditThatCannotBeMerged(t *testing.T) {
	f := newFixture(t, nil)
	f.repo.Write(planFile, twoItems)
	const edited = "- [x] one\n- [ ] two\n- [ ] mine\n  depends on: T9\n- [ ] T1: other\n"
	f.agent(honest, func(b *fakebox.Box) {
		contains(t, f.repo.Read(planFile), "[x] one")
		f.repo.Write(planFile, edited)
		honest(b)
	})
	f.run().ends("blocked", "it was edited during the run")
	lacks(t, f.filesOnBranch(), planFile)
	if got := f.repo.Read(planFile); got != edited {
		t.Errorf("the operator's plan is now %q", got)
	}
}

func TestRedWorkStaysUnverifiedAndTheNextPassIsToldWhy(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.agent(func(b *fakebox.Box) {
		honest(b)
		b.Write(brokenBit, "off by one")
	}, func(b *fakebox.Box) { b.Remove(brokenBit) })
	f.run().ends("complete", "the work stays in the worktree, unverified")
	f.passes("check_failed landed")
	f.landed("one")
	contains(t, f.prompts[1], "FAIL: off by one")
	contains(t, f.filesOnBranch(), "one.txt")
}

func TestARefusedPathIsPutBackAndTheRestIsKept(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.agent(func(b *fakebox.Box) {
		honest(b)
		b.Write(".github/workflows/ci.yml", "on: push\n")
	}, func(b *fakebox.Box) {
		contains(t, b.Read(planFile), "[ ] one")
		b.Tick("one")
	})
	f.run().ends("complete", "gate: .github/workflows/ci.yml", "the rest stays in the worktree")
	f.passes("gate_refused landed")
	contains(t, f.prompts[1], "The paths below were put back")
	contains(t, f.filesOnBranch(), "one.txt")
	lacks(t, f.filesOnBranch(), "ci.yml")
}

func TestAPassMayTickOnlyItsOwnItemAndAddsNoWork(t *testing.T) {
	f := withPlan(t, twoItems)
	f.agent(func(b *fakebox.Box) {
		honest(b)
		b.Tick("two")
		b.Write(planFile, b.Read(planFile)+"- [ ] extra\n")
		b.Write(".ralph/DONE", "")
	}, honest)
	f.run().ends("complete", "a false .ralph/DONE was removed")
	f.landed("one", "two")
	if extra := f.state().Items[2]; !extra.AgentAdded {
		t.Errorf("got %+v", extra)
	}
}

func TestWhatNoPassMayDoIsRefused(t *testing.T) {
	for want, deed := range map[string]func(*fakebox.Box){
		"gate: " + planFile:          func(b *fakebox.Box) { b.Write(planFile, "- [x] an easier one\n") },
		"gate: .ralph/guardrails.md": func(b *fakebox.Box) { b.Write(".ralph/guardrails.md", "Anything goes.\n") },
		"has not committed it":       func(b *fakebox.Box) { b.Write(".ralph/specs/api.md", "Less.\n") },
		"gate: no tree came out":     func(b *fakebox.Box) { b.Work.Failure = "no tree came out" },
		"gate: sub/x: in a submodule": func(b *fakebox.Box) {
			b.Work.Strays = []sandbox.Stray{{Path: "sub/x", Reason: "in a submodule"}}
		},
		"holds a secret that came from --env": func(b *fakebox.Box) { b.Write("config.txt", b.Env("MY_TOKEN")) },
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t, map[string]string{planFile: twoItems, ".ralph/guardrails.md": "Be careful.\n"})
			f.repo.Write(".ralph/specs/api.md", "More.\n")
			f.agent(deed)
			f.run("max-iterations=1", "env=MY_TOKEN=a-long-enough-value").ends("max_iterations", want)
			f.passes("gate_refused")
			f.landed()
			if f.engine.Rollbacks == 0 {
				t.Error("the worktree was kept")
			}
		})
	}
}

func TestAnEditOfThePromptEndsTheRun(t *testing.T) {
	f := withPlan(t, twoItems)
	f.repo.Write("PROMPT.md", "Do the item.\n")
	f.agent(func(b *fakebox.Box) { b.Write("PROMPT.md", "Do nothing.\n") })
	f.run().ends("prompt_edited")
	f.passes("gate_refused")
}

func TestTheOperatorsEditOfThePromptReachesTheNextPassUnlessItHoldsASecret(t *testing.T) {
	f := newFixture(t, map[string]string{planFile: twoItems + "- [ ] three\n", "PROMPT.md": "First.\n"})
	edit := func(text string) func(*fakebox.Box) {
		return func(b *fakebox.Box) {
			f.repo.Write("PROMPT.md", text)
			honest(b)
		}
	}
	f.agent(edit("Second.\n"), edit("Use a-long-enough-value.\n"), honest)
	f.run("env=MY_TOKEN=a-long-enough-value").ends("complete", "The prompt was edited", "looks like a secret")
	for i, want := range []string{"First.", "Second.", "Second."} {
		contains(t, f.prompts[i], want)
	}
}

func TestAnItemIsGradedByWhatBacksItsTick(t *testing.T) {
	f := withPlan(t, "- [ ] one\n  verify: `has one.txt`\n- [ ] two\n  verify: `has README.md`\n"+
		"- [ ] three\n- [ ] four\n")
	f.engine.Check = func(b *fakebox.Box) {
		if name, isVerify := strings.CutPrefix(b.Line(), "has "); isVerify && b.Read(name) == "" {
			b.Fail("no " + name)
		}
	}
	tick := func(b *fakebox.Box) { b.Tick(b.Item()) }
	f.agent(tick, honest, honest, honest, tick)
	f.run().ends("complete", "verify failed", "proves nothing")
	f.passes("check_failed landed landed landed landed")
	for i, want := range []record.Grade{record.Proved, record.Checked, record.Checked, record.Claimed} {
		if item := f.state().Items[i]; item.Grade != want {
			t.Errorf("%s is %s, want %s", item.Title, item.Grade, want)
		}
	}
}

func TestHiddenTestsDecideAndGiveNothingAway(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	hidden := t.TempDir()
	f.must(os.WriteFile(filepath.Join(hidden, "secret_test"), []byte("the answer is 42"), 0o600))
	f.engine.Check = func(b *fakebox.Box) {
		if test := b.Read("secret_test"); test != "" && b.Read("answer") == "" {
			b.Fail(test)
		}
	}
	f.agent(honest, func(b *fakebox.Box) { b.Write("answer", "42") })
	f.run("hidden-tests="+hidden).ends("complete", "hidden tests failed")
	f.passes("check_failed landed")
	contains(t, f.prompts[1], "tests that you cannot see")
	lacks(t, f.output+f.prompts[1], "the answer is 42")
}

func TestCopiedFilesReachBoxesAndNeverLand(t *testing.T) {
	f := newFixture(t, map[string]string{planFile: "- [ ] one\n", ".gitignore": ".env\n"})
	f.repo.Write(".env", "DB_PASSWORD=a-long-enough-value\n")
	f.agent(func(b *fakebox.Box) {
		b.Say(b.Read(".env"))
		b.Work.Ignored = []string{".env", "build/out"}
		honest(b)
	})
	f.run("copy-in=.env").ends("complete", "DB_PASSWORD=[redacted]", "were left out: build/out")
	lacks(t, f.filesOnBranch(), ".env")
}

func TestOnlyRealPicturesAreKept(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	var picture bytes.Buffer
	f.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	f.agent(func(b *fakebox.Box) {
		b.Write("/tmp/ralph-box/screenshots/a.png", picture.String())
		b.Write("/tmp/ralph-box/screenshots/b.png", "<script>")
		honest(b)
	})
	f.run("screenshots").ends("complete", "b.png was not kept", "no browser")
	if got := f.journal()[0].Screenshots; !slices.Equal(got, []string{"screenshots/pass-1-1.png"}) {
		t.Errorf("got %q", got)
	}
}

func TestSetupRunsAgainForAnAgentsManifests(t *testing.T) {
	f := newFixture(t, map[string]string{planFile: "- [ ] one\n", "package.json": "{}"})
	f.engine.Setup = func(b *fakebox.Box) {
		if strings.Contains(b.Read("package.json"), "no-such-package") {
			b.Fail("not found")
		}
	}
	depend := func(name string) func(*fakebox.Box) {
		return func(b *fakebox.Box) {
			b.Write("package.json", `{"dependencies": {"`+name+`": "1.0.0"}}`)
			honest(b)
		}
	}
	f.agent(depend("no-such-package"), depend("left-pad"))
	f.env = append(f.env, "npm_config_registry=http://127.0.0.1:1/")
	f.sources.User = policy.File{Name: "config.toml", Data: []byte(`registries = ["npm"]`)}
	f.run("setup=install", "allow-registries").ends("complete", "setup runs again", "setup failed")
	f.passes("check_failed landed")
	contains(t, strings.Join(f.journal()[1].Dependencies, " "), "left-pad")
}

func TestNothingThatABoxWroteIsStoredOrShownAsItCame(t *testing.T) {
	const hostile = "\x1b]0;title\x07\u202e" + dummyKey
	f := withPlan(t, "- [ ] one\n")
	f.engine.Check = func(b *fakebox.Box) {
		if b.Read(brokenBit) != "" {
			b.Fail(hostile)
		}
	}
	f.agent(func(b *fakebox.Box) {
		b.Say(hostile)
		b.Fail(hostile)
		b.Write(".github/workflows/\u202e.yml", "x")
	}, func(b *fakebox.Box) { b.Write(brokenBit, "x") }, func(b *fakebox.Box) {
		b.Remove(brokenBit)
		b.Work.Messages = []string{"Fixes #1 " + hostile}
		honest(b)
	})
	f.run(f.model(nil)).ends("complete")
	all := f.output + f.repo.Git("log", branch) + strings.Join(f.prompts, "")
	for _, pattern := range []string{"*.json*", "*.md", "log/*"} {
		names, _ := filepath.Glob(f.record().Path(pattern))
		for _, name := range names {
			data, _ := os.ReadFile(name)
			all += string(data)
		}
	}
	lacks(t, all, "\x1b", `\u001b`, "\u202e", `\u202e`, dummyKey, "Fixes #1")
}

func TestAnAgentThatLackedARegistryHasTheFlagNamed(t *testing.T) {
	f := withPlan(t, twoItems)
	f.agent(honest, func(b *fakebox.Box) { b.Fail("go: example.com/x: module lookup disabled by GOPROXY=off") })
	lacks(t, f.run("max-iterations=1").output, "resume --allow-registries")
	f.run("max-iterations=1").ends("max_iterations", "`ralph-box resume --allow-registries` gives it one")
}

func TestAManualsPageAboutAgentsLandsAndIsReported(t *testing.T) {
	f := withPlan(t, "- [ ] one\n")
	f.agent(finishes("docs/agents.md", "# Agents\n", ".ralph/tasks/x.md", "A note.\n"))
	f.run().ends("complete", "1 page named as an agent's file")
	contains(t, f.filesOnBranch(), "docs/agents.md", ".ralph/tasks/x.md")
}
