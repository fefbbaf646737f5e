package github

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

const fixRepo = "name the repository as OWNER/NAME, or give it a remote such as https://github.com/OWNER/NAME"

// Repo is a repository on github.com or on a GitHub Enterprise host.
type Repo struct{ Host, Owner, Name string }

func (r Repo) String() string { return r.Owner + "/" + r.Name }

var (
	namePart = regexp.MustCompile(`^[\w.-]*[\w-][\w.-]*$`)
	hostName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*(:\d+)?$`)
	scpLike  = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]+):(.*)$`)
)

func (r Repo) valid() bool { return namePart.MatchString(r.Owner) && namePart.MatchString(r.Name) }

// ParseRemote reads a git remote's URL in any of its forms, or OWNER/NAME for github.com.
// A remote may hold a password, so the error does not repeat it.
func ParseRemote(remote string) (Repo, error) {
	remote = strings.TrimSpace(remote)
	var host, path string
	if strings.Contains(remote, "://") {
		if u, err := url.Parse(remote); err == nil && u.Scheme != "file" {
			host = u.Hostname()
			path = u.Path
			if u.Scheme == "https" { // the port of ssh or git says nothing of the API's
				host = strings.TrimSuffix(u.Host, ":443")
			}
		}
	} else if m := scpLike.FindStringSubmatch(remote); m != nil {
		host, path = m[1], m[2]
	} else if !strings.HasPrefix(remote, "/") && !strings.HasPrefix(remote, ".") {
		host = "github.com"
		path = remote
	}
	r := Repo{Host: strings.ToLower(host)}
	if r.Host == "ssh.github.com" || r.Host == "www.github.com" {
		r.Host = "github.com"
	}
	r.Owner, r.Name, _ = strings.Cut(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "/")
	if !r.valid() || !hostName.MatchString(r.Host) {
		return Repo{}, hint.Errorf(fixRepo, "the remote does not name a GitHub repository")
	}
	return r, nil
}

// APIURL is where the repository's host serves its API. Any host can be a remote, so send a
// github.com token only when Host is github.com.
func (r Repo) APIURL() string {
	if r.Host == "github.com" || strings.HasSuffix(r.Host, ".ghe.com") {
		return "https://api." + r.Host
	}
	return "https://" + r.Host + "/api/v3"
}
