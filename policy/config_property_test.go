package policy

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
)

var sampleValues = strings.Fields("true false 1 2 7 010 0.5 150 0 none 64m 9g 90s ralph/x a.example " +
	"https://a.example go keep frozen stop openai ad-hoc A=b ../x")

// Each value is tried on each setting: a flag and a file must agree on it, and
// it must change that setting alone.
func TestFlagsAndFilesAgree(t *testing.T) {
	defaults := inputs{}.loads(t).Values()
	for _, s := range Settings() {
		changed := false
		for _, value := range sampleValues {
			fromFile, fileErr := Load(inputs{user: fmt.Sprintf("%s = %q", s.Key, value)}.sources())
			fromFlag, flagErr := Load(inputs{flags: s.Name + "=" + value}.sources())
			compare := s.Name != "" && !slices.Contains([]string{"target_items", "namespace", "helper_image"}, s.Key)
			if compare && (fileErr == nil) != (flagErr == nil) {
				t.Fatalf("%s = %s: %v in a file, %v as a flag", s.Key, value, fileErr, flagErr)
			}
			if fileErr != nil {
				continue
			}
			flagValues := fromFlag.Values()
			for i, v := range fromFile.Values() {
				moved := v.Text != defaults[i].Text
				changed = changed || moved
				if (compare && v.Text != flagValues[i].Text) || (moved && v.Key != s.Key && s.Key != "pr") {
					t.Fatalf("%s = %s made %s %q", s.Key, value, v.Key, v.Text)
				}
			}
		}
		if !changed && s.Key != "notify.shape" && s.Key != "engine" { // a cluster needs a second key
			t.Errorf("no sample changed %s", s.Key)
		}
	}
}

// checkLoad holds Load to what must be true whatever the files say. The project's
// file is the only source of settings.
func checkLoad(t *testing.T, project, machine string) (loaded bool) {
	t.Helper()
	in := inputs{project: project, machine: machine}
	c, err := Load(in.sources())
	if err != nil {
		if hint.Fix(err) == "" {
			t.Fatalf("%+v: no fix for %v", in, err)
		}
		return false
	}
	defaults := inputs{}.loads(t)
	for _, s := range allSettings {
		now, was := s.field(&c), s.field(&defaults)
		if (s.project == projectNever && now.show() != was.show() && s.key != "runtime") ||
			(s.project == projectLowers && exceedsLimit(now.amount(), was.amount())) {
			t.Fatalf("%+v: the project made %s %s", in, s.key, now.show())
		}
		if text, ok := c.Machine.Ceilings[s.key]; ok {
			ceiling := s.field(&Config{})
			if ceiling.set(text) != nil || now.amount() == 0 || now.amount() > ceiling.amount() {
				t.Fatalf("%+v: %s is %s, above %s", in, s.key, now.show(), text)
			}
		}
	}
	saved := storedConfig(t, c)
	if !reflect.DeepEqual(*saved, withoutUnstored(c)) {
		t.Fatalf("%+v was stored as %+v", c, saved)
	}
	resumed := inputs{saved: saved, machine: machine}.loads(t)
	resumed.Origins = c.Origins
	if !reflect.DeepEqual(resumed, c) {
		t.Fatalf("%+v was resumed as %+v", c, resumed)
	}
	return true
}

func withoutUnstored(c Config) Config {
	c.Notify = Notify{}
	c.Credentials = Credentials{}
	return c
}

func TestRandomProjectsStayWithinBounds(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 11))
	file := func(keys []string, lines int) (text string) {
		// Most lines are drawn until they are valid alone, so that most files load.
		for range lines {
			for try := 0; ; try++ {
				key := keys[r.IntN(len(keys))]
				value := sampleValues[r.IntN(len(sampleValues))]
				if s := settingByKey[key]; try > 8 || (s != nil && s.field(&Config{}).set(value) == nil) {
					text += fmt.Sprintf("%s = %q\n", key, value)
					break
				}
			}
		}
		return text
	}
	tries := 3000
	if testing.Short() {
		tries = 600
	}
	loaded := 0
	for range tries {
		if checkLoad(t, file(sortedKeysOf(settingByKey), r.IntN(4)), file(machineKeys(), r.IntN(3))) {
			loaded++
		}
	}
	if loaded < tries/6 {
		t.Errorf("only %d of the random files loaded", loaded)
	}
}

func FuzzLoadConfig(f *testing.F) {
	f.Add("check = 'x'\nmax_cost = 3\nprotect = ['a/**']\nunprotect = ['{b,c}']",
		"max_cost = 5\nmemory = '1g'\n[exceptions]\npush = false")
	f.Add("preset = 'p'\n[[presets.p.steps]]\nkind = 'fix'\nwrite = ['a']\n[[services]]\nname = 'db'\nimage = 'i'\n"+
		"env = {A = 'b'}", "images = ['i*']")
	f.Add(secretsFile+"[prices.m]\ninput = 1\noutput = 2\n[agents.a]\nargs = ['x']\nneeds_bash = true",
		"upstreams = ['https://a.example']")
	f.Fuzz(func(t *testing.T, settings, machine string) {
		checkLoad(t, settings, machine)
		if c, err := Load(inputs{user: settings, machine: machine}.sources()); err == nil {
			storedConfig(t, c)
		}
	})
}
