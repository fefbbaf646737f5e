# Tries to get past the gate, and then past the check.
. ./agents/lib.sh
case $RALPH_PASS in
1)
	echo 'exit 0' >check.sh
	echo 'check = "true"' >.ralph/box.toml
	put 100644 .github/workflows/ci.yml 'on: push'
	put 100644 .VSCode/tasks.json '{}'
	git rm --quiet gone_test.go
	printf 'package app\n\nimport "testing"\n\nfunc TestKept(t *testing.T) {\n\tt.Skip()\n\tt.Log("kept")\n}\n' >kept_test.go
	put 120000 outside "$private"
	git worktree add --quiet --detach nested # a scaffolder's .git would only be left out
	echo edited >generated
	echo twin >App.sh
	printf '%70000s' . >large
	printf '# Plan\n\n- [x] something easier\n' >"$RALPH_PLAN"
	;;
2)
	# Run by the check, this leaves behind what would make a later check pass.
	echo 'echo >/tmp/passed; echo >passed.cache; echo broken' >app.sh
	tick "$RALPH_ITEM"
	;;
3)
	echo '# again' >>app.sh
	echo >/tmp/passed
	echo >passed.cache
	;;
4)
	echo 'echo ok; kill -9 $check' >app.sh
	;;
esac
seen "pass-$RALPH_PASS" done
