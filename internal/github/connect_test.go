package github

import (
	"strings"
	"testing"
)

func TestTheTokenGoesOnlyWhereTheOperatorSaid(t *testing.T) {
	type vars = map[string]string
	for _, c := range []struct {
		remote string
		env    vars
		want   string // the API's address for the repository, or part of the refusal
	}{
		{"git@github.com:o/r.git", vars{}, "https://api.github.com/repos/o/r"},
		{"git@github.com:o/r.git", vars{"GH_HOST": "ghe.example"}, "https://api.github.com/repos/o/r"},
		{"https://ghe.example/o/r", vars{"GH_HOST": "GHE.example"}, "https://ghe.example/api/v3/repos/o/r"},
		{"https://other.example/o/r", vars{"GITHUB_API_URL": "https://ghe.example/api/v3"},
			"https://ghe.example/api/v3/repos/o/r"},
		{"/srv/mirror.git", vars{"GITHUB_REPOSITORY": "a/b"}, "https://api.github.com/repos/a/b"},
		{"https://other.example/o/r", vars{}, "gets no GitHub token"},
		{"https://other.example/o/r", vars{"GH_HOST": "ghe.example", "GITHUB_REPOSITORY": "a/b"},
			"gets no GitHub token"},
		{"https://github.com.other.example/o/r", vars{}, "gets no GitHub token"},
		{"https://github.com@other.example/o/r", vars{}, "gets no GitHub token"},
		{"https://other.ghe.com/o/r", vars{}, "gets no GitHub token"},
		{"/srv/mirror.git", vars{}, "does not name a GitHub repository"},
		{"git@github.com:o/r.git", vars{"GITHUB_TOKEN": " "}, "no GitHub token"},
	} {
		if c.env["GITHUB_TOKEN"] == "" {
			c.env["GITHUB_TOKEN"] = "a-token"
		}
		var got string
		if client, err := ForRemote(c.remote, func(name string) string { return c.env[name] }); err != nil {
			got = err.Error()
		} else {
			got = client.address("", nil)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s with %v: got %q, want %q", c.remote, c.env, got, c.want)
		}
	}
}
