package policy

import (
	"os"
	"regexp"
	"testing"
)

func TestEveryKeyConstantNamesASetting(t *testing.T) {
	source, err := os.ReadFile("config_keys.go")
	constants := regexp.MustCompile(`(\w+) +Key = "(.*)"`).FindAllStringSubmatch(string(source), -1)
	if err != nil || len(constants) == 0 {
		t.Fatalf("found no constants: %v", err)
	}
	for _, constant := range constants {
		if name, key := constant[1], constant[2]; settingByKey[key] == nil {
			t.Errorf("%s is %q, which is not in the table", name, key)
		}
	}
}
