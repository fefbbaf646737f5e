package sandbox

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

func (c *collector) offer(path string, size int) {
	header, _ := json.Marshal(link.FileHeader{Path: path})
	c.take(link.KindFile, header)
	for chunk := make([]byte, 1<<20); size > 0; size -= len(chunk) {
		c.take(link.KindData, chunk[:min(size, len(chunk))])
	}
}

func TestOnlyFilesThatWereAskedForAreCollected(t *testing.T) {
	for path, want := range map[string]bool{
		"notes": true, "shots/a/b.png": true,
		"other": false, "notes2": false,
		"shots/../escape": false, "shots//a": false, "shots/": false, "/shots/a": false,
	} {
		c := collector{asked: []string{"notes", "shots"}}
		c.take(link.KindData, []byte("before any header"))
		c.offer(path, 1)
		if (len(c.files) == 1) != want || c.dropped == want {
			t.Errorf("%q: %+v", path, c)
		}
	}
}

func TestCollectedFilesAreBounded(t *testing.T) {
	many := make([]int, maxCollectedFiles+1)
	for _, x := range []struct {
		name        string
		sizes       []int
		files, size int
	}{
		{"at the limits", []int{maxCollectedFile, maxCollected - maxCollectedFile}, 2, maxCollected},
		{"one too large", []int{1, maxCollectedFile + 1, 2}, 2, 3},
		{"too much in all", []int{maxCollectedFile, maxCollected - maxCollectedFile + 1, 2}, 2, maxCollectedFile + 2},
		{"too many", many, maxCollectedFiles, 0},
	} {
		c := collector{asked: []string{"dir"}}
		for i, size := range x.sizes {
			c.offer(fmt.Sprint("dir/", i), size)
		}
		size := 0
		for _, f := range c.files {
			size += len(f.Data)
		}
		if len(c.files) != x.files || size != x.size || c.dropped != (x.files < len(x.sizes)) {
			t.Errorf("%s: %d files, %d bytes, dropped %v", x.name, len(c.files), size, c.dropped)
		}
	}
}
