package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ralph-box/ralph-box/internal/testkit/githubtest"
)

// approvalTerminal is a ralph-box whose stdin and stderr are a terminal.
type approvalTerminal struct {
	*process
	keys *os.File
	seen int // bytes of the screen that have been answered
}

func approvalStart(p *project, args ...string) *approvalTerminal {
	keys, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	p.must(err)
	p.t.Cleanup(func() { keys.Close() })
	p.must(unix.IoctlSetPointerInt(int(keys.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(keys.Fd()), unix.TIOCGPTN)
	p.must(err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|syscall.O_NOCTTY, 0)
	p.must(err)
	defer tty.Close()
	proc := p.start(args, func(cmd *exec.Cmd) { cmd.Stdin, cmd.Stderr, cmd.SysProcAttr.Setctty = tty, tty, true })
	go func() { _, _ = io.Copy(&proc.stderr, keys) }() // until the terminal closes
	return &approvalTerminal{process: proc, keys: keys}
}

// answer waits for a question, types a line, and returns what was shown since the last.
func (a *approvalTerminal) answer(question, line string) (shown string) {
	a.p.t.Helper()
	a.p.eventually(question+" is asked", func() bool {
		shown = a.stderr.String()[a.seen:]
		select {
		case <-a.ended:
			a.p.t.Fatalf("it ended without asking %q:\n%s", question, shown)
		default:
		}
		return strings.Contains(shown, question)
	})
	a.seen += len(shown)
	_, err := a.keys.WriteString(line + "\n")
	a.p.must(err)
	return shown
}

func TestApprovalCancelsEditsAndStartsAtATerminal(t *testing.T) {
	t.Parallel()
	p := stepsProject(t, map[string]string{"fix_plan.md": checklist("other"),
		"IMPLEMENTATION_PLAN.md": checklist("draft", "two", "three"),
		".ralph/guardrails.md":   "## Sign: Committed\n"})
	p.model(nil)
	p.env = append(p.env, "EDITOR=sed -i s/draft/one/", "NO_COLOR=1")
	args := []string{"run", "--json", "--image", p.image, "--provider", "anthropic", "--agent-cmd", stepsTell + honest}

	term := approvalStart(p, args...)
	term.answer("Which one?", "2")
	shown := term.answer("Start?", "")
	t.Log(shown)
	contains(t, shown, "Pre-flight", "sh check.sh", "[ ] draft", "Do this one item", "Sign: Committed",
		"routes", "ANTHROPIC_API_KEY",
		"$20.00", "likely first: the end of the plan", "git branch -D ralph/IMPLEMENTATION_PLAN", "--single-pass")
	lacks(t, shown, realKey)
	term.answer("Start?", "c")
	term.wait().ends(4, "stopped")
	equal(t, []string{p.Git("branch", "--list", "ralph/*")}, "")

	term = approvalStart(p, append(args, "--single-pass", "--plan", "IMPLEMENTATION_PLAN.md")...)
	term.answer("Start?", "e")
	contains(t, term.answer("Start?", "yes"), "[ ] one")
	r := term.wait().ends(0, "single_pass")
	contains(t, r.Detail, "the 2 items left would take about $0.")
	equal(t, p.landed(r.Branch), "one")
}

func TestPlanImportAsksAtATerminal(t *testing.T) {
	t.Parallel()
	api := githubtest.New(githubtest.Script{
		Repo: "acme/shop", Issues: []githubtest.Issue{{Number: 7, Title: "Menu"}, {Number: 9, Title: "Basket"}},
	})
	defer api.Close()
	p := newProject(t, "mine")
	p.env = append(p.env, "GITHUB_API_URL="+api.URL)
	term := approvalStart(p, "plan", "import", "--repo", "acme/shop")
	contains(t, term.answer("Import which?", "8"), "#7", "Menu")
	term.answer("Import which?", "9")
	term.wait().says("added 1 item")
	contains(t, p.Read(".ralph/plan.md"), "mine", "Basket")
	lacks(t, p.Read(".ralph/plan.md"), "Menu")
}
