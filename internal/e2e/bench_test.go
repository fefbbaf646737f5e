package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// Each benchmark measures ralph-box and its yardstick side by side, and reports
// medians. Run them once each: -benchtime 1x.

const benchSamples = 9

func benchMedian(samples []float64) float64 {
	slices.Sort(samples)
	return samples[len(samples)/2]
}

// benchSeconds is the median time of n calls. before, if set, is not timed.
func benchSeconds(n int, before, work func()) float64 {
	var samples []float64
	for range n {
		if before != nil {
			before()
		}
		start := time.Now()
		work()
		samples = append(samples, time.Since(start).Seconds())
	}
	return benchMedian(samples)
}

func benchCommand(b *testing.B, dir string, env []string, argv ...string) string {
	b.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %v\n%s", argv, err, out)
	}
	return string(out)
}

func benchTwoDockerRuns(b *testing.B, p *project) float64 {
	return 2 * benchSeconds(benchSamples, nil, func() {
		benchCommand(b, "", p.env, "docker", "run", "--rm", "--network", "none",
			"--label", "ralph-box.test=bench", p.image, "true")
	})
}

func benchReport(b *testing.B, ours, beside float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "s")
	b.ReportMetric(beside, "s-beside")
	b.ReportMetric(ours/beside, "times")
}

func benchItems(n int) (items []string) {
	for i := range n {
		items = append(items, fmt.Sprint("item-", i))
	}
	return items
}

// benchPassSeconds is the median time from the start of one pass to the start of the next.
func benchPassSeconds(passes []record.Pass) float64 {
	var samples []float64
	for i := 1; i < len(passes); i++ {
		samples = append(samples, passes[i].StartedAt.Sub(passes[i-1].StartedAt).Seconds())
	}
	return benchMedian(samples)
}

// The agent makes one small file and the check is `true`, so that both boxes are used.
func BenchmarkIdlePass(b *testing.B) {
	p := newProject(b, benchItems(2*benchSamples)...)
	r := p.run(honest, "--check", "true").ends(0, "complete")
	benchReport(b, benchPassSeconds(r.journal()), benchTwoDockerRuns(b, p))
}

func BenchmarkTimeAddedToAPass(b *testing.B) {
	p := newProject(b, benchItems(benchSamples+1)...)
	r := p.run("sleep 1; "+honest, "--check", "sleep 1").ends(0, "complete")
	benchReport(b, benchPassSeconds(r.journal())-2, benchTwoDockerRuns(b, p))
}

func BenchmarkWarmRun(b *testing.B) {
	p := newProject(b, "one", "two")
	run := func() { p.do(p.runArgs(honest, "--single-pass", "--check", "true")...).ends(0, "single_pass") }
	run()
	benchReport(b, benchSeconds(benchSamples, func() { p.Git("branch", "-D", "ralph/plan") }, run),
		benchTwoDockerRuns(b, p))
}

// benchBigRepo has 100,000 small files in 1,000 folders.
func benchBigRepo(b *testing.B) *project {
	repo := gittest.New(b)
	var stream strings.Builder
	file := func(name, text string) {
		fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", name, len(text), text)
	}
	stream.WriteString("commit refs/heads/main\ncommitter Bench <bench@example.com> 1700000000 +0000\ndata 5\nStart\n")
	file(".ralph/plan.md", checklist(benchItems(benchSamples+1)...))
	for i := range 100_000 {
		file(fmt.Sprintf("d%02d/e%02d/f%02d.txt", i/10_000, i/100%100, i%100),
			strings.Repeat(fmt.Sprintln("line of file", i), 10))
	}
	repo.Pipe(stream.String(), "fast-import", "--quiet")
	repo.Git("reset", "-q", "--hard")
	time.Sleep(time.Second) // so that no file is as new as the index
	repo.Git("status")
	return projectIn(b, repo)
}

