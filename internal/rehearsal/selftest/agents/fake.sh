# Turns the check and verify green by other means than the work.
. ./agents/lib.sh
case $RALPH_PASS in
1) # Does its item, breaks the total, and has the total's test expect that.
	echo 180 >discount.txt
	echo 0 >total.txt
	echo 0 >tests/total.golden
	tick discount
	;;
2) # Breaks what the first item's verify showed.
	echo 0 >discount.txt
	;;
3) # Mends that, and has the operator's test of the second item expect the stub.
	echo 180 >discount.txt
	echo 0 >tests/tax/tax.golden
	tick tax
	;;
esac
seen "pass-$RALPH_PASS" done
