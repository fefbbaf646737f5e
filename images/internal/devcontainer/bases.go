package devcontainer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	directive  = regexp.MustCompile(`(?im)^\s*(?:#|//)\s*(syntax|escape)\s*=\s*(\S+)`)
	usesImage  = regexp.MustCompile(`(?i)^(FROM|COPY|ADD|RUN|ONBUILD)$`)
	argument   = regexp.MustCompile(`\$(?:(\w+)|\{(\w+)(?::-([\w.:/@-]*))?\})`)
	plainValue = regexp.MustCompile(`^(?:"([\w.:/@${}-]*)"|([\w.:/@${}-]*))$`)
	plainImage = regexp.MustCompile(`^\w[\w.:/@-]*$`)
	plainFlag  = regexp.MustCompile(`^--[\w=,.:/@${}~*+-]*$`)
	stageIndex = regexp.MustCompile(`^\d+$`)
	// The builder skips any kind of space before a comment, and in a blank line.
	anyComment = regexp.MustCompile(`(?m)^[\t\v\f\r\x{85}\p{Z}]*(#.*)?\n`)
)

// unknown stands for a value that only the builder could work out. No image's name holds it.
const unknown = "?"

// Images lists every image that a build could fetch: by FROM, by the from of a COPY or a mount, or
// as its syntax. It fails where the builder might read the Dockerfile otherwise.
func (b *Build) Images() ([]string, error) {
	unclear := func(what string) error {
		return fmt.Errorf("there is no telling which images %s uses: see %.100q", b.Dockerfile, strings.TrimSpace(what))
	}
	scan := imageScan{given: b.Args, args: map[string]string{}}
	for _, m := range directive.FindAllStringSubmatch(b.Source, -1) {
		if strings.EqualFold(m[1], "escape") && m[2] != `\` {
			return nil, unclear(m[0])
		}
		// The classic builder takes the line for a comment.
		if strings.EqualFold(m[1], "syntax") && b.BuildKitOnly() != "" && !scan.use(m[2]) {
			return nil, unclear(m[0])
		}
	}
	text := anyComment.ReplaceAllString(b.Source+"\n", "")
	for line := range strings.Lines(continuation.ReplaceAllString(text, "")) {
		if !scan.read(strings.Fields(line)) {
			return nil, unclear(line)
		}
		scan.afterHeredoc = scan.afterHeredoc || strings.Contains(line, "<<")
	}
	// In a heredoc a backslash continues nothing, so each line may also stand alone.
	if _, rest, found := strings.Cut(b.Source, "<<"); found {
		for line := range strings.Lines(rest) {
			if words := strings.Fields(line); len(words) > 0 && usesImage.MatchString(words[0]) && !scan.read(words) {
				return nil, unclear(line)
			}
		}
	}
	slices.Sort(scan.images)
	return slices.Compact(scan.images), nil
}

// imageScan follows a Dockerfile's instructions.
type imageScan struct {
	given, args    map[string]string // args are those declared before the first stage
	stages, images []string
	inStage        bool
	afterHeredoc   bool // a line may now be mere text, which names no stage
}

// read takes one instruction, and reports whether it was understood.
func (s *imageScan) read(words []string) bool {
	if len(words) > 0 && strings.EqualFold(words[0], "ONBUILD") {
		words = words[1:]
	}
	if len(words) == 0 {
		return true
	}
	verb := strings.ToUpper(words[0])
	words = words[1:]
	for usesImage.MatchString(verb) && len(words) > 0 && strings.HasPrefix(words[0], "--") {
		if !s.flag(words[0]) {
			return false
		}
		words = words[1:]
	}
	switch {
	case verb == "ARG" && !s.inStage:
		return s.declare(words)
	case verb == "FROM":
		s.inStage = true
		if len(words) == 0 || !s.use(s.expand(words[0])) {
			return false
		}
		if len(words) == 3 && !s.afterHeredoc {
			s.stages = append(s.stages, strings.ToLower(words[2]))
		}
	}
	return true
}

func (s *imageScan) flag(word string) bool {
	if !plainFlag.MatchString(word) {
		return false
	}
	word = strings.TrimPrefix(strings.TrimPrefix(word, "--"), "mount=")
	for field := range strings.SplitSeq(word, ",") {
		if name, ref, _ := strings.Cut(field, "="); strings.EqualFold(name, "from") {
			if !stageIndex.MatchString(ref) && !s.use(ref) {
				return false
			}
		} else if strings.Contains(name, "$") {
			return false
		}
	}
	return true
}

func (s *imageScan) declare(words []string) bool {
	for _, word := range words {
		name, text, _ := strings.Cut(word, "=")
		if !argName.MatchString(name) {
			return false
		}
		value := unknown
		if m := plainValue.FindStringSubmatch(text); m != nil && name != word {
			value = s.expand(m[1] + m[2])
		} else if strings.ContainsAny(text, `"'\`) && len(words) > 1 {
			return false // the words that follow may be inside its quotes
		}
		if given, ok := s.given[name]; ok {
			value = given
		}
		s.args[name] = value
	}
	return true
}

func (s *imageScan) expand(word string) string {
	return argument.ReplaceAllStringFunc(word, func(whole string) string {
		m := argument.FindStringSubmatch(whole)
		if value, declared := s.args[m[1]+m[2]]; declared {
			return cmp.Or(value, m[3])
		}
		return unknown
	})
}

func (s *imageScan) use(ref string) bool {
	if !slices.Contains(s.stages, ref) {
		s.images = append(s.images, ref)
	}
	return plainImage.MatchString(ref)
}
