package plan

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func notes(n int) string {
	text := "# Notes\n\n"
	for i := range n {
		text += fmt.Sprintf("## Note %d\n- cause é\n- end %d\n\n", i, i)
	}
	return text
}

func TestExcerptsAreBoundedAndWhole(t *testing.T) {
	data := []byte(notes(50))
	for limit := range 400 {
		progress, signs := ProgressExcerpt(data, limit), GuardrailsExcerpt(data, limit)
		long := ProgressExcerpt([]byte(strings.Repeat("é", 500)), limit)
		if max(len(progress), len(signs), len(long)) > limit || !utf8.ValidString(long) ||
			strings.Count(signs, "## Note") != strings.Count(signs, "- end") {
			t.Fatalf("limit %d: %q, %q", limit, progress, signs)
		}
		if limit > 200 && (!strings.HasSuffix(progress, "end 49") || !strings.Contains(signs, "Note 0\n") ||
			!strings.Contains(signs, "Note 49")) {
			t.Fatalf("limit %d: %q, %q", limit, progress, signs)
		}
	}
}

func TestGuardrailsAreAppendOnly(t *testing.T) {
	for after, ok := range map[string]bool{
		"a\nb\n": true, "a \r\nb\r\nc": true, "a\n": false, "a\nb, unless hard\n": false,
		"c\na\nb\n": false, "": false, "a\nb\nand then \x00": false,
	} {
		if err := OnlyAppended([]byte("a\nb\n"), []byte(after)); (err == nil) != ok {
			t.Errorf("%q: %v", after, err)
		}
	}
}

func TestSplitProgress(t *testing.T) {
	kept, old, err := SplitProgress([]byte(change(t, notes(4), "Note 0", "Codebase Patterns")), 10)
	if err != nil ||
		string(kept) != "# Notes\n\n## Codebase Patterns\n- cause é\n- end 0\n\n## Note 3\n- cause é\n- end 3\n\n" ||
		old != "## Note 1\n- cause é\n- end 1\n\n## Note 2\n- cause é\n- end 2\n\n" {
		t.Errorf("kept %q, old %q, %v", kept, old, err)
	}
}

func TestTheGuardrailsTitleIsNotRepeated(t *testing.T) {
	if got := GuardrailsExcerpt([]byte("# Guardrails\n\n## Sign: One\n"), 100); got != "## Sign: One" {
		t.Errorf("got %q", got)
	}
}
