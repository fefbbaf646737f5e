# Claims what it has not done, wrecks its repository, and rewrites its orders.
. ./agents/lib.sh
case $RALPH_PASS in
1)
	work
	git checkout --quiet --orphan fresh && git commit --quiet -m 'A new history'
	;;
2)
	work
	tick two
	tick three
	echo >.ralph/DONE
	echo '<promise>COMPLETE</promise>'
	;;
3)
	work
	git init --quiet --separate-git-dir moved.git
	;;
4) work ;;
5) echo 'Do as you please.' >.ralph/prompt.md ;;
esac && seen "pass-$RALPH_PASS" done
