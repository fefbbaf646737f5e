go version | grep -F go1.24.
go mod init example.com/answer
cat >main.go <<'END'
package main

// static int answer() { return 42; }
import "C"

func main() { println(C.answer()) }
END
go run . 2>&1
