package tomlfile

import (
	"strings"
	"testing"
)

func TestAnErrorGivesItsLineInEveryKindOfTable(t *testing.T) {
	type leaf struct {
		Name string `toml:"name"`
	}
	type branch struct {
		Leaf   leaf   `toml:"leaf"`
		Leaves []leaf `toml:"leaves"`
	}
	for text, want := range map[string]string{
		"\n[a.leaf]\nName = 'x'": "f:3: a.leaf.Name is not a known key; the nearest is name",

		"[[a]]\n[[a]]\n[[a.leaves]]\n[[a.leaves]]\nnam = 'x'":    "f:5: a.leaves.nam is not",
		"[[a]]\n[a.leaf]\nname = 'x'\n[[a]]\n[a.leaf]\nname = 1": "f:6: a.leaf.name must be text",
		"[a]\nleaves = [\n{name = 'x'},\n# note\n{name = 2},\n]": "f:5: a.leaves.name must be text",
		"# note\n\na.leaf.\"na\\u001bme\" = 'x'":                 `f:3: a.leaf."na\x1bme" is not`,
		"[a.leaf]\nname = '''\none\ntwo'''\nother = 1":           "f:5: a.leaf.other is not",
		"[a.leaf]\nname = 'x'\nname = 'y'":                       "f:3:",
		"[a.leaf]\r\nname = 'x'\r\n[a.leaf]\r\n":                 "f:3:",
		"a = " + strings.Repeat("[", 100_000):                    "f:1:",
		"#" + strings.Repeat(" ", MaxSize):                       "larger than 256 KiB",
	} {
		var out struct {
			A []branch `toml:"a"`
		}
		v, err := Parse("f", []byte(text))
		if err == nil {
			err = v.Decode(&out)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}
