package plan

import (
	"fmt"
	"strings"
	"testing"
)

func parse(t testing.TB, name, text string) *Plan {
	t.Helper()
	p, err := Parse(name, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// summary is each item as "title=state ticked/boxes".
func summary(p *Plan) string {
	var out []string
	for _, it := range p.Items {
		out = append(out, fmt.Sprintf("%s=%s %d/%d", it.Title, it.State, it.Ticked, it.Boxes))
	}
	return strings.Join(out, "; ")
}

// change replaces pairs of strings, each of which must be there.
func change(t testing.TB, text string, pairs ...string) string {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("no %q in the plan", pairs[i])
		}
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

const sampleMarkdown = `---
branchName: ralph/shop
test_command: "go test ./..."
---
# Shop

- [x] T1: Set up
- [ ] T2: Café menu
  Prices are in euros.
  verify: ` + "`go test ./menu`" + `
  - [ ] list drinks
  - [ ] list cakes
- [ ] T3: Basket
  github_issue: 7
  depends on: T2
- [ ] Receipts

## Manual validation

- [ ] Order a coffee
`

const sampleJSON = `{
  "branchName": "ralph/shop",
  "userStories": [
    {"id": "T1", "title": "Set up", "passes": true},
    {"id": "T2", "title": "Café menu", "acceptanceCriteria": ["drinks", "cakes"], ` +
	`"verify": "go test ./menu", "passes": false, "notes": ""},
    {"id": "T3", "title": "Basket", "github_issue": 7, "dependsOn": ["T2"], "status": "todo"},
    {"description": "Receipts"}
  ]
}
`

const sampleYAML = `branchName: ralph/shop
tasks:
  - id: T1
    title: Set up
    completed: true
  # the menu
  - {id: T2, title: Café menu, verify: go test ./menu, completed: false}
  - id: T3
    title: |
      Basket
    dependencies: [T2]
    status: 'todo' # for now
  - title: Receipts

notes: none
`

var samples = map[string]string{"p.md": sampleMarkdown, "p.json": sampleJSON, "p.yaml": sampleYAML}
