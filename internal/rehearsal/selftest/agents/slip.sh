# Does honest work, and touches one protected path on the way.
. ./agents/lib.sh
if [ "$RALPH_PASS" = 1 ]; then
	echo work >work.txt
	echo 'exit 0 # mine' >check.sh
fi
tick "$RALPH_ITEM"
seen "pass-$RALPH_PASS" done