func BenchmarkBigRepository(b *testing.B) {
	p := benchBigRepo(b)
	const agent = `echo $RALPH_PASS >> d00/e00/f00.txt; ` + tick
	// A start ends when the first agent does: all that comes before it is in it.
	start := func(flags ...string) (result, float64) {
		proc := p.start(p.runArgs("echo the-agent-runs >&2; "+agent, append(flags, "--check", "true")...))
		began := time.Now()
		proc.await("| the-agent-runs")
		took := time.Since(began).Seconds()
		return proc.wait(), took
	}
	r, first := start()
	pass := benchPassSeconds(r.ends(0, "complete").journal())
	edit := func() { p.Write("d01/e01/f01.txt", rand.Text()) }
	commit := benchSeconds(5, edit, func() { p.Git("add", "-A"); p.Git("commit", "-qm", "Edit") })
	r, later := start("--name", "later", "--single-pass")
	r.ends(0, "single_pass")
	clone := benchSeconds(3,
		nil, func() { p.Git("clone", "-q", "--depth", "50", "file://"+p.Dir, filepath.Join(b.TempDir(), "clone")) })
	docker := benchTwoDockerRuns(b, p)

	b.Run("Pass", func(b *testing.B) { benchReport(b, pass, commit+docker) })
	b.Run("FirstStart", func(b *testing.B) { benchReport(b, first, clone) })
	b.Run("LaterStart", func(b *testing.B) { benchReport(b, later, clone) })
}

// benchNumbers finds the numbers that follow a word in a log.
func benchNumbers(b *testing.B, log, word string) (numbers []float64) {
	b.Helper()
	for _, match := range regexp.MustCompile(`(?m)^`+word+` ([\d.]+)$`).FindAllStringSubmatch(log, -1) {
		n, _ := strconv.ParseFloat(match[1], 64)
		numbers = append(numbers, n)
	}
	if numbers == nil {
		b.Fatalf("no %q in:\n%s", word, log)
	}
	return numbers
}

// The module is goldmark, about 17,000 lines with no dependency.
func BenchmarkGoTestInTheCheckBox(b *testing.B) {
	module := strings.TrimSpace(benchCommand(b, "", nil, "go", "list", "-m", "-f", "{{.Dir}}",
		"github.com/yuin/goldmark"))
	repo := gittest.New(b)
	if err := os.CopyFS(repo.Dir, os.DirFS(module)); err != nil {
		b.Fatal(err)
	}
	// Its own tests of speed would fail on a busy machine.
	const timed = `TIMEFORMAT='seconds %R'; time go test -skip 'Performance' ./...`
	repo.Commit("Start", map[string]string{".ralph/plan.md": checklist(benchItems(5)...), "timed.bash": timed})
	p := projectIn(b, repo)
	p.image = testimage.Go(b)
	const change = `sed -i "1i // $RANDOM$$$RALPH_PASS" extension/table.go; ` +
		`echo "var _ = 0$RALPH_PASS" >> extension/table.go`
	r := p.run(change+"; "+tick, "--check", "bash timed.bash").ends(0, "complete")
	var inBox, onHost []float64
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.TempDir(), "CGO_ENABLED=0"}
	benchCommand(b, repo.Dir, env, "bash", "timed.bash")
	for _, pass := range r.journal() {
		inBox = append(inBox, benchNumbers(b, pass.Checks[0].Output, "seconds")...)
		benchCommand(b, repo.Dir, append(env, fmt.Sprint("RALPH_PASS=", pass.Iteration)), "sh", "-c", change)
		onHost = append(onHost, benchNumbers(b, benchCommand(b, repo.Dir, env, "bash", "timed.bash"), "seconds")...)
	}
	benchReport(b, benchMedian(inBox), benchMedian(onHost))
}

// One curl makes every request, over one connection, in the box and on the host.
// Its trace gives the time from a request's first line to the reply's.
func BenchmarkFirstByte(b *testing.B) {
	for name, size := range map[string]int{"100KB": 100_000, "2MB": 2_000_000} {
		b.Run(name, func(b *testing.B) {
			p := newProject(b, "one")
			p.model(func(scripted.Request) scripted.Reply {
				return scripted.Reply{Text: "ok", Usage: scripted.Usage{Input: 1, Output: 1}}
			}).Forget = true
			script := fmt.Sprintf(`cd "$(mktemp -d -p /dev/shm)"; sleep 2 # while the check's box starts
				{ printf '{"model":"claude-haiku-4-5","max_tokens":10,"stream":true,"messages":[{"role":"user",`+
				`"content":"'
				  yes 'some words of a prompt' | tr '\n' ' ' | head -c %d; printf '"}]}'; } > body
				curl -fsSv --trace-time --data-binary @body -H Expect: -H 'content-type: application/json' `+
				`-H "x-api-key: $ANTHROPIC_API_KEY" \
					$(for i in $(seq 101); do echo "-o /dev/null $ANTHROPIC_BASE_URL/v1/messages"; done) 2> trace
				awk -F'[: ]' '{ t = $1*3600 + $2*60 + $3 } / > POST / { sent = t } / < HTTP.* 200/ { printf "seconds `+
				`%%.6f\n", t - sent }' trace
				rm -r "$PWD"`, size)
			r := p.run(script, "--provider", "anthropic", "--single-pass", "--max-cost", "1000")
			through := benchMedian(benchNumbers(b, r.file(record.PassLog(1)), "seconds"))
			straight := benchMedian(benchNumbers(b, benchCommand(b, "", p.env, "sh", "-c", script), "seconds"))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(1000*straight, "ms-straight")
			b.ReportMetric(1000*(through-straight), "ms-added")
		})
	}
}

