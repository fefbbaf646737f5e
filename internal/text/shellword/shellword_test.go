package shellword

import (
	"os/exec"
	"testing"
)

func TestTheShellReadsBackOneWord(t *testing.T) {
	for _, s := range []string{"", "ralph/a-b_1.2", "a b", "it's", "a$HOME;b", "*", "~", "a\nb", `\`, "é"} {
		for _, word := range []string{Quote(s), Word(s)} {
			out, err := exec.Command("sh", "-c", "printf '[%s]' "+word+" end").Output()
			if err != nil || string(out) != "["+s+"][end]" {
				t.Errorf("%s was read as %q: %v", word, out, err)
			}
		}
	}
}

func TestOnlyWordLeavesAPlainWordBare(t *testing.T) {
	if Word("ralph/a-b_1.2") != "ralph/a-b_1.2" || Quote("a") != "'a'" {
		t.Error(Word("ralph/a-b_1.2"), Quote("a"))
	}
}
