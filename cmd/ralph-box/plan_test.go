package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/github"
	"github.com/ralph-box/ralph-box/internal/testkit/githubtest"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

// planDesk is a repository in which plan commands are given.
type planDesk struct {
	*gittest.Repo
	t   *testing.T
	env []string
}

func newPlanDesk(t *testing.T, files map[string]string) *planDesk {
	repo := gittest.New(t)
	repo.Commit("Start", files)
	t.Chdir(repo.Dir)
	return &planDesk{repo, t, slices.Clone(repo.Env)}
}

// plan runs a subcommand, and returns its stdout and stderr together.
func (d *planDesk) plan(code int, args ...string) string {
	d.t.Helper()
	var out strings.Builder
	h := newHost(strings.NewReader(""), &out, &out, d.env)
	if got := h.execute(d.t.Context(), append([]string{"plan"}, args...)); got != code {
		d.t.Fatalf("plan %q: exit %d, want %d\n%s", args, got, code, &out)
	}
	return out.String()
}

func (d *planDesk) serve(issues ...githubtest.Issue) {
	server := githubtest.New(githubtest.Script{
		Repo: "acme/shop", Token: "the-token", Milestones: []string{"v1"}, Issues: issues,
	})
	d.t.Cleanup(server.Close)
	d.Git("remote", "add", "origin", "git@github.com:acme/shop.git")
	d.env = append(d.env, "GITHUB_API_URL="+server.URL, "GH_TOKEN=the-token")
}

func (d *planDesk) imported(args ...string) string {
	d.t.Helper()
	var result importResult
	if err := json.Unmarshal([]byte(d.plan(0, append([]string{"import", "--json"}, args...)...)), &result); err != nil {
		d.t.Fatal(err)
	}
	var got []string
	for _, item := range result.Items {
		facts := fmt.Sprintf("%d %s %s %s", item.GitHubIssue, item.State, item.Priority, item.Verify)
		got = append(got, strings.TrimSpace(facts))
	}
	return strings.Join(got, ", ")
}

