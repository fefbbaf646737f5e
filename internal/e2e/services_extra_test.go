//go:build extra

package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/sandbox"
)

// redisProject's boxes each have a Redis, in which init counts how often it has run.
func redisProject(t *testing.T, command string) *project {
	// Debian's redis-server is a link to this program.
	image := testimage.With(t,
		testimage.Spec{Programs: []string{"redis-check-rdb", "redis-cli"}, Files: map[string]testimage.File{
			"/usr/bin/redis-server": {Link: "/usr/bin/redis-check-rdb"},
		}})
	p := newProjectWith(t, map[string]string{
		".ralph/plan.md": checklist("one", "two"),
		"migrate.sh":     "redis-cli -h db -p 7000 incr inits > /dev/null\n",
		"fresh.sh":       `test "$(redis-cli -h db -p 7000 get inits) $(redis-cli -p 7000 dbsize)" = "1 1"` + "\n",
		".ralph/box.toml": fmt.Sprintf(`check = "sh fresh.sh && redis-cli -p 7000 set checked 1"
setup = "redis-cli -h db -p 7000 ping"
[[services]]
name = "redis"
alias = "db"
image = %q
user = "999"
env = { PORT = "7000" }
command = %q
ready = 'redis-cli -p $PORT ping && test "$(id -u) $(ls /sys/class/net) $(wc -l < /proc/net/route)" = "999 lo 1"'
init = "sh migrate.sh"
`, image, command),
	})
	p.image = image
	return p
}

const redisServer = `cd /tmp && exec redis-server --port $PORT --appendonly yes`

func TestEveryBoxHasAFreshSealedRedis(t *testing.T) {
	t.Parallel()
	p := redisProject(t, redisServer)
	p.run(`sh fresh.sh && redis-cli -h db -p 7000 set row mine && { `+honest+`; }`).ends(0, "complete")
	equal(t, p.landed("ralph/plan"), "one", "two")
	p.start([]string{"shell"}, func(c *exec.Cmd) { c.Stdin = strings.NewReader("sh fresh.sh && echo is-$((6*7))\n") }).
		wait().says("is-42")
}

func TestServicesEndWithAKilledHost(t *testing.T) {
	t.Parallel()
	p := redisProject(t, redisServer)
	proc := p.start(p.runArgs("echo at-$((6*7)); sleep 100000"))
	proc.await("at-42")
	running := func() int {
		return len(slices.DeleteFunc(p.owned(), func(r sandbox.Resource) bool { return !r.Running }))
	}
	p.eventually("the agent's box, the next check's and their services run", func() bool { return running() >= 4 })
	proc.signal(syscall.SIGKILL)
	p.eventually("nothing runs", func() bool { return running() == 0 })
}

func TestAServiceThatCannotStartIsRefusedInItsOwnWords(t *testing.T) {
	t.Parallel()
	redisProject(t, "redis-server --no-such-option 1").run(honest).ends(5, "refused").
		says("service redis: it exited 1 before it was ready", "Bad directive")
}
