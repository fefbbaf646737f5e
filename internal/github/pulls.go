package github

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// maxBody is GitHub's limit on a pull request's body, which it counts in characters.
const maxBody = 65536

// PullRequest is an open pull request.
type PullRequest struct {
	Number int    `json:"number"`
	URL    string `json:"html_url"`
	Draft  bool   `json:"draft"`
}

// Proposal is what a branch's pull request should say. The caller has made its text inert.
type Proposal struct {
	Head  string `json:"head,omitempty"` // a pushed branch of this repository
	Base  string `json:"base,omitempty"`
	Title string `json:"title,omitempty"`
	Body  string `json:"body"` // cut, with a notice, if GitHub would refuse it
}

// FindPullRequest returns the open pull request from this repository's branch, if it has one.
func (c *Client) FindPullRequest(ctx context.Context, branch string) (pr PullRequest, found bool, err error) {
	type wireRepo struct{ ID int64 }
	type wirePull struct {
		PullRequest
		Head, Base struct {
			Ref  string
			Repo wireRepo
		}
	}
	query := url.Values{"state": {"open"}, "head": {c.repo.Owner + ":" + branch}}
	err = each(ctx, c, "/pulls", query, func(w wirePull) bool {
		// Do not rely on the filter: a fork's branch of the same name is somebody else's.
		found = w.Head.Ref == branch && w.Head.Repo == w.Base.Repo
		if found {
			pr = w.PullRequest
		}
		return !found
	})
	pr.URL = c.clean.Line(pr.URL, 0)
	return pr, found, err
}

// Propose opens a draft pull request for the branch or, if one is open, replaces its body alone.
func (c *Client) Propose(ctx context.Context, p Proposal) (pr PullRequest, created bool, err error) {
	pr, found, err := c.FindPullRequest(ctx, p.Head)
	if err != nil {
		return PullRequest{}, false, err
	}
	request := struct {
		Proposal
		Draft bool `json:"draft,omitempty"`
	}{Proposal: Proposal{Body: fitBody(p.Body)}}
	method := http.MethodPatch
	path := "/pulls/" + strconv.Itoa(pr.Number)
	if !found {
		method = http.MethodPost
		path = "/pulls"
		request.Head = p.Head
		request.Base = p.Base
		request.Title = c.clean.Line(p.Title, 256)
		request.Draft = true
	}
	body, err := json.Marshal(request)
	if err != nil {
		return PullRequest{}, false, err
	}
	pr, err = call[PullRequest](ctx, c, method, path, body)
	pr.URL = c.clean.Line(pr.URL, 0)
	return pr, err == nil && !found, err
}

// fitBody cuts at a line's end, so that no code span is left open.
func fitBody(body string) string {
	const notice = "\n\n(Cut short here. The whole report is in the run's record.)"
	if len(body) <= maxBody {
		return body
	}
	body = body[:maxBody-len(notice)]
	return body[:max(strings.LastIndexByte(body, '\n'), 0)] + notice
}

// DefaultBranch returns the repository's default branch, and whether GitHub reports it as protected.
func (c *Client) DefaultBranch(ctx context.Context) (name string, protected bool, err error) {
	repo, err := call[struct {
		DefaultBranch string `json:"default_branch"`
	}](ctx, c, http.MethodGet, "", nil)
	if err != nil {
		return "", false, err
	}
	name = repo.DefaultBranch
	if name == "" || name != c.clean.Line(name, 0) {
		return "", false, errors.New("GitHub named no usable default branch")
	}
	branch, err := call[struct{ Protected bool }](ctx, c, http.MethodGet, "/branches/"+url.PathEscape(name), nil)
	return name, branch.Protected, err
}
