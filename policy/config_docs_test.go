package policy

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/egress/prices"
)

var updateReference = flag.Bool("update-reference", false, "rewrite the tables of keys in "+referencePath)

const referencePath = "../docs/reference/configuration.md"

func referenceTables() string {
	rights := map[projectRight]string{
		projectNever: "no", projectMay: "yes", projectLowers: "lower only", projectEnables: "on only",
		projectYields: "yes; yours stays if stricter",
		projectTests:  "no looser than you set", projectPath: "inside the repository; no dotfile",
		projectBranch: "under `ralph/`", projectAPI: "no cloud; a cloud of yours stays",
	}
	var b strings.Builder
	for _, group := range settingGroups {
		fmt.Fprintf(&b, "\n### %s\n\n| Key | Value | Default | Project | Meaning |\n|---|---|---|---|---|\n",
			group.name)
		for _, s := range group.settings {
			value := cmp.Or(s.placeholder, "switch")
			meaning := strings.ToUpper(s.usage[:1]) + s.usage[1:] + "."
			if s.field(&Config{}).isList {
				value = "list of " + value
			}
			if s.risk != "" {
				meaning += " Risk: " + s.risk + "."
			}
			for _, alias := range s.aliases {
				meaning += " Also `--" + alias + "`."
			}
			for _, name := range s.variables {
				meaning += " Variable `" + name + "`."
			}
			if s.noFlag {
				meaning += " No flag."
			}
			fmt.Fprintf(&b, "| `%s` | %s | %s | %s | %s |\n", s.key,
				strings.ReplaceAll(value, "|", ", "), s.initial, rights[s.project], meaning)
		}
	}
	return b.String()
}

func readReference(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestReferenceMatchesTheTable(t *testing.T) {
	const begin, end = "<!-- Generated: go test ./policy -run Reference " +
		"-update-reference -->\n", "\n<!-- End of generated tables -->"
	page := readReference(t)
	before, rest, _ := strings.Cut(page, begin)
	_, after, _ := strings.Cut(rest, end)
	want := before + begin + referenceTables() + end + after
	if *updateReference {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if page != want {
		t.Error(referencePath + " is out of date: run go test ./policy -run Reference -update-reference")
	}
}

func TestReferenceNamesEveryOtherKey(t *testing.T) {
	page := readReference(t)
	_, page, _ = strings.Cut(page, "## Tables")
	tables, machine, _ := strings.Cut(page, "## The machine's policy")
	keys := sortedKeysOf(configSections)
	for _, table := range []any{
		prices.Rates{}, AgentSpec{}, Preset{}, Step{}, Service{}, ProviderKey{}, RegistryToken{},
	} {
		for field := range reflect.TypeOf(table).Fields() {
			keys = append(keys, field.Tag.Get("toml"))
		}
	}
	for text, keys := range map[string][]string{tables: keys, machine: append(machineKeys(), exceptionNames()...)} {
		for _, key := range keys {
			if !regexp.MustCompile("(?m)(^|[`\\[.])" + key + "[`\\]. ]").MatchString(text) {
				t.Errorf("docs/reference/configuration.md lacks %s", key)
			}
		}
	}
}

func TestReferenceExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```toml\n# (\\S+)\n(.*?)```").FindAllStringSubmatch(readReference(t), -1)
	if len(examples) != strings.Count(readReference(t), "```toml") {
		t.Error("an example does not begin with its file's name")
	}
	for _, m := range examples {
		in, ok := map[string]inputs{".ralph/box.toml": {project: m[2]},
			"config.toml": {user: m[2]}, "policy.toml": {machine: m[2]}}[m[1]]
		if !ok {
			t.Errorf("an example is for %s", m[1])
		}
		in.loads(t)
	}
}
