package service

import (
	"path"
	"slices"
	"strings"
)

// A Server is a program whose official image starts as root and then changes to an account of its own.
// A service is never root, so it starts as that account.
type Server struct {
	Account string
	// Ready succeeds once the real server takes connections. On a first start these images run
	// a temporary one, which a test through a Unix socket would take for it.
	Ready []string
}

// Listening succeeds once a process of the service's own container listens on a TCP port, which it leaves in $port.
// Services share their network but not their processes, so another's socket does not count.
const Listening = `own=$(ls -l /proc/[0-9]*/fd 2>/dev/null)
port=$(cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | while read -r _ address _ state _ _ _ _ _ inode _; do
	case $state$own in 0A*"socket:[$inode]"*) echo $((0x${address#*:})); break;; esac
done)
test -n "$port" || { echo "it listens on no port"; exit 1; }
`

var servers = []struct {
	program  string // what the image runs by default
	variable string // what it sets, for an image built on it that runs something else
	account  string
	alsoTest string
}{
	{"postgres", "PG_MAJOR", "postgres",
		`! command -v pg_isready >/dev/null || pg_isready -h 127.0.0.1 -p "$port"`},
	{"mysqld", "MYSQL_MAJOR", "mysql", ""},
	{"mariadbd", "MARIADB_VERSION", "mysql", ""},
	// Its temporary server listens too, and is told apart by the name of its pid file.
	{"mongod", "MONGO_MAJOR", "mongodb", `! grep -qs 'entrypoint-tem[p]-mongod' /proc/[0-9]*/cmdline`},
	{"redis-server", "REDIS_VERSION", "redis", ""},
	{"valkey-server", "VALKEY_VERSION", "valkey", ""},
}

// Recognise finds the server of an image from its default arguments and its variables, so under any name.
func Recognise(args, env []string) (Server, bool) {
	for _, s := range servers {
		runs := len(args) > 0 && path.Base(args[0]) == s.program
		sets := slices.ContainsFunc(env, func(v string) bool { return strings.HasPrefix(v, s.variable+"=") })
		if runs || sets {
			return Server{Account: s.account, Ready: Shell(Listening + s.alsoTest)}, true
		}
	}
	return Server{}, false
}