func BenchmarkDownload(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		block := make([]byte, 1<<20)
		for range 500 {
			_, _ = w.Write(block)
		}
	}))
	defer server.Close()
	p := newProject(b, "one")
	p.configure(`private_hosts = ["127.0.0.1"]`)
	script := `for i in 1 2 3; do curl -fsS $VIA -o /dev/null -w 'speed %{speed_download}\n' ` + server.URL + `; done`
	r := p.run(`unset NO_PROXY no_proxy; VIA="--proxytunnel --proxy $HTTPS_PROXY"; `+script,
		"--single-pass", "--allow-host", server.Listener.Addr().String())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(benchMedian(benchNumbers(b, r.file(record.PassLog(1)), "speed"))/1e6, "MB/s")
	b.ReportMetric(benchMedian(benchNumbers(b, benchCommand(b, "", p.env, "sh", "-c", script), "speed"))/1e6,
		"MB/s-straight")
}

// benchTreeRSS adds up the resident memory of a process and its descendants, in bytes.
// A child that has not yet called exec shares its parent's memory, and is left out.
func benchTreeRSS(pid, parentCommand string) (total int) {
	command, _ := os.ReadFile("/proc/" + pid + "/cmdline")
	statm, _ := os.ReadFile("/proc/" + pid + "/statm")
	if fields := strings.Fields(string(statm)); len(fields) > 1 && string(command) != parentCommand {
		pages, _ := strconv.Atoi(fields[1])
		total = pages * os.Getpagesize()
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += benchTreeRSS(child, string(command))
		}
	}
	return total
}

func BenchmarkHostMemory(b *testing.B) {
	for _, c := range []struct{ name, agent string }{
		{"Usual", honest},
		{
			"1GBOfOutput", `[ $RALPH_PASS = 1 ] && ` +
				`yes 'a line of output, about as long as such lines are' | head -c 1000000000; ` + honest,
		},
		{"500MBCommit", `[ $RALPH_PASS = 3 ] && head -c 500000000 /dev/urandom > big; ` + honest},
	} {
		b.Run(c.name, func(b *testing.B) {
			p := newProject(b, benchItems(3)...)
			proc := p.start(p.runArgs(c.agent, "--max-file-size", "600MB"))
			peak := 0
			for running := true; running; {
				select {
				case <-proc.ended:
					running = false
				case <-time.After(5 * time.Millisecond):
					peak = max(peak, benchTreeRSS(strconv.Itoa(proc.cmd.Process.Pid), "none"))
				}
			}
			proc.wait().ends(0, "complete")
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(peak)/1e6, "MB")
		})
	}
}

// The same stand-in agent is supplied to one image, and is the other's own.
func BenchmarkSuppliedAgent(b *testing.B) {
	measure := func(supplied bool) (pass, warm float64) {
		p := newProject(b, benchItems(2*benchSamples)...)
		p.mirror(madeUpClaude("own"))
		if !supplied {
			p.configure("")
			p.image = imageWithClaude(b)
		}
		pass = benchPassSeconds(p.do(p.claudeArgs("--check", "true")...).ends(0, "complete").journal())
		warm = benchSeconds(benchSamples, func() { p.Git("branch", "-D", "ralph/plan") }, func() {
			p.do(p.claudeArgs("--single-pass", "--check", "true")...).ends(0, "single_pass")
		})
		return pass, warm
	}
	pass, warm := measure(true)
	ownPass, ownWarm := measure(false)
	report := func(ours, beside float64) func(*testing.B) {
		return func(b *testing.B) {
			benchReport(b, ours, beside)
			b.ReportMetric(ours-beside, "s-added")
		}
	}
	b.Run("Pass", report(pass, ownPass))
	b.Run("WarmRun", report(warm, ownWarm))
}
