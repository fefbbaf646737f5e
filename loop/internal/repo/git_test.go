package repo

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"
)

func TestAResumeRemovesOnlyItsOwnHalfWrittenFiles(t *testing.T) {
	dir := t.TempDir()
	files := []struct {
		name, text string
		stays      bool
	}{
		{".tmp-" + rand.Text(), "- [x] o", false},
		{".tmp-" + rand.Text(), "another's", true},
		{".tmp-notes", "", true},
		{"plan.md", "", true},
	}
	for _, f := range files {
		if err := os.WriteFile(filepath.Join(dir, f.name), []byte(f.text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	removeDrafts(dir, map[string][]byte{"plan.md": []byte("- [x] one\n")})
	for _, f := range files {
		if _, err := os.Stat(filepath.Join(dir, f.name)); (err == nil) != f.stays {
			t.Errorf("%+v: %v", f, err)
		}
	}
}
