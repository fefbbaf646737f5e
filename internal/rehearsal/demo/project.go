package demo

import (
	"strings"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

const (
	dashItem = "Put a dash between words"
	trimItem = "Drop the dashes at either end"
)

// project turns titles into slugs, with nothing but sh and sed.
var project = map[string]string{
	".ralph/box.toml": "check = \"sh check.sh\"\n",
	".ralph/plan.md":  "# Plan\n\n- [ ] " + dashItem + "\n- [ ] " + trimItem + "\n",

	"slug.sed": "y/ABCDEFGHIJKLMNOPQRSTUVWXYZ/abcdefghijklmnopqrstuvwxyz/\n",
	"examples": "Hello|hello\nWeb2|web2\n",
	"check.sh": `status=0
while IFS='|' read -r title want; do
	got=$(echo "$title" | LC_ALL=C sed -f slug.sed)
	if [ "$got" != "$want" ]; then
		echo "FAIL: '$title' became '$got', not '$want'"
		status=1
	fi
done < examples
exit $status
`,
}

// agent sends its prompt through the gateway, and runs the reply.
const agent = `/ralph-box/guest ask scripted > /tmp/reply.sh && sh -e /tmp/reply.sh`

// answer is the model. It goes by the prompt alone, so its fix comes only if
// the loop has told it of the failure.
func answer(r scripted.Request) scripted.Reply {
	switch {
	case r.N == 1:
		return turn("I will turn each run of other characters into a dash, and add an example.", `
echo 's/[^a-z0-9][^a-z0-9]*/-/g' >> slug.sed
echo 'Hello, big World|hello-big-world' >> examples`, dashItem)
	case strings.Contains(r.Prompt, "'Web2' became 'web'"):
		return turn("The check says that Web2 lost its digit. I will trim dashes and nothing else.", `
sed '$d' slug.sed > /tmp/slug.sed
cat /tmp/slug.sed > slug.sed
echo 's/^-//; s/-$//' >> slug.sed`, trimItem)
	}
	return turn("I will trim whatever is not a letter from both ends, and add an example.", `
echo 's/^[^a-z]*//; s/[^a-z]*$//' >> slug.sed
echo '(Almost) done!|almost-done' >> examples`, trimItem)
}

// turn is a reply that says what it will do, does it, and ticks the item.
func turn(say, script, item string) scripted.Reply {
	return scripted.Reply{Text: "echo '" + say + "'" + script + `
sed 's/^- \[ \] ` + item + `$/- [x] ` + item + `/' "$RALPH_PLAN" > /tmp/plan
cat /tmp/plan > "$RALPH_PLAN"`}
}
