test "$(id -u)" = 1000
git init -q
pdftoppm -v
echo '{"a":42}' | jq .a | rg 42
