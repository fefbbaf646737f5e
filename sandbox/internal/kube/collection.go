package kube

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"
)

// Collection is the namespace's objects of one kind.
type Collection[T any] struct {
	client *Client
	path   string
}

// Create returns the object as the server stored it.
func (c Collection[T]) Create(ctx context.Context, object T) (T, error) {
	return call[T](ctx, c.client, c.creation(object))
}

func (c Collection[T]) creation(object T) request {
	// Without this, a server drops a field that it does not know.
	strict := url.Values{"fieldValidation": {"Strict"}}
	return request{method: http.MethodPost, path: c.path, query: strict, body: object}
}

func (c Collection[T]) pathOf(name string) string { return c.path + "/" + url.PathEscape(name) }

// Get reads one object.
func (c Collection[T]) Get(ctx context.Context, name string) (T, error) {
	return call[T](ctx, c.client, request{method: http.MethodGet, path: c.pathOf(name)})
}

// Raw reads one object, with all of its fields.
func (c Collection[T]) Raw(ctx context.Context, name string) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c.client, request{method: http.MethodGet, path: c.pathOf(name)})
}

type list[T any] struct {
	Metadata struct{ ResourceVersion string }
	Items    []T
}

// List reads the objects that a label selector matches.
func (c Collection[T]) List(ctx context.Context, selector string) ([]T, error) {
	query := url.Values{"labelSelector": {selector}}
	found, err := call[list[T]](ctx, c.client, request{method: http.MethodGet, path: c.path, query: query})
	return found.Items, err
}

// Delete asks for an object's removal, and that of all it owns. One that is gone is no error.
func (c Collection[T]) Delete(ctx context.Context, name string) error {
	query := url.Values{"propagationPolicy": {"Background"}}
	_, err := call[struct{}](ctx, c.client, request{method: http.MethodDelete, path: c.pathOf(name), query: query})
	if Code(err) == http.StatusNotFound {
		return nil
	}
	return err
}

// SetDeadline changes how long after its start a job ends, and returns the job.
func (c *Client) SetDeadline(ctx context.Context, job string, after time.Duration) (Job, error) {
	var patch struct {
		Spec struct {
			Seconds int64 `json:"activeDeadlineSeconds"`
		} `json:"spec"`
	}
	patch.Spec.Seconds = int64(after.Seconds())
	return call[Job](ctx, c, request{method: http.MethodPatch, path: c.Jobs.pathOf(job), body: patch})
}

// ErrGone marks a pod that has been removed, or replaced by another of its name.
var ErrGone = errors.New("the pod was removed")

// Await returns the first state of a pod that done accepts. With an error, it returns the last that it saw.
func (c *Client) Await(ctx context.Context, pod Pod, done func(Pod) bool) (Pod, error) {
	uid := pod.Metadata.UID
	named := "metadata.name=" + pod.Metadata.Name
	for {
		query := url.Values{"fieldSelector": {named}}
		now, err := call[list[Pod]](ctx, c, request{method: http.MethodGet, path: c.Pods.path, query: query})
		if err != nil {
			return pod, err
		}
		if len(now.Items) != 1 || now.Items[0].Metadata.UID != uid {
			return pod, ErrGone
		}
		pod = now.Items[0]
		if done(pod) {
			return pod, nil
		}
		query.Set("watch", "true")
		query.Set("resourceVersion", now.Metadata.ResourceVersion)
		if finished, err := c.watch(ctx, query, &pod, done); finished || err != nil {
			return pod, err
		}
		select {
		case <-ctx.Done():
			return pod, ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// watch keeps pod up to date. It returns false and no error if the watch broke off, as a server may have it do.
func (c *Client) watch(ctx context.Context, query url.Values, pod *Pod, done func(Pod) bool) (bool, error) {
	body, err := c.open(ctx, request{method: http.MethodGet, path: c.Pods.path, query: query})
	if err != nil {
		return false, err
	}
	defer body.Close()
	for events := json.NewDecoder(body); ; {
		var event struct {
			Type   string
			Object Pod
		}
		if events.Decode(&event) != nil || event.Type == "ERROR" {
			return false, nil // the next list says whether the server is still there
		}
		if event.Object.Metadata.UID != pod.Metadata.UID {
			return false, ErrGone
		}
		*pod = event.Object
		if event.Type == "DELETED" {
			return false, ErrGone
		}
		if done(*pod) {
			return true, nil
		}
	}
}
