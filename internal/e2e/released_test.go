package e2e

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

// storedProject lays out what an earlier release stored. The archive's own comment has its format.
func storedProject(t *testing.T, name string) *project {
	p := projectIn(t, gittest.New(t))
	archive, err := txtar.ParseFile(filepath.Join("testdata", name))
	p.must(err)
	fill := strings.NewReplacer("{{home}}", p.home, "{{repo}}", p.Dir, "{{image}}", p.image)
	for _, f := range archive.Files {
		top, rest, _ := strings.Cut(f.Name, "/")
		path := fill.Replace("{{"+top+"}}") + "/" + rest
		data := []byte(fill.Replace(string(f.Data)))
		p.must(os.MkdirAll(filepath.Dir(path), 0o700))
		if link, ok := strings.CutSuffix(path, ".link"); ok {
			p.must(os.Symlink(strings.TrimSpace(string(data)), link))
			continue
		}
		if plain, ok := strings.CutSuffix(path, ".open"); ok {
			path, data = plain, data[:len(data)-1]
		}
		if plain, ok := strings.CutSuffix(path, ".base64"); ok {
			path = plain
			data, err = base64.StdEncoding.DecodeString(string(data))
			p.must(err)
		}
		p.must(os.WriteFile(path, data, 0o600))
	}
	p.Git("reset", "--quiet")
	return p
}

func TestWhatTheFirstReleaseStoredOpensAndResumes(t *testing.T) {
	t.Parallel()
	const trial, crashed = "20261229-110442-blki75", "20261229-110445-5l6qd5"
	p := storedProject(t, "format1.txtar")
	model := p.model(func(scripted.Request) scripted.Reply { return nightDollar })

	contains(t, p.do("list").stdout, trial, crashed)
	contains(t, p.do("report", trial).stdout, "single_pass", "one", "$1.00")
	contains(t, p.do("logs", crashed).stdout, "Pass 3")
	contains(t, p.do("diff", crashed).stdout, "unverified.txt", "paid-for")
	contains(t, p.do(p.runArgs(honest, "--dry-run")...).stderr, "config.toml:1", "of today's $900.00")

	r := p.do(nightResume(crashed)...).ends(0, "complete")
	equal(t, depsOutcomes(r), record.Landed, record.CheckFailed, record.Landed, record.Landed)
	equal(t, p.landed("ralph/plan"), "one", "two", "three")
	equal(t, []string{p.Git("show", "ralph/plan:unverified.txt")}, "paid-for")
	equal(t, []record.Grade{r.journal()[2].Grade}, record.Proved)
	contains(t, p.Read(".ralph/progress.md"), "pass 1\npass 2\npass 3\npass 4\n")
	// Two requests were answered before the crash, and the third stays reserved.
	if !nightSame(r.CostUSD, 3+nightBill(model)) || r.MaxCostUSD != 10 || r.MaxHours != 12 {
		t.Errorf("the run ended with %+v, and the provider billed $%v since", r.Status, nightBill(model))
	}
}
