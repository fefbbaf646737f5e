//go:build slow

package e2e

import (
	"testing"
	"time"
)

func TestOnASilentEngineAtEveryOtherStage(t *testing.T) {
	tests := signalAtStages(
		silentStage{"connecting", "/info", 1},
		silentStage{"the search for the image", "/images/", 1},
		silentStage{"the sweep", "/volumes", 1},
		silentStage{"the guest's copying", "/archive", 1},
		silentStage{"attaching", "/attach", 1},
		silentStage{"a box's start", "/start", 1},
		silentStage{"the project's copying", `"Import":`, 1},
		silentStage{"the baseline check", `"Verdict":true`, 1},
		silentStage{"the saving of the base", "/commit", 1},
		silentStage{"the worktree's creation", "/volumes/create", 1},
		agentStage,
		silentStage{"the check's verdict", "/wait", 2},
		silentStage{"the final check", `"Verdict":true`, 3},
		silentStage{"clean-up", "ralph-box.run%3D", 1},
	)
	sideBySide(t, tests)
}

func TestTheHoursHoldForAPassOnASilentEngine(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	proxy := newSilentProxy(p, agentStage)
	proc := p.start(p.runArgs(honest, "--max-hours", "0.02"))
	proc.endsWithin(72*time.Second+30*time.Second).ends(6, "max_hours").says("gave up on the engine")
	proxy.mend()
	p.do(nightResume("--max-hours", "1")...).ends(0, "complete")
}
