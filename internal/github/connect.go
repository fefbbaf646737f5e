package github

import (
	"cmp"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// ForRemote returns a client, with the operator's token, for the repository behind a git remote.
// A remote that names no repository, such as a local mirror, is taken to be GITHUB_REPOSITORY.
func ForRemote(remoteURL string, getenv func(string) string) (*Client, error) {
	repo, err := ParseRemote(remoteURL)
	if name := getenv("GITHUB_REPOSITORY"); err != nil && name != "" {
		repo, err = ParseRemote("https://" + cmp.Or(getenv("GH_HOST"), "github.com") + "/" + name)
	}
	if err != nil {
		return nil, hint.Errorf(
			"choose a remote on GitHub with --remote, or set GITHUB_REPOSITORY to OWNER/NAME", "%w", err)
	}
	c, err := ForRepo(repo, getenv)
	if err == nil && c.token == "" {
		return nil, hint.Errorf("put one that may write pull requests in GITHUB_TOKEN, such as that of `gh auth token`",
			"there is no GitHub token")
	}
	return c, err
}

// ForRepo returns a client with the operator's token, if there is one.
//
// A repository's remotes may be a stranger's, so it calls only github.com, or the host that
// GITHUB_API_URL or GH_HOST names.
func ForRepo(repo Repo, getenv func(string) string) (*Client, error) {
	api := getenv("GITHUB_API_URL")
	if api == "" && repo.Host != "github.com" && !strings.EqualFold(repo.Host, getenv("GH_HOST")) {
		return nil, hint.Errorf(
			"if it is your GitHub Enterprise host, set GH_HOST to it; another forge has only --push",
			"the remote is on %s, which gets no GitHub token", repo.Host)
	}
	return New(repo, cmp.Or(api, repo.APIURL()), cmp.Or(getenv("GH_TOKEN"), getenv("GITHUB_TOKEN")), nil)
}

// Repo is the client's repository.
func (c *Client) Repo() Repo { return c.repo }
