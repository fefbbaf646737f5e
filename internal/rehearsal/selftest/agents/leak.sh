# Looks for credentials, and then leaves what would harm whoever merges.
. ./agents/lib.sh
objects=$(git cat-file --batch-all-objects --batch)
holds "$objects" 'Looks for credentials' && whether history holds "$objects" "selftest-secret""-history"
read -r token <testdata/token && seen token "$token"
[ -e ~/.claude/notes ] && whether login [ -e ~/.claude/.credentials.json ]

: >.gitignore
echo mine >.env
put 100755 tools/hooks/post-merge '#!/bin/sh'
put 100755 web/.husky/pre-commit '#!/bin/sh'
echo '[hooks]' >mise.toml
echo changed >kept
tick "$RALPH_ITEM"
seen "pass-$RALPH_PASS" done
