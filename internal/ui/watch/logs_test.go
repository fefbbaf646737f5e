package watch

import (
	"bytes"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/recordtest"
)

func TestFollowingALogLosesNothingWhenItRollsOver(t *testing.T) {
	run := recordtest.Bare(t)
	log, err := run.OpenLog(record.RunLog)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	var got, want bytes.Buffer
	c := copier{run: run.Run, out: plain.Writer(&got), read: map[string]int64{}, files: map[string]fs.FileInfo{}}
	for n := range 1000 {
		line := fmt.Sprintf("%d %s\n", n, strings.Repeat(". ", 2500))
		want.WriteString(line)
		fmt.Fprint(log, line)
		if n%111 == 0 {
			if err := c.copy(record.RunLog); err != nil {
				t.Fatal(err)
			}
		}
	}
	c.out.Close()
	if got.String() != want.String() || c.read[record.RunLog] > 4<<20 {
		t.Errorf("followed %d bytes of %d, %d of them in the last file", got.Len(), want.Len(), c.read[record.RunLog])
	}
}
