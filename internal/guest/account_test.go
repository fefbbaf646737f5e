//go:build linux

package guest

import "testing"

func TestAnAccountIsAddedAndNoneIsChanged(t *testing.T) {
	for file, want := range map[accountFile]string{
		"":                               "agent:x:1000:\n",
		"root:x:0:1000:":                 "root:x:0:1000:\nagent:x:1000:\n",
		"agent:x:7:\n#old:x:1000:\n":     "agent:x:7:\n#old:x:1000:\nagent-box:x:1000:\n",
		"root:x:0:\r\nnode:x:1000:a\r\n": "root:x:0:\r\nnode:x:1000:a\r\n",
	} {
		if got := string(file.with(1000, "")); got != want {
			t.Errorf("%q: got %q", file, got)
		}
	}
}
