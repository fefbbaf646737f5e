// Package github is a small client for the parts of GitHub's REST API that ralph-box uses:
// issues to import, and the pull request of a ralph branch.
//
// The token goes to the base URL's origin and nowhere else, and replies are bounded. The caller
// chooses the base URL, and so decides which host deserves the token.
package github

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/clean"
)

const (
	maxReply = 32 << 20 // a page of 100 issues with the longest bodies
	maxList  = 256 << 20
	maxPages = 1000
)

// Client calls the API for one repository.
type Client struct {
	repo  Repo
	base  *url.URL
	token string
	http  http.Client
	clean *clean.Cleaner
}

// New returns a client for repo at baseURL, such as [Repo.APIURL]. The token may be empty, to read
// a public repository, and httpClient may be nil.
func New(repo Repo, baseURL, token string, httpClient *http.Client) (*Client, error) {
	base, err := url.Parse(strings.TrimRight(baseURL, "/"))
	if err != nil || !mayCarryToken(base) {
		return nil, hint.Errorf("give an address such as https://HOST/api/v3",
			"the GitHub API address must be https, or http on loopback, with no user name")
	}
	if !repo.valid() {
		return nil, hint.Errorf(fixRepo, "%q is not a repository's name", repo.String())
	}
	token = strings.TrimSpace(token)
	c := &Client{repo: repo, base: base, token: token, clean: clean.New(token)}
	if httpClient != nil {
		c.http = *httpClient
	}
	if c.http.Timeout == 0 {
		c.http.Timeout = time.Minute
	}
	c.http.CheckRedirect = func(req *http.Request, via []*http.Request) error {
		if len(via) >= 5 || req.Method != via[0].Method {
			return errors.New("refused a redirect that loops or drops the request")
		}
		return c.checkOrigin(req.URL)
	}
	return c, nil
}

// mayCarryToken reports whether an address names a host and no user, and is https or else http on loopback.
func mayCarryToken(u *url.URL) bool {
	private := u.Scheme == "https" || (u.Scheme == "http" && isLoopback(u.Hostname()))
	return private && u.Host != "" && u.User == nil
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && addr.IsLoopback())
}

func (c *Client) checkOrigin(u *url.URL) error {
	if u.Scheme != c.base.Scheme || !strings.EqualFold(u.Host, c.base.Host) {
		return fmt.Errorf("refused to follow the API to another origin, %q", u.Host)
	}
	return nil
}

// address is the URL of a path, already escaped, under the repository.
func (c *Client) address(path string, query url.Values) string {
	u := c.base.String() + "/repos/" + c.repo.String() + path
	if len(query) > 0 {
		u += "?" + query.Encode()
	}
	return u
}

// send makes one request, and returns a successful reply's body and header.
func (c *Client) send(ctx context.Context, method, address string, body []byte) ([]byte, http.Header, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	if err := c.checkOrigin(req.URL); err != nil {
		return nil, nil, err
	}
	req.Header.Set("Accept", "application/vnd.github+json")
	req.Header.Set("User-Agent", "ralph-box")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, nil, hint.Errorf("check the network and the API address", "calling GitHub: %w", err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("reading GitHub's reply: %w", err)
	case len(data) > maxReply:
		return nil, nil, fmt.Errorf("GitHub's reply is larger than %d MiB", maxReply>>20)
	case resp.StatusCode/100 != 2:
		return nil, nil, c.refusal(resp, data)
	}
	return data, resp.Header, nil
}

func (c *Client) refusal(resp *http.Response, data []byte) error {
	var reply struct {
		Message string
		Errors  []struct{ Message string }
	}
	_ = json.Unmarshal(data, &reply) // a proxy's page has no message; the status will do
	for _, e := range reply.Errors[:min(len(reply.Errors), 3)] {
		reply.Message += ": " + e.Message
	}
	fix := "try again later"
	namesALimit := resp.Header.Get("X-RateLimit-Remaining") == "0" || resp.Header.Get("Retry-After") != ""
	switch code := resp.StatusCode; {
	case code == http.StatusTooManyRequests, code == http.StatusForbidden && namesALimit:
		fix = "wait for the rate limit to reset; a token in GITHUB_TOKEN raises it"
	case code == http.StatusUnauthorized:
		fix = "put a valid token in GITHUB_TOKEN"
	case code == http.StatusForbidden || code == http.StatusNotFound:
		fix = "check the repository's name, and that GITHUB_TOKEN may read its issues and write its pull requests"
	case code == http.StatusUnprocessableEntity:
		fix = "check that the branch is pushed and has new commits, and that the repository allows draft pull requests"
	}
	return hint.Errorf(fix, "GitHub answered %d for %s: %s", resp.StatusCode, c.repo, c.clean.Line(reply.Message, 300))
}

func decode[T any](data []byte) (v T, err error) {
	if err := json.Unmarshal(data, &v); err != nil {
		return v, hint.Errorf("check the API address", "the reply is not GitHub's: %w", err)
	}
	return v, nil
}

func call[T any](ctx context.Context, c *Client, method, path string, body []byte) (v T, err error) {
	data, _, err := c.send(ctx, method, c.address(path, nil), body)
	if err != nil {
		return v, err
	}
	return decode[T](data)
}

var nextLink = regexp.MustCompile(`<([^>]*)>\s*;\s*rel="next"`)

// each visits the elements of every page of a list, until visit returns false.
func each[T any](ctx context.Context, c *Client, path string, query url.Values, visit func(T) bool) error {
	query.Set("per_page", "100")
	address := c.address(path, query)
	size := 0
	for pages := 0; pages < maxPages && size < maxList; pages++ {
		data, header, err := c.send(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		page, err := decode[[]T](data)
		if err != nil {
			return err
		}
		for _, v := range page {
			if !visit(v) {
				return nil
			}
		}
		next := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
		if next == nil {
			return nil
		}
		address = next[1]
		size += len(data)
	}
	return hint.Errorf("narrow it with --labels, --milestone or --limit",
		"the list is longer than %d pages or %d MiB", maxPages, maxList>>20)
}
