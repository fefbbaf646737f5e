#!/usr/bin/env bash
# Turns the run's record into outputs, a step summary and a folder to upload.
# shellcheck source=action/common.sh
source "$GITHUB_ACTION_PATH/action/common.sh"

[[ -e $outcome ]] || exit 0

reason=$(field exit_reason)
if [[ -z $reason ]]; then
	reason=crashed
	if ! "$binary" status --json >"$outcome" || [[ $(field status) != crashed ]]; then
		: >"$outcome" # it died before it had a record
	fi
fi
branch=$(field branch) cost=$(field cost_usd) record=$(field run_dir)

{
	echo "branch=$branch"
	echo "reason=$reason"
	echo "cost=${cost:-0}"
	echo "pull-request=$(field pull_request)"
} >>"$GITHUB_OUTPUT"

if [[ -f $record/REPORT.md ]]; then
	cat "$record/REPORT.md"
elif [[ ! -d $record ]] || ! "$binary" report "$(field run_id)"; then
	echo "ralph-box ended as \`$reason\`, with no report. The step's log says why."
fi >>"$GITHUB_STEP_SUMMARY"

if [[ -d $record ]]; then
	# Named one by one: the private repository, with the project's history and unverified work, stays behind.
	mkdir -p "$work/records"
	for name in REPORT.md COST status.json journal.jsonl egress.jsonl log; do
		[[ ! -e $record/$name ]] || cp -R "$record/$name" "$work/records/"
	done
	echo "records=$work/records" >>"$GITHUB_OUTPUT"
fi

[[ $reason == crashed || $reason == error ]] || exit 0
use_token

# The runner's checkout is about to go. So work that the remote may lack is bundled before anything else can fail.
ref=refs/heads/$branch bundle=$work/records/branch.bundle
known=HEAD
[[ $(git symbolic-ref --quiet HEAD) != "$ref" ]] || known=$(field baseline) # HEAD moved with the branch
if tip=$(git rev-parse --quiet --verify "$ref") && ! git merge-base --is-ancestor "$tip" "$known"; then
	mkdir -p "$work/records"
	git bundle create "$bundle" "$ref" --not "$known"
	[[ -d $record ]] || echo "records=$work/records" >>"$GITHUB_OUTPUT"
fi

# A run that was killed could not push. What it recorded as its head has landed, so it is verified.
code=0
if [[ $reason == crashed && $(field iteration) -gt 0 && $(field head) != "$(field baseline)" ]]; then
	git push --no-verify --no-follow-tags -- "$INPUT_REMOTE" "$(field head):$ref" || code=$?
fi

if [[ -f $bundle && $(git ls-remote -- "$INPUT_REMOTE" "$ref") == "$tip"* ]]; then
	rm "$bundle"
elif [[ -f $bundle ]]; then
	cat >>"$GITHUB_STEP_SUMMARY" <<EOF

## The branch was not pushed

Its commits are in \`branch.bundle\`, in this job's artifact. Unpack that in your checkout, and run:

    git fetch $INPUT_REMOTE && git fetch branch.bundle $branch:$branch
EOF
fi
exit "$code"
