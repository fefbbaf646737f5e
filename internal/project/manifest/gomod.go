package manifest

import (
	"slices"
	"strconv"
	"strings"
)

var spaceOut = strings.NewReplacer("(", " ( ", ")", " ) ")

// parseGoMod reads require and replace directives, alone or in blocks.
func parseGoMod(data []byte) ([]Dependency, error) {
	var all []Dependency
	var block string
	for line := range strings.Lines(string(data)) {
		line, _, _ = strings.Cut(line, "//")
		words := strings.Fields(spaceOut.Replace(line))
		for i, word := range words {
			if plain, err := strconv.Unquote(word); err == nil {
				words[i] = plain
			}
		}
		verb := block
		switch {
		case len(words) == 0:
			continue
		case words[0] == ")":
			block = ""
			continue
		case block == "" && len(words) == 2 && words[1] == "(":
			block = words[0]
			continue
		case block == "":
			verb, words = words[0], words[1:]
		}
		if arrow := slices.Index(words, "=>"); verb == "replace" && arrow > 0 && arrow+1 < len(words) {
			all = append(all, Dependency{"go", words[0], strings.Join(words[arrow+2:], " "), words[arrow+1]})
		} else if verb == "require" && len(words) == 2 && words[0] != "(" {
			all = append(all, Dependency{"go", words[0], words[1], ""})
		}
	}
	return all, nil
}
