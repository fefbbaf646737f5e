package diagnose

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ralph-box/ralph-box/policy"
)

func samples(tb testing.TB) []txtar.File {
	archive, err := txtar.ParseFile("testdata/outputs.txtar")
	if err != nil {
		tb.Fatal(err)
	}
	return archive.Files
}

// checkLines fails unless the lines that a fix gives are a valid project's file.
func checkLines(t *testing.T, c Cause) {
	t.Helper()
	_, lines, _ := strings.Cut(c.Fix, projectFile+":\n")
	if _, err := policy.Load(policy.Sources{Project: policy.File{Name: "box.toml", Data: []byte(lines)}}); err != nil {
		t.Errorf("%q: %v", lines, err)
	}
}

func TestRealOutputLeadsToItsFix(t *testing.T) {
	for _, sample := range samples(t) {
		want, output, _ := strings.Cut(string(sample.Data), "\n")
		got := Box{InCheck: true}.Explain(output, nil)
		if !strings.Contains(got.Text+got.Fix, want) {
			t.Errorf("%s: got %+v, want %s", sample.Name, got, want)
		}
		checkLines(t, got)
		dressed := "\x1b[31m" + strings.ReplaceAll(output, "\n", "\x1b[0m\r\n")
		if again := (Box{InCheck: true}).Explain(dressed, nil); again != got {
			t.Errorf("%s, with colour and CRLF: got %+v", sample.Name, again)
		}
	}
	for program := range toolchainOf {
		checkLines(t, Box{}.program([]string{program}))
	}
}

func TestTheFixSuitsTheImageAndKeepsWhatIsConfigured(t *testing.T) {
	const noNode, noJq = "sh: 1: npm: not found", "./ci.sh: line 3: jq: command not found"
	has := map[string]string{"go": "1.26", "node": "none"}
	for _, c := range []struct {
		box          Box
		output, want string
	}{
		{Box{Toolchains: has}, noNode, `^put .*\ntoolchains = { go = "1.26", node = "24" }$`},
		{Box{Image: Named}, noNode, "^name an image .* drop `image`.*\ntoolchains"},
		{Box{Image: Devcontainer}, noNode, "\ndevcontainer = false\ntoolchains"},
		{Box{Image: Devcontainer, Packages: []string{"zip"}}, noJq, `^put .*\npackages = \["zip", "jq"\]$`},
		{Box{Image: Named}, noJq, "^name an image .*\npackages"},
		{Box{Packages: []string{"jq"}}, noJq, "^add the Debian package"},
		{Box{Toolchains: has}, "go.mod requires go >= 1.26.9 (running go 1.26.1)", "^give a more exact"},
		{Box{HasSetup: true}, "Error: Cannot find module '@a/b/c'", "^have `setup` install"},
		{Box{}, noJq + "\n" + noNode, "toolchains"},
		{Box{}, "Error: Cannot find module './mine'\n  user: not found\n  a_test.go:9: b: not found", "^$"},
	} {
		if got := c.box.Explain(c.output, nil); !regexp.MustCompile(c.want).MatchString(got.Fix) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestARefusalIsBlamedUnlessTheOutputShowsAnotherCause(t *testing.T) {
	refused := []Refusal{
		{"cdn.test", "--setup-host cdn.test"}, {"cdn.test", "--setup-host cdn.test"}, {"", "--setup-host a;b"},
		{"pypi.org", `registries = ["pypi"]`}, {"b.test", "--setup-host b.test:8443"},
	}
	want := Cause{
		"the gateway refused b.test:8443, cdn.test, the pypi registry",
		"if you trust it, run again with --setup-host cdn.test --setup-host b.test:8443; " +
			"and put this in .ralph/box.toml:\nregistries = [\"npm\", \"pypi\"]",
	}
	const missing = "sh: 1: cmake: not found"
	for output, blamed := range map[string]bool{
		"failed": true, "no binary from cdn.test; building\n" + missing: true, "status 403\n" + missing: true,
		missing: false,
	} {
		if got := (Box{Registries: []string{"npm"}}).Explain(output, refused); (got == want) != blamed {
			t.Errorf("%q: got %+v", output, got)
		}
	}
}

func TestAVersionThatMeetsTheConstraintIsPicked(t *testing.T) {
	for seriesLength, cases := range map[int]map[string]string{
		1: {
			">=22.12": "22", "^18.19 || ^20.11": "20", ">=14 <21": "20", "20.x": "20", "20.11.1": "20.11.1",
			"~20.11.0": "20.11", "<=18": "18", ">= 16.0.0 < 19.0.0": "18", "16 - 18": "18", "*": "", ">20": "",
		},
		2: {
			"<3.12,>=3.6": "3.11", ">=3.13,<4": "3.13", "<4.0,>=3.13": "3.13", "!=3.9.7,>=3.9": "3.9",
			"~> 3.1.4": "3.1",
		},
	} {
		for constraint, want := range cases {
			if got := pick(constraint, seriesLength); got != want {
				t.Errorf("%s: got %q, want %q", constraint, got, want)
			}
		}
	}
}

func FuzzNothingOddIsCopiedFromTheOutput(f *testing.F) {
	for _, sample := range samples(f) {
		f.Add(string(sample.Data))
	}
	for _, odd := range []string{"$(a)", "a;b", "a\"]\nimage=\"b", "\x1b[2Ka", "a&b", "\u202e"} {
		f.Add("sh: 1: " + odd + ": not found")
		f.Add("sh: 1: ./" + odd + ": Permission denied")
		f.Add("Required uv version `1" + odd + "`")
	}
	odd := regexp.MustCompile("[^\n -~]|[$&\\\\]|\\S;\\S|\nimage")
	f.Fuzz(func(t *testing.T, output string) {
		c := Box{}.Explain(output, nil)
		if odd.MatchString(c.Text + c.Fix) {
			t.Errorf("got %+v", c)
		}
		checkLines(t, c)
	})
}
