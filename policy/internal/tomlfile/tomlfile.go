// Package tomlfile reads a TOML file strictly. Keys are case-exact, an unknown
// key is an error that names the nearest known one, and every error gives the
// file and line. No error quotes a line, since a line may hold a secret.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// MaxSize is the largest file that Parse reads, in bytes.
const MaxSize = 256 << 10

// Parse returns the file's top-level table.
func Parse(name string, data []byte) (Value, error) {
	if len(data) > MaxSize {
		return Value{}, hint.Errorf("move long text, such as a prompt, to a file of its own",
			"%s is larger than %d KiB", name, MaxSize>>10)
	}
	saved, encoding, err := textfile.Decode(data)
	if err != nil {
		return Value{}, hint.Errorf("save it as UTF-8", "%s: %w", name, err)
	}
	// If the file is really in another code page, reading it as this one would change a path or a glob.
	if encoding == textfile.Windows1252 {
		return Value{}, hint.Errorf("save it as UTF-8",
			"%s:%d: the line has letters that are not UTF-8", name, textfile.InvalidLine(data))
	}
	text := []byte(toLF.Replace(saved))
	table := map[string]any{}
	if err := toml.Unmarshal(text, &table); err != nil {
		return Value{}, syntaxError(name, text, err)
	}
	return Value{file: name, text: text, at: locate(text), raw: table}, nil
}

var toLF = strings.NewReplacer("\r\n", "\n", "\r", "\n")

var colonKey = regexp.MustCompile(`^\s*[\w-]+\s*:`)

func syntaxError(name string, text []byte, err error) error {
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	decodeErr, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return hint.Errorf("give each key and table once", "%s: %s", name, cause)
	}
	row, _ := decodeErr.Position()
	lines := strings.Split(string(text), "\n")
	line := lines[min(max(row, 1), len(lines))-1]
	fix := `write each setting once, as key = value, with text in quotes: check = "make test"`
	switch {
	case strings.ContainsAny(line, "“”‘’„«»"):
		cause = "curly quotes are not quotes in TOML"
		fix = `retype them as straight quotes (")`
	case strings.ContainsAny(line, "\u00a0\u202f\u3000\u200b\ufeff"):
		cause = "the line holds a non-breaking or invisible space"
		fix = "retype the line with ordinary spaces"
	case strings.HasPrefix(line, "<<<<<<<"):
		cause = "the file holds a merge conflict"
		fix = "resolve the conflict"
	case strings.HasPrefix(line, "```"):
		cause = "the line is a Markdown code fence"
		fix = "remove the lines of backticks"
	case colonKey.MatchString(line):
		cause = "a key is followed by a colon, and TOML wants ="
	case strings.Contains(line, `\`):
		fix = "put text that holds a backslash in 'single quotes'"
	}
	return hint.Errorf(fix, "%s:%d: %s", name, row, cause)
}

// A place is where a key or an array's element is first written.
type place struct {
	offset   int
	children map[string]*place
	tables   int // how many [[tables]] of this name have been seen
}

func (p *place) child(key string, offset int) *place {
	if p.children == nil {
		p.children = map[string]*place{}
	}
	if p.children[key] == nil {
		p.children[key] = &place{offset: offset}
	}
	return p.children[key]
}

// walk follows a dotted key, through the latest table of any array on the way.
func (p *place) walk(key unstable.Iterator) (end *place, offset int) {
	for key.Next() {
		if p.tables > 0 {
			p = p.children[strconv.Itoa(p.tables-1)]
		}
		offset = int(key.Node().Raw.Offset)
		p = p.child(string(key.Node().Data), offset)
	}
	return p, offset
}

func (p *place) add(n *unstable.Node) {
	switch n.Kind {
	case unstable.KeyValue:
		end, _ := p.walk(n.Key())
		end.add(n.Value())
	case unstable.InlineTable:
		for it := n.Children(); it.Next(); {
			p.add(it.Node())
		}
	case unstable.Array:
		for i, it := 0, n.Children(); it.Next(); i++ {
			p.child(strconv.Itoa(i), max(p.offset, int(it.Node().Raw.Offset))).add(it.Node())
		}
	}
}

// locate finds every key in text, which is valid TOML.
func locate(text []byte) *place {
	root := &place{}
	table := root
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		switch n := parser.Expression(); n.Kind {
		case unstable.Table:
			table, _ = root.walk(n.Key())
		case unstable.ArrayTable:
			array, offset := root.walk(n.Key())
			table = array.child(strconv.Itoa(array.tables), offset)
			array.tables++
		default:
			table.add(n)
		}
	}
	return root
}

// Where is the file and line of v, as "name:3".
func (v Value) Where() string {
	return fmt.Sprintf("%s:%d", v.file, 1+bytes.Count(v.text[:v.at.offset], []byte("\n")))
}
