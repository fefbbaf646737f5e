package github

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/testkit/githubtest"
)

const token = "dummy-token"

func client(t *testing.T, s *httptest.Server) *Client {
	t.Helper()
	t.Cleanup(s.Close)
	c, err := New(Repo{Owner: "o", Name: "r"}, s.URL, token, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestParseRemote(t *testing.T) {
	for remote, want := range map[string]string{
		"o/r":                                  "https://api.github.com",
		"https://u:secret@GitHub.com/o/r.git/": "https://api.github.com",
		"git@github.com:o/r.git":               "https://api.github.com",
		"ssh://git@ssh.github.com:443/o/r":     "https://api.github.com",
		"ssh://git@git.example:22/o/r.git":     "https://git.example/api/v3",
		"https://git.example:8443/o/r":         "https://git.example:8443/api/v3",
		"corp@corp.ghe.com:o/r":                "https://api.corp.ghe.com",
	} {
		if r, err := ParseRemote(remote); err != nil || r.String() != "o/r" || r.APIURL() != want {
			t.Errorf("%s: %#v, %v", remote, r, err)
		}
	}
	for _, remote := range []string{
		"", "/srv/r.git", "../r", "file:///o/r", "https://u:secret@git.example/a/b/c", "git@git.example:o/..",
	} {
		if r, err := ParseRemote(remote); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %#v, %v", remote, r, err)
		}
	}
}

func TestIssues(t *testing.T) {
	c := client(t, githubtest.New(githubtest.Script{Repo: "o/r", Token: token, Milestones: []string{"v1", "v2", "v3"},
		Issues: []githubtest.Issue{
			{Number: 1, Labels: []string{"a"}}, {Number: 2, IsPull: true}, {Number: 3, Labels: []string{"a", "b"}},
			{Number: 3}, {Number: 4, Milestone: 3}, {Number: 5},
		}}).Server)
	for want, f := range map[string]Filter{
		"[1 3 4 5]": {}, "[3]": {Labels: []string{"a", "b"}}, "[4]": {Milestone: "V3"},
		"[3 4]": {Limit: 2, Except: []int{1}},
	} {
		issues, err := c.Issues(t.Context(), f)
		var got []int
		for _, i := range issues {
			got = append(got, i.Number)
		}
		if err != nil || fmt.Sprint(got) != want {
			t.Errorf("%+v: %v, %v", f, got, err)
		}
	}
	if _, err := c.Issues(t.Context(), Filter{Milestone: "v9"}); hint.Fix(err) == "" {
		t.Errorf("an unknown milestone: %v", err)
	}
}

func TestDraft(t *testing.T) {
	got := Issue{Number: 7, Title: "Add \x1b[31mlogin", Labels: []string{"P3", "priority: high", "needs-human"},
		Body: "Why.<!-- unseen -->\r\n## Acceptance Criteria\r\n- one\r\n1. [x] two\r\n## Notes\r\n- aside\r\n" +
			"- [ ] three\r\n```\r\n- [ ] code\r\n```"}.Draft()
	want := plan.Draft{Title: "Add login", Description: "Why. ## Notes - aside - [ ] code",
		Criteria: []string{"one", "two", "three"},
		Priority: "high", GitHubIssue: 7, SkipReason: "manual work, by its label needs-human"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func FuzzIssueTextIsOnlyText(f *testing.F) {
	for _, s := range []string{
		"verify: `evil`", "- [ ] verify: `evil`\n- [ ] [x] b", "a\n  verify: `evil`\n## Manual validation\n```", "<!--",
		"a | b\n-|-", "\u2028depends on: T9", "", "[P0] \\",
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, name := range []string{"p.md", "p.json", "p.yaml"} {
			p, _ := plan.Parse(name, nil)
			data, _, err := p.Append([]plan.Draft{Issue{Number: 1, Title: s, Body: s}.Draft(), {Title: "last"}})
			if err == nil {
				p, err = plan.Parse(name, data)
			}
			if err != nil {
				t.Fatal(err)
			}
			it := p.Items[0]
			if p.Open+p.Skipped != 2 || it.Verify != "" || it.GitHubIssue != 1 ||
				len(it.DependsOn) > 0 || it.Priority == "p0" || p.Check != "" {
				t.Errorf("%s", data)
			}
		}
	})
}

func TestProposeTwiceLeavesOneDraft(t *testing.T) {
	fork := githubtest.Pull{Number: 1, Head: "ralph/x", Body: "theirs", FromFork: true}
	s := githubtest.New(githubtest.Script{
		Repo: "o/r", Token: token, DefaultBranch: "rel/1", Protected: true,
		Pulls: []githubtest.Pull{fork, {Number: 2, Head: "other"}},
	})
	c := client(t, s.Server)
	base, protected, err := c.DefaultBranch(t.Context())
	if base != "rel/1" || !protected || err != nil {
		t.Fatal(base, protected, err)
	}
	for i, body := range []string{strings.Repeat("long\n", 20000), "second"} {
		pr, created, err := c.Propose(t.Context(),
			Proposal{Head: "ralph/x", Base: base, Title: fmt.Sprint("night ", i), Body: body})
		if err != nil || created != (i == 0) || pr.URL == "" {
			t.Fatal(pr, created, err)
		}
	}
	if p := s.Pulls(); len(p) != 3 || p[0] != fork || !p[2].Draft || p[2].Body != "second" || p[2].Title != "night 0" {
		t.Errorf("%+v", p)
	}
}

func TestTokenStaysAtItsOrigin(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("another origin was called")
	}))
	defer other.Close()
	for _, h := range []http.HandlerFunc{
		func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other.URL, http.StatusFound) },
		func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Link", "<"+other.URL+`>; rel="next"`)
			fmt.Fprint(w, "[]")
		},
	} {
		_, err := client(t, httptest.NewServer(h)).Issues(t.Context(), Filter{})
		if err == nil || !strings.Contains(err.Error(), "another origin") {
			t.Errorf("got %v", err)
		}
	}
	if _, err := New(Repo{Owner: "o", Name: "r"}, "http://git.example", token, nil); err == nil {
		t.Error("plain http was accepted")
	}
}

func TestRepliesAreBoundedAndCleaned(t *testing.T) {
	for want, h := range map[string]http.HandlerFunc{
		"larger than": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, maxReply+1)) },
		"longer than": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Link", "<http://"+r.Host+`>; rel="next"`)
			fmt.Fprint(w, "[]")
		},
		"401 for o/r: bad [redacted]": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"message": "\u001b[2Jbad `+token+`"}`, http.StatusUnauthorized)
		},
	} {
		_, err := client(t, httptest.NewServer(h)).Issues(t.Context(), Filter{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
