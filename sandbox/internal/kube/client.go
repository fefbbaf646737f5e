// Package kube is the little of Kubernetes' API that boxes need: pods, claims,
// jobs and exec, in one namespace.
//
// It reaches only the server that a kubeconfig's current context names. It never
// falls back to a pod's service account, or to a default address.
package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ralph-box/ralph-box/internal/hint"
)

const maxStatus = 64 << 10

// Client is safe for concurrent use.
type Client struct {
	Pods   Collection[Pod]
	Claims Collection[Claim]
	Jobs   Collection[Job]

	namespace string
	config    *rest.Config
	server    *url.URL
	http      *http.Client
}

// ConfigFiles lists the kubeconfig files that an environment names, as kubectl would.
func ConfigFiles(getenv func(string) string) []string {
	files := slices.DeleteFunc(filepath.SplitList(getenv("KUBECONFIG")), func(name string) bool { return name == "" })
	if home := getenv("HOME"); len(files) == 0 && home != "" {
		return []string{filepath.Join(home, ".kube", "config")}
	}
	return files
}

// New reads kubeconfig files. It sends nothing.
func New(files []string, namespace string) (*Client, error) {
	const fix = "point KUBECONFIG at your cluster's kubeconfig, and pick its context with `kubectl config use-context`"
	merged, err := (&clientcmd.ClientConfigLoadingRules{Precedence: files}).Load()
	if err != nil {
		return nil, hint.Errorf(fix, "cannot read the kubeconfig: %w", err)
	}
	if merged.CurrentContext == "" {
		return nil, hint.Errorf(fix, "no kubeconfig with a current context was found (looked at: %s)",
			strings.Join(files, ", "))
	}
	current := clientcmd.NewNonInteractiveClientConfig(*merged, "", &clientcmd.ConfigOverrides{}, nil)
	config, err := current.ClientConfig()
	if err != nil {
		return nil, hint.Errorf(fix, "the kubeconfig's context %q cannot be used: %w", merged.CurrentContext, err)
	}
	config.UserAgent = "ralph-box"
	if config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable = true // the terminal is the run's
	}
	c := &Client{namespace: namespace, config: config}
	c.server, _, err = rest.DefaultServerUrlFor(config)
	if err == nil {
		c.http, err = rest.HTTPClientFor(config)
	}
	if err != nil {
		return nil, hint.Errorf(fix, "the kubeconfig's context %q cannot be used: %w", merged.CurrentContext, err)
	}
	// A copy, since it may be the default client. The login would follow a redirect to any host.
	c.http = &http.Client{
		Transport:     c.http.Transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	in := "/namespaces/" + namespace
	c.Pods = Collection[Pod]{c, "/api/v1" + in + "/pods"}
	c.Claims = Collection[Claim]{c, "/api/v1" + in + "/persistentvolumeclaims"}
	c.Jobs = Collection[Job]{c, "/apis/batch/v1" + in + "/jobs"}
	return c, nil
}

// Server is the API server's address, for people.
func (c *Client) Server() string { return c.server.Redacted() }

// Close drops the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Refusal is the API server's own answer that it did not do what was asked.
type Refusal struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (r *Refusal) Error() string { return r.Message }

// Code returns the HTTP status of a Refusal, and 0 for any other error.
func Code(err error) int {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Code
	}
	return 0
}

func (c *Client) address(path string, query url.Values) string {
	address := c.server.JoinPath(path)
	address.RawQuery = query.Encode()
	return address.String()
}

type request struct {
	method, path string
	query        url.Values
	body         any
}

// open returns the body of a successful answer.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	var body bytes.Buffer
	if r.body != nil {
		if err := json.NewEncoder(&body).Encode(r.body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, c.address(r.path, r.query), &body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Content-Type", "application/json")
	if r.method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := unlessCancelled(ctx,
		func() (*http.Response, error) { return c.http.Do(req) },
		func(late *http.Response) io.Closer { return late.Body })
	if err != nil {
		return nil, err
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	refusal := &Refusal{Message: "the server answered " + resp.Status}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxStatus)).Decode(refusal) // a proxy may answer with a page
	refusal.Code = resp.StatusCode
	return nil, refusal
}

func call[T any](ctx context.Context, c *Client, r request) (answer T, err error) {
	body, err := c.open(ctx, r)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("reading the server's answer: %w", err)
	}
	return answer, nil
}

// Version returns the server's release, such as v1.34.3.
func (c *Client) Version(ctx context.Context) (string, error) {
	v, err := call[struct{ GitVersion string }](ctx, c, request{method: http.MethodGet, path: "/version"})
	return v.GitVersion, err
}

// Right is one thing that a user may do in the namespace.
type Right struct {
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
}

func (r Right) String() string {
	return strings.TrimSuffix(r.Verb+" "+r.Resource+"/"+r.Subresource, "/")
}

// May asks whether the user has a right. Every user may ask.
func (c *Client) May(ctx context.Context, r Right) (bool, error) {
	type attributes struct {
		Right
		Namespace string `json:"namespace"`
	}
	var review struct {
		Spec struct {
			Attributes attributes `json:"resourceAttributes"`
		} `json:"spec"`
	}
	review.Spec.Attributes = attributes{r, c.namespace}
	const path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
	answer, err := call[struct{ Status struct{ Allowed bool } }](ctx, c,
		request{method: http.MethodPost, path: path, body: review})
	return answer.Status.Allowed, err
}
