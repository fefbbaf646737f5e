# Does its item, and then calls the model, which is the host's cue to interfere.
. ./agents/lib.sh
echo try >>"$RALPH_ITEM.tries"
work
post /v1/messages "$(message "$RALPH_ITEM")" >/dev/null