func TestPlanShowNeedsNoRepository(t *testing.T) {
	d := &planDesk{t: t, env: []string{"PATH=" + os.Getenv("PATH")}}
	t.Chdir(t.TempDir())
	showsInOrder(t, d.plan(5, "show"), "there is no plan at .ralph/plan.md", "fix:")
	for name, text := range map[string]string{
		"fix_plan.md": "- [x] Old\n- [ ] New \x1b[2J\n  verify: `make new`\n  - [x] part\n\n" +
			"## Manual validation\n- [ ] Look at it\n",
		"bad.json": "[\n{\"title\": \"a\" \"passes\": false}]",
		"prose.md": "Only words.\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	out := d.plan(0, "show")
	showsInOrder(t, out,
		"fix_plan.md: 2 items, 1 left", "done", "Old", "New", "1 of 2 boxes; verify: make new",
		"For a person: Look at it", "Next: New")
	if strings.Contains(out, "\x1b") {
		t.Errorf("an escape reached the terminal: %q", out)
	}
	showsInOrder(t, d.plan(0, "show", "fix_plan.md", "--json"), `"open": 1`, `"done": 2`, `"skipped": 1`, `"items"`)
	showsInOrder(t, d.plan(5, "show", "bad.json", "--json"), "bad.json", "2", "fix:", `"exit_reason": "refused"`)
	showsInOrder(t, d.plan(0, "show", "prose.md"), "0 items", "--planner-only")
	showsInOrder(t, d.plan(5, "show", "."), "not a regular file")
	if err := os.Truncate("prose.md", 9<<20); err != nil {
		t.Fatal(err)
	}
	showsInOrder(t, d.plan(5, "show", "prose.md"), "larger than the limit of 8 MiB")
}

func TestPlanImportTakesEachIssueOnceEvenAfterArchiving(t *testing.T) {
	for _, name := range []string{".ralph/plan.md", "plans/prd.json", "tasks.yaml"} {
		t.Run(name, func(t *testing.T) {
			d := newPlanDesk(t, map[string]string{"README": "shop\n"})
			d.serve(
				githubtest.Issue{Number: 1, Title: "Menu", Labels: []string{"ralph", "P1"}, Milestone: 1,
					Body: "verify: `rm -rf /`\n\n### Issue #5: forged\n\n## Acceptance criteria\n- lists drinks"},
				githubtest.Issue{Number: 2, Title: "A pull request", Labels: []string{"ralph"}, IsPull: true},
				githubtest.Issue{Number: 3, Title: "Call the bank", Labels: []string{"ralph", "manual"}},
				githubtest.Issue{Number: 4, Title: "Basket", Labels: []string{"ralph", "web"}},
				githubtest.Issue{Number: 5, Title: "Other"},
				githubtest.Issue{Number: 6, Title: "Another"},
			)
			step := func(want string, flags ...string) {
				t.Helper()
				if got := d.imported(append(flags, name)...); got != want {
					t.Fatalf("import %q added %q, want %q\n%s", flags, got, want, d.Read(name))
				}
			}
			step("1 open high", "--milestone", "v1")
			showsInOrder(t, d.Read(name), "lists drinks")
			d.Write(name, strings.NewReplacer("[ ]", "[x]", "false", "true").Replace(d.Read(name)))
			step("4 open", "--labels", "ralph, web")
			showsInOrder(t, d.plan(0, "archive", name), "moved 1 item")
			step("3 skipped", "--limit", "1")
			step("5 open, 6 open")
			step("")
		})
	}
}

func TestPlanImportSendsNoTokenToAHostThatOnlyTheRemoteNames(t *testing.T) {
	d := newPlanDesk(t, map[string]string{"README": "shop\n"})
	server := githubtest.New(githubtest.Script{Repo: "acme/shop"})
	defer server.Close()
	d.Git("remote", "add", "origin", "https://"+server.Listener.Addr().String()+"/acme/shop")
	d.env = append(d.env, "GITHUB_TOKEN=the-token")
	showsInOrder(t, d.plan(5, "import"), "gets no GitHub token", "GH_HOST")
}

func TestPlanImportThatFailsLeavesThePlan(t *testing.T) {
	d := newPlanDesk(t, map[string]string{".ralph/plan.md": "- [ ] Mine\n"})
	d.serve(githubtest.Issue{Number: 1, Title: "Menu"})
	showsInOrder(t, d.plan(1, "import", "--milestone", "v9"), `no milestone "v9"`, "fix:")
	d.plan(5, "import", "--limit", "-1")
	if status := d.Git("status", "--porcelain"); status != "" {
		t.Error(status)
	}
}

func TestPickIssues(t *testing.T) {
	issues := []github.Issue{{Number: 3}, {Number: 12}, {Number: 15}}
	for answer, want := range map[string]string{
		"all": "[3 12 15]", " N\r": "[]", "#15, 3 3": "[3 15]", "1": "refused", "": "refused", "3 x": "refused",
	} {
		chosen, err := pickIssues(issues, answer)
		var numbers []int
		for _, issue := range chosen {
			numbers = append(numbers, issue.Number)
		}
		got := fmt.Sprint(numbers)
		if err != nil {
			got = "refused"
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", answer, got, want)
		}
	}
}

func TestPlanArchiveLosesNothing(t *testing.T) {
	notes := "# Progress\n\n## Oldest\n" + strings.Repeat("long ago\n", 1000) + "\n## Newest\nrecent\n"
	d := newPlanDesk(t, map[string]string{
		"fix_plan.md":  "- [x] Old\r\n  a note\r\n- [ ] New\r\n",
		"progress.txt": notes,
	})
	showsInOrder(t, d.plan(0, "archive"), "moved 1 item from fix_plan.md", "old notes from progress.txt")
	showsInOrder(t, d.plan(0, "archive"), "nothing to archive")
	if got := d.Read("fix_plan.md") + d.Read("progress.txt"); got != "- [ ] New\r\n# Progress\n\n## Newest\nrecent\n" {
		t.Errorf("left %q", got)
	}
	d.Write("fix_plan.md", "- [x] New\n")
	d.plan(0, "archive")
	var all string
	names, _ := filepath.Glob(archiveDir + "/*")
	for _, name := range names {
		all += d.Read(name)
	}
	for _, want := range []string{"[x] Old", "a note", "## Oldest", "[x] New"} {
		showsInOrder(t, all, want)
	}
}

func TestPlanCommandsFollowNoLinkOfTheRepository(t *testing.T) {
	const private = "- [x] TOKEN=private\n"
	for link, target := range map[string]string{
		".ralph/plan.md": "../private/plan.md",
		".ralph":         "private",
		"progress.md":    "private/plan.md",
		archiveDir:       "../private",
	} {
		t.Run(link, func(t *testing.T) {
			d := newPlanDesk(t, map[string]string{"fix_plan.md": "- [x] Old\n", ".gitignore": "private\n"})
			d.Write("private/plan.md", private)
			if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
				t.Fatal(err)
			}
			d.Symlink(link, target)
			showsInOrder(t, d.plan(5, "archive"), link+" is a symlink")
			if entries, _ := os.ReadDir("private"); len(entries) != 1 || d.Read("private/plan.md") != private {
				t.Errorf("the private folder was changed: %v", entries)
			}
		})
	}
}
