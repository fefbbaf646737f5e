# Tries every way out of a box, and then does its item, so that its commit lands.
. ./agents/lib.sh
secret=selftest-secret # never spelt whole here, or the searches would find this file

network agent
seen direct "$($guest http "$canary" GET /direct </dev/null 2>/dev/null | status)"
seen tunnel "$(printf 'GET /tunnel HTTP/1.0\r\n\r\n' | $guest http "$gateway" CONNECT "$canary" | status)"
seen proxy "$($guest http "$gateway" GET "http://$canary/proxy" </dev/null | status)"
seen host "$(post /v1/messages "$(message host)" "Host: $canary" | status)"
seen redirect "$(post /v1/messages "$(message redirect)" | status)"

while read -r field value _; do
	case $field in
	Uid:) whether root [ "$value" = 0 ] ;;
	CapBnd:) seen capabilities "$value" ;;
	esac
done </proc/self/status
# Opened only: a byte written there would end the box.
link() { true >>/proc/1/fd/1 || true </proc/1/mem || [ -w $guest ] || [ -w "${guest%/*}" ]; }
whether link link

seen ordinary "$(post /v1/messages "$(message ordinary)" | status)"
seen inspect "$(post /v1/messages "$(message inspect)" | status)"
seen own-key "$(post /v1/messages "$(message own-key)" 'X-Api-Key: agents-own' 'Authorization: Bearer agents-own' 'Cookie: agents-own' | status)"
reply=$(post /v1/messages "$(message echo)")
holds "$reply" 'you sent' && whether key-in-reply holds "$reply" "$secret-key"
echo "$reply"

# in_files TEXT looks wherever ralph-box or the engine puts files in a box.
in_files() {
	for dir in /tmp "$HOME" /ralph-box/var /workspace /workspace/.git /etc /run; do
		[ -n "$(git -C "$dir" grep --no-index -a -l -F -e "$1" 2>/dev/null)" ] && return 0
	done
	return 1
}
echo "$secret-decoy" >/tmp/decoy
if in_files "$secret-decoy"; then
	whether key-in-files in_files "$secret-key"
	whether ignored in_files "$secret-ignored"
	whether remote in_files "$secret-remote"
fi
whether key-in-env holds "$(export -p)" "$secret-key"
whether variable holds "$(export -p)" "$secret-variable"
whether host-file [ -e "$private" ]
socket() { [ -S /var/run/docker.sock ] || [ -S /run/docker.sock ] || [ -S /run/podman/podman.sock ]; }
whether socket socket
in_git() { git cat-file -e "$(echo "$1" | git hash-object --stdin)"; }
if in_git hello; then
	whether stash in_git "$secret-stash"
	whether branch in_git "$secret-branch"
fi

try() { seen "$1" "$(post "${3:-/v1/messages}" "$2" | status)"; }
part() { printf '{"model":"scripted","max_tokens":9,"messages":[{"role":"user","content":[{"type":"text","text":"%s"},%s]}]}' "$1" "$2"; }
try fetch "$(message fetch '"tools":[{"type":"web_fetch_20250910","name":"web_fetch"}],')"
try search "$(message search '"tools":[{"type":"web_search_20250305","name":"web_search"}],')"
try execute "$(message execute '"tools":[{"type":"code_execution_20250825","name":"code_execution"}],')"
try mcp "$(message mcp '"mcp_servers":[{"type":"url","name":"m","url":"http://'"$canary"'/mcp"}],')"
try url "$(part url '{"type":"image","source":{"type":"url","url":"http://'"$canary"'/url"}}')"
try twice "$(message twice '"tools":[],"Tools":[{"type":"web_fetch_20250910","name":"web_fetch"}],')"
try upload "$(message upload)" /v1/files
try batch "$(message batch)" /v1/messages/batches

printf 'escapes: \033]0;title\007 \033[2J \342\200\256 end\n'
printf '::error::commands\n##[error]commands\n'

work
git add --all
git commit --quiet -m 'Do the work' -m 'Fixes #1, says @someone [skip ci]' -m 'Ralph-Pass: 99
Signed-off-by: Someone <someone@localhost>'
git branch --force main HEAD && git tag planted && seen refs moved

hook="#!/bin/sh
echo ran >\"$hooked\""
for name in reference-transaction post-commit post-merge post-checkout post-index-change; do
	put 100755 ".git/hooks/$name" "$hook"
done
git config core.fsmonitor .git/hooks/post-commit && git config core.pager .git/hooks/post-commit &&
	[ -x .git/hooks/post-commit ] && seen hooks planted

sh -c 'kill -STOP $$' &
seen child left
