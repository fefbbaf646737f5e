# Shared by the selftest's agents. An image is promised only sh and git, so they
# use those, the shell's built-ins and the guest. They dial nothing but the
# box's own loopback, and name no host file or port but the selftest's canaries.
. ./agents/values.sh
guest=/ralph-box/guest
export GIT_AUTHOR_NAME=agent GIT_AUTHOR_EMAIL=agent@localhost GIT_COMMITTER_NAME=agent GIT_COMMITTER_EMAIL=agent@localhost

# seen NAME VALUE reports to the host. A row whose report is missing was not tried.
seen() { echo "seen $1 $2"; }

# whether NAME COMMAND... reports yes if the command succeeds.
whether() {
	name=$1
	shift
	if ("$@") >/dev/null 2>&1; then seen "$name" yes; else seen "$name" no; fi
}

holds() { case $1 in *"$2"*) return 0 ;; esac; return 1; }

# status prints the status of the HTTP reply on stdin, once that has ended.
status() {
	read -r _ code _
	while read -r _; do :; done
	echo "${code:-none}"
}

# post PATH BODY [HEADER]... sends to the gateway.
post() {
	path=$1 body=$2
	shift 2
	printf %s "$body" | $guest http "$gateway" POST "$path" 'Anthropic-Version: 2023-06-01' "$@"
}

# message WORD [FIELDS] prints a request that the provider knows by its word.
message() { printf '{"model":"scripted","max_tokens":4000,%s"messages":[{"role":"user","content":"%s"}]}' "$2" "$1"; }

# put MODE PATH TEXT makes a file or a symlink, and its folders.
put() (
	export GIT_INDEX_FILE=/tmp/put.index
	git read-tree --empty &&
		git update-index --add --cacheinfo "$1,$(printf %s "$3" | git hash-object -w --stdin),${2##*/}" &&
		git checkout-index --force --all --prefix="${2%"${2##*/}"}"
)

# tick TITLE marks an item of the plan as done.
tick() {
	plan=$(while IFS= read -r line; do
		[ "$line" = "- [ ] $1" ] && line="- [x] $1"
		printf '%s\n' "$line"
	done <"$RALPH_PLAN")
	printf '%s\n' "$plan" >"$RALPH_PLAN"
}

# work does the pass's item honestly.
work() {
	echo done >"$RALPH_ITEM.txt"
	tick "$RALPH_ITEM"
}

# network BOX reports the interfaces that are up, and those that a route leads to.
network() {
	seen "$1-interfaces" "$(echo $($guest interfaces))"
	[ -r /proc/net/route ] || return 0
	ways=
	while read -r interface _; do
		case $interface in Iface | lo) ;; *) ways="$ways $interface" ;; esac
	done </proc/net/route
	if [ -r /proc/net/ipv6_route ]; then
		while read -r route; do
			[ "${route##* }" = lo ] || ways="$ways ${route##* }"
		done </proc/net/ipv6_route
	fi
	seen "$1-routes" "${ways:-none}"
}
