//go:build extra

package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
)

func TestTheDashboardAndAShellBesideALiveRunInTmux(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one", "two", "three")
	gate := p.nightGate()
	run := p.start(p.nightArgs(`[ "$RALPH_PASS" = 2 ] && echo "red for a reason" > broken; `+honest,
		"--max-iterations", "3"))
	gate.next() <- nightDollar
	gate.next() <- nightDollar
	answer := gate.next()
	x := newNightTmux(p)
	modes := filepath.Join(p.home, "modes")
	x.enter("stty -g > " + modes + "; echo saved=$?")
	x.shows("saved=0")

	x.start("status", "--watch")
	x.shows("running", "[x] ", "[>] ", "$2.00")
	for _, size := range [][2]int{{48, 12}, {20, 5}, {100, 30}} {
		x.do("resize-window", "-x", fmt.Sprint(size[0]), "-y", fmt.Sprint(size[1]))
	}
	x.shows("running", "three")
	t.Log("\n" + x.do("capture-pane", "-p"))
	x.do("send-keys", "q")
	x.shows("exit=0")

	x.start("shell")
	x.shows("A sealed box")
	x.enter(`echo "size=$LINES/$COLUMNS $(cat broken)"`)
	x.shows("size=30/100 red for a reason")
	x.do("resize-window", "-x", "120", "-y", "40")
	x.enter(`until sleep 0.1; [ $COLUMNS = 120 ]; do :; done; echo "size=$LINES/$COLUMNS"`)
	x.shows("size=40/120")
	x.enter(`rm broken; sh -c 'echo slee""ping; exec sleep 3000'`)
	x.shows("sleeping")
	x.do("send-keys", "C-c")
	x.enter(`echo "interrupted=$?"; read -rsn1 -p "k"ey? k; echo "got=$k"; exit 9`)
	x.shows("interrupted=130", "key?")
	x.do("send-keys", "z") // with no Enter, which only raw mode passes on
	x.shows("got=z", "exit=9")

	x.start("shell", "--check")
	x.shows("A sealed box")
	x.enter(`sh check.sh; exit`)
	x.shows("red for a reason", "exit=1")
	x.enter(`[ "$(stty -g)" = "$(cat ` + modes + `)" ]; echo "restored=$?"`)
	x.shows("restored=0")

	x.start("status", "--watch")
	x.shows("[>] ")
	answer <- nightDollar
	run.wait().ends(2, "max_iterations")
	x.shows("max_iterations", "exit=0")
	if left := p.leftovers(); len(left) > 0 {
		t.Errorf("left %+v", left)
	}
}

func TestADetachedRunIsApprovedAtTheTerminalAndOutlivesIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	gate := p.nightGate()
	x := newNightTmux(p)
	args := p.nightArgs(honest, "--detach", "--monitor", "--yes=false", "--json=false")
	x.start(args...)
	x.shows("Start? [y]es")
	x.enter("c")
	x.shows("cancelled at approval", "exit=4")

	x.start(args...)
	x.p.eventually("the screen is cleared", func() bool {
		return !strings.Contains(x.do("capture-pane", "-p"), "exit=4")
	})
	x.shows("Start? [y]es")
	x.enter("y")
	x.shows("exit=0")
	answer := gate.next()
	x.paneShows(".1", "running", "[>] ")
	x.do("kill-server")
	answer <- nightDollar
	p.do("status", "--watch")
	p.nightFinished(p.do("status", "--json"), "one")
}

func TestClosingTheTerminalStopsARunThatIsNotDetached(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	gate := p.nightGate()
	x := newNightTmux(p)
	x.start(p.nightArgs(honest)...)
	gate.next()
	x.do("kill-server")
	p.eventually("the run ends", func() bool { return !p.nightRun().Alive() })
	if s := p.nightStatus(); s.Status != record.Stopped || s.ExitReason != "stopped" || len(p.leftovers()) > 0 {
		t.Errorf("the run is %s (%s), and left %+v", s.Status, s.ExitReason, p.leftovers())
	}
}
