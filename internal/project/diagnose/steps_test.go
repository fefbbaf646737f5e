package diagnose

import (
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestTheStepsOfALine(t *testing.T) {
	for line, want := range map[string]string{
		"(cd backend && go mod download) && (cd frontend && npm ci)": "(cd backend && go mod download)¦" +
			"(cd frontend && npm ci)",
		"set -e # a && b\n\na 2>&1 |\n b &&\n c \\\n d; e\n": "set -e¦a 2>&1 |\n b¦c \\\n d¦e",
		`a '&&' "x;y" \; && b $(c && d) ${E}`:                `a '&&' "x;y" \;¦b $(c && d) ${E}`,
		"npm exec a && b do":                                 "npm exec a¦b do",
		"a && b || c; d":                                     "a && b || c¦d",

		"a; exit": "", "a\nexit\nb": "",
		"a & b && c": "", "if a; then b; fi": "", "a; exit $?": "", "cat <<E\na\nE": "", "a && 'b": "", "a &&": "",
		"f() (a); f": "", `a "$(b "; c")"`: "", "exec 2>log; a": "", "a ${b:-; c}": "", "{ a; b; }": "",
		"for a in b; do c; done": "", "while a\ndo b\ndone": "", "for a do b; done": "", "case a in (b) c;; esac": "",
	} {
		var got []string
		for _, s := range split(line) {
			got = append(got, line[s.start:s.end])
		}
		if strings.Join(got, "¦") != want {
			t.Errorf("%q: got %q", line, got)
		}
	}
}

func run(t *testing.T, line string) (output string, status int) {
	command := exec.CommandContext(t.Context(), "sh", "-c", line)
	out, _ := command.CombinedOutput()
	return string(out), command.ProcessState.ExitCode()
}

func TestHeadingsChangeNothingThatALineDoes(t *testing.T) {
	commands := []string{
		"true", "false", "echo a", "(exit 3)", "x=1", "echo $x", "set -e", "! true", "echo 'a && b'", `echo "c;d"`,
		"(false && echo e)", "echo $(echo f; false)", "echo g | cat", "echo h # i; j\ntrue", "cd /; pwd", "echo k#l",
		"x=$(false)", "echo m >&2", "echo \\\n n", "echo ${x:-o; p}", "false; echo $?", "(true\nfalse)",
		"(false; echo q)",
	}
	joints := []string{" && ", " && ", "&&", " || ", "; ", "\n", " &&\n"}
	headings := regexp.MustCompile(`ralph-box: step \d+ of \d+\n`)
	random, announced := rand.New(rand.NewPCG(1, 2)), 0
	for range 200 {
		line := commands[random.IntN(len(commands))]
		for range 1 + random.IntN(4) {
			line += joints[random.IntN(len(joints))] + commands[random.IntN(len(commands))]
		}
		if Announce(line) == line {
			continue
		}
		announced++
		want, wantStatus := run(t, line)
		got, status := run(t, Announce(line))
		if headings.ReplaceAllString(got, "") != want || status != wantStatus {
			t.Errorf("%q: got %q and %d, want %q and %d", line, got, status, want, wantStatus)
		}
	}
	if announced < 100 {
		t.Errorf("only %d lines had steps", announced)
	}
}

func TestTheStepThatFailedIsKnownWithItsOwnOutput(t *testing.T) {
	for line, want := range map[string]Step{
		"printf one && (echo two; false) && echo three": {"(echo two; false)", 2, 3, "two\n"},
		"false && echo two; echo three; false":          {"false", 4, 4, ""},
		"echo one || false":                             {"echo one || false", 0, 0, "one\n"},
	} {
		output, _ := run(t, Announce(line))
		whole, byBytes := NewWatch(line), NewWatch(line)
		_, _ = whole.Write([]byte(output))
		for _, b := range []byte(output) {
			_, _ = byBytes.Write([]byte{b})
		}
		if whole.Last() != want || byBytes.Last() != want {
			t.Errorf("%q: got %+v and %+v", line, whole.Last(), byBytes.Last())
		}
	}
}

func FuzzAnnounceOnlyAdds(f *testing.F) {
	f.Add("a && (b; c) || d\n'e' # f")
	added := regexp.MustCompile(`echo 'ralph-box: step \d+ of \d+' >&2 && `)
	f.Fuzz(func(t *testing.T, line string) {
		if got := added.ReplaceAllString(Announce(line), ""); got != line && !added.MatchString(line) {
			t.Errorf("%q became %q", line, got)
		}
	})
}
