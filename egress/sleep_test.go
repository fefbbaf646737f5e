package egress

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func TestTimeAsleepIsNotTheProvidersSilence(t *testing.T) {
	r := newRig(t, func(scripted.Request) scripted.Reply {
		suspend := fmt.Sprintf("kill -STOP %d; sleep 4; kill -CONT %[1]d", os.Getpid())
		if err := exec.Command("sh", "-c", suspend).Run(); err != nil {
			t.Error(err)
		}
		return scripted.Reply{Text: "good morning", Delay: 100 * time.Millisecond}
	})
	r.pace.silence = 3500 * time.Millisecond
	r.agent(Anthropic).expect(plain, 200)
}

func TestAModelWritesOnWhileTheMachineSleeps(t *testing.T) {
	x := exchange{modelStopped: true, output: 128_000, listed: prices.Price{Output: 40}}
	x.sentAt = time.Now()
	x.sentByWall = x.sentAt.Round(0).Add(-time.Hour)
	if got := x.outputBound(); got != x.output {
		t.Errorf("a reply that was cut after an hour of sleep is bounded by %d tokens", got)
	}
}
