package scaffold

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
