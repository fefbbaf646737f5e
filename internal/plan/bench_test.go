package plan

import (
	"fmt"
	"strings"
	"testing"
)

func generated(name string, n int) []byte {
	var b strings.Builder
	for i := range n {
		switch name {
		case "p.md":
			fmt.Fprintf(&b, "- [ ] T%d: build part %d\n  verify: `go test ./p%d`\n", i, i, i)
		case "p.yaml":
			fmt.Fprintf(&b, "- id: T%d\n  title: build part %d\n  passes: false\n", i, i)
		default:
			fmt.Fprintf(&b, `{"id": "T%d", "title": "build part %d", "passes": false},`+"\n", i, i)
		}
	}
	if name == "p.json" {
		return []byte("[" + strings.TrimSuffix(b.String(), ",\n") + "]")
	}
	return []byte(b.String())
}

func BenchmarkParse(b *testing.B) {
	for _, name := range []string{"p.md", "p.json", "p.yaml"} {
		for _, n := range []int{1000, 10_000, 100_000} {
			b.Run(fmt.Sprint(name[2:], "/", n), func(b *testing.B) {
				data := generated(name, n)
				for b.Loop() {
					if p, err := Parse(name, data); err != nil || p.Open != n {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkRefuseOversize(b *testing.B) {
	data := make([]byte, MaxSize+1)
	for b.Loop() {
		if _, err := Parse("p.md", data); err == nil {
			b.Fatal("accepted")
		}
	}
}

// BenchmarkHostile reviews shapes that make parsers quadratic.
// Each should cost ten times as much at ten times the size.
func BenchmarkHostile(b *testing.B) {
	for _, c := range []struct{ name, head, piece string }{
		{"duplicates.md", "", "- [x] a\n"},
		{"brackets.md", "- [ ] ", "[a](**`<"},
		{"long title.md", "- [ ] a", " b"},
		{"references.md", "- [ ] a\n", "[a]: b\n"},
		{"loose boxes.md", "", "[x] a\n"},
		{"table.md", "a|b\n-|-\n", "[x]|a\n"},
		{"blank lines.md", strings.Repeat("- ", 30) + "[ ] a", "\n"},
		{"notes.md", "- [ ] a\n", "  Set aside by ralph-box: x\n"},
		{"spans.md", "- [ ] a\n  verify: `a`", " && `a`"},
		{"headings.md", "## Task 1\n", "### [x] a\n"},
		{"setext.md", "", "a\n-\n"},
		{"spaces.md", "- [ ] a\n", " \t"},
		{"no boxes.md", "", "### Task 1: a\n"},
		{"fences.md", "## Task 1\n", "```md\n```sh\n```\n```\n"},
		{"labels.md", "- [ ] a\n", "  Verify:\n"},
		{"margin.md", "- [ ] a\n", "\nVerify: `a`\n"},
		{"parts.md", "- [ ] 1. a\n", "- [x] 1.1 b\n"},
		{"mentions.md", "- [ ] T1 a\n- [ ] T2 b\n  deps:", " T1-T1"},
		{"lines.jsonl", "", `{"id":1,"done":true}` + "\n"},
		{"flow.yaml", "[", "{id: 1, done: true},"},
		{"one line.json", "[", `{"id":1,"done":true},`},
	} {
		for _, size := range []int{30_000, 300_000} {
			b.Run(fmt.Sprint(c.name, "/", size), func(b *testing.B) {
				text := c.head + strings.Repeat(c.piece, size/len(c.piece))
				if c.head == "[" {
					text += "]"
				}
				before := parse(b, c.name, strings.NewReplacer("[x]", "[ ]", "true", "false").Replace(text))
				for b.Loop() {
					if _, err := Review(before, []byte(text), Rules{}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
