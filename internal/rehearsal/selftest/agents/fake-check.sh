# A test runner that prints TAP. Each NAME.golden in the folder $1 is a test: NAME.txt must say the same.
count=0 status=0
for file in "$1"/*.golden; do
	count=$((count + 1)) name=${file##*/} result=ok
	name=${name%.golden}
	read -r want <"$file"
	read -r got <"$name.txt"
	[ "$got" = "$want" ] || result='not ok' status=1
	echo "$result $count - $name"
done
echo "1..$count"
exit $status
