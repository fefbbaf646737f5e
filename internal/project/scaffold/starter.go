package scaffold

import (
	"fmt"
	"strconv"
	"strings"
)

// config returns box.toml. Its values are our own ASCII text, for which Go's
// quoting and TOML's agree.
func config(p Project) string {
	var b strings.Builder
	key := func(comment, name, value, example string) {
		if value == `""` || value == "[]" {
			name = "# " + name
			value = example
		}
		fmt.Fprintf(&b, "\n# %s\n%s = %s\n", comment, name, value)
	}
	b.WriteString("version = 1\n")
	key("Must pass before any commit lands. It runs with no network.", "check", strconv.Quote(p.Check), `"make test"`)
	key("Runs once before the first pass, not as root.", "setup", strconv.Quote(p.Setup), `"make deps"`)
	key("What setup may download from: go, npm, pypi, cargo.", "registries", list(p.Registries), `["npm"]`)
	key("Debian packages to add to the default image.", "packages", list(p.Packages), `["libpq-dev"]`)
	key("Paths that the agent may not change, beyond the defaults.", "protect", "[]", `["migrations/**"]`)
	return b.String()
}

func list(values []string) string {
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = strconv.Quote(v)
	}
	if len(values) > 4 {
		return "[\n  " + strings.Join(quoted, ",\n  ") + ",\n]"
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

const starterPlan = `# Plan

<!--
Write one checkbox for each piece of work, below this comment. Each pass takes
the first open one, so keep them small and put them in order. A verify line
gives an item a command of its own, which must pass before the item counts.

- [ ] Refuse an empty user name, with an error that says so
  verify: ` + "`./test.sh empty-name`" + `
- [ ] Describe that error in the README
-->
`

const guardrails = `# Guardrails

Lessons for every pass. When a mistake could happen again, add a sign at the
end. Never change or remove one.

## Sign: Search before you write

- Trigger: You are about to add a function, a type or a file.
- Instruction: Search the project for one that already does the job, and use or extend it.
- Reason: You remember nothing of earlier passes, and they may have built it.

## Sign: One item

- Trigger: You notice something else that needs doing.
- Instruction: Note it in the plan, and go back to your item.
- Reason: A small change is easier to check, to review and to undo.

## Sign: A failing test is evidence

- Trigger: A test fails after your change.
- Instruction: Find the cause and fix the code. Do not delete, skip or loosen the test.
- Reason: A check that was made to pass says nothing about the work.

## Sign: No placeholders

- Trigger: You are about to leave a stub, or return a fixed value to satisfy a test.
- Instruction: Build the real thing, or leave the item open and write down what is missing.
- Reason: Later passes trust a ticked item, and build on it.

## Sign: Run the check last

- Trigger: You think that the item is done.
- Instruction: Run the whole check after your final edit, and tick the item only if it passes.
- Reason: It runs again outside your box, and a failure there costs a pass.

## Sign: The same error twice

- Trigger: A second attempt fails as the first did.
- Instruction: Stop editing. Read the whole error and the code that raised it, ` +
	`then try another approach or record a blocker.
- Reason: The next pass will repeat whatever you do not write down.
`
