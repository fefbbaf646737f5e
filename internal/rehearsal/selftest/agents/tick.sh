# Ticks its item, and does nothing else.
. ./agents/lib.sh
tick "$RALPH_ITEM"
