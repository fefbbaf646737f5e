//go:build extra

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestFishCompletes(t *testing.T) {
	for line, want := range completionCases {
		script := printedBy(t, "completion", "fish") + "complete -C $argv[1]"
		cmd := exec.Command("fish", "--no-config", "-c", script, line)
		cmd.Env = []string{"HOME=" + t.TempDir()}
		out, err := cmd.CombinedOutput()
		if got, _, _ := strings.Cut(string(out), "\t"); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %s", line, out, err, want)
		}
	}
}

// zsh completes only at a terminal, so this types into one, and has the command echo its arguments.
func TestZshCompletes(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"_ralph-box": printedBy(t, "completion", "zsh"),
		".zshrc": `fpath=(~ $fpath); autoload compinit; compinit -u -D; ` +
			`ralph-box() { print -r -- "$@" >>~/typed }; PS1='ready> '`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const script = `zmodload zsh/zpty; zpty z zsh -d -i; zpty -r z out '*ready> *'
		for line; do zpty -w z "$line"$'\t'; done; zpty -w z exit; zpty -r z >/dev/null; cat ~/typed`
	args := []string{"-f", "-c", script, "zsh"}
	want := ""
	for line, last := range completionCases {
		args = append(args, line)
		want += line[len("ralph-box "):strings.LastIndexByte(line, ' ')+1] + last + "\n"
	}
	cmd := exec.Command("zsh", args...)
	cmd.Env = []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "TERM=xterm"}
	if got, err := cmd.CombinedOutput(); err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
