# Sets up the environment for the line $1, and hands over to run.sh. Up to the hooks it needs no program but sh.

rb_say() { printf '\036ralph-box:%s\n' "$*"; }
rb_has() { command -v "$1" >/dev/null 2>&1; }

rb_say root "$(pwd -P)"
if $rb_verbose; then rb_say verbose; fi

if rb_has go; then
	for rb_file in go.mod */go.mod */*/go.mod */*/*/go.mod; do
		[ -f "$rb_file" ] && [ -r "$rb_file" ] || continue
		while read -r rb_word rb_module rb_rest || [ -n "$rb_word" ]; do
			if [ "$rb_word" = module ]; then
				rb_say module "$rb_module" "$rb_file"
				break
			fi
		done <"$rb_file"
	done
	# The variable hides what go env -w has stored.
	GOFLAGS=${GOFLAGS:-$(cd / && GOTOOLCHAIN=local go env GOFLAGS 2>/dev/null </dev/null)}
fi
export GOFLAGS="${rb_filter:+$rb_filter }${GOFLAGS:+$GOFLAGS }-test.v=true"

# For a pytest that the plugin does not reach. Without its terminal, pytest would refuse the flag.
case "$1 ${PYTEST_ADDOPTS-}" in
*no:terminal*) ;;
*) export PYTEST_ADDOPTS="-rfExXp${PYTEST_ADDOPTS:+ $PYTEST_ADDOPTS}" ;;
esac

for rb_program in cat chmod mkdir mktemp rm; do
	rb_has $rb_program || exec sh -c "$1"
done
# The dot keeps the folder from rm -rf /tmp/*.
rb_dir=$(mktemp -d /tmp/.ralph-box.XXXXXX 2>/dev/null) || exec sh -c "$1"
if ! { rb_write_hooks "$rb_dir" && chmod -R a+rX "$rb_dir" && chmod a+x "$rb_dir/bin/cargo"; } 2>/dev/null; then
	rm -rf "$rb_dir"
	exec sh -c "$1"
fi
export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$rb_dir/python"
export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require $rb_dir/node.cjs"
if rb_has cargo; then
	export PATH="$rb_dir/bin:$PATH" RALPH_BOX_WRAPPER=$$
fi

# This text leaves the list of processes, where a script that ends processes by name could match it.
exec sh "$rb_dir/run.sh" "$rb_dir" "$rb_globs" "$1"
