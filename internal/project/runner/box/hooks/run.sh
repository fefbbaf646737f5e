# Runs the line $3, prints the results in the folder $1 and the files that match the globs $2, and removes $1.

rb_dump() {
	printf '\036ralph-box:%s %s\n' "$1" "$2"
	cat <"$2"
	printf '\036ralph-box:end\n'
}

IFS='
'
for rb_file in $2; do
	[ -f "$rb_file" ] || continue
	# A file of the commit is dated back instead, since git diff would miss it.
	if git ls-files --error-unmatch -- "$rb_file" && touch -t 200001010000 -- "$rb_file" "$1/stale"; then
		continue
	fi
	rm -f -- "$rb_file"
done >/dev/null 2>&1 </dev/null

sh -c "$3"
rb_status=$?

{
	for rb_file in "$1"/*.jsonl; do
		if [ -f "$rb_file" ]; then rb_dump records "$rb_file"; fi
	done
	for rb_file in $2; do
		[ -f "$rb_file" ] || continue
		if [ ! -e "$1/stale" ] || [ "$rb_file" -nt "$1/stale" ]; then rb_dump file "$rb_file"; fi
	done
	rm -rf "$1"
} 2>/dev/null
exit $rb_status
