package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// refusesFor fails the test unless err names that requirement and no other, with a fix.
func refusesFor(t *testing.T, err error, requirement string) {
	t.Helper()
	if err == nil || !strings.HasSuffix(err.Error(), ": "+requirement) || hint.Fix(err) == "" {
		t.Errorf("want a refusal for %q, with a fix; got %v", requirement, err)
	}
}

func TestEachSettingOfACreatedBoxIsVerified(t *testing.T) {
	e := &docker{Engine: &Engine{cfg: Config{Memory: 1 << 30, Pids: 100, Runtime: "runsc"}, info: Info{CPUs: 2}}}
	e.Supply([]Kit{{Name: "claude", Volume: "kit"}})
	spec := boxSpec{role: roleAgent, user: defaultUser}
	type made = container.InspectResponse
	verify := func(change func(*made)) error {
		cfg, host := e.configure(spec)
		m := made{ContainerJSONBase: &container.ContainerJSONBase{HostConfig: host}, Config: cfg}
		m.Mounts = []container.MountPoint{{Type: mount.TypeVolume, Name: "kit", Destination: KitsDir + "/claude"}}
		change(&m)
		cfg, host = e.configure(spec)
		return verifyCreated(cfg, host, m)
	}
	must(t, verify(func(*made) {}))
	for _, c := range []struct {
		requirement string
		change      func(*made)
	}{
		{"no network", func(m *made) { m.HostConfig.NetworkMode = "bridge" }},
		{"no capabilities", func(m *made) { m.HostConfig.CapDrop = nil }},
		{"no capabilities", func(m *made) { m.HostConfig.CapAdd = []string{"NET_RAW"} }},
		{"no capabilities", func(m *made) { m.HostConfig.Privileged = true }},
		{"no-new-privileges", func(m *made) { m.HostConfig.SecurityOpt = []string{"no-new-privileges:false"} }},
		{"seccomp", func(m *made) {
			m.HostConfig.SecurityOpt = append(m.HostConfig.SecurityOpt, "seccomp=unconfined")
		}},
		{"private namespaces", func(m *made) { m.HostConfig.PidMode = "host" }},
		{"private namespaces", func(m *made) { m.HostConfig.PidMode = "container:other" }},
		{"private namespaces", func(m *made) { m.HostConfig.IpcMode = "host" }},
		{"private namespaces", func(m *made) { m.HostConfig.IpcMode = "container:other" }},
		{"private namespaces", func(m *made) { m.HostConfig.UTSMode = "host" }},
		{"no host path or device", func(m *made) {
			m.Mounts = append(m.Mounts, container.MountPoint{Type: mount.TypeBind})
		}},
		{"the agent's volume, read-only", func(m *made) { m.Mounts[0].RW = true }},
		{"the agent's volume, read-only", func(m *made) { m.Mounts = nil }},
		{"no host path or device", func(m *made) { m.HostConfig.Devices = []container.DeviceMapping{{}} }},
		{"the memory limit", func(m *made) { m.HostConfig.Memory = 0 }},
		{"the process limit", func(m *made) { m.HostConfig.PidsLimit = nil }},
		{"the process limit", func(m *made) { m.HostConfig.PidsLimit = new(int64(101)) }},
		{"the CPU limit", func(m *made) { m.HostConfig.NanoCPUs = 0 }},
		{"no log", func(m *made) { m.HostConfig.LogConfig.Type = "json-file" }},
		{"the runtime", func(m *made) { m.HostConfig.Runtime = "runc" }},
		{"the user", func(m *made) { m.Config.User = "" }},
		{"no health check", func(m *made) { m.Config.Healthcheck.Test = []string{"CMD", "true"} }},
	} {
		refusesFor(t, verify(c.change), c.requirement)
	}
	if verify(func(m *made) { m.HostConfig = nil }) == nil {
		t.Error("a box that the engine does not describe was accepted")
	}
}

func TestEachFactOfARunningBoxIsVerified(t *testing.T) {
	must(t, verifyRunning(&link.Facts{NoNewPrivs: true, Seccomp: true}, ""))
	must(t, verifyRunning(&link.Facts{NoNewPrivs: true}, "runsc"))
	for requirement, facts := range map[string]link.Facts{
		"loopback as its only interface": {NoNewPrivs: true, Seccomp: true, Interfaces: []string{"eth0"}},
		"an empty capability set":        {NoNewPrivs: true, Seccomp: true, Capabilities: 1},
		"no-new-privileges":              {Seccomp: true},
		"a read-only mount of the agent": {NoNewPrivs: true, Seccomp: true, WritableKit: true},
		"a seccomp filter":               {NoNewPrivs: true},
	} {
		refusesFor(t, verifyRunning(&facts, ""), requirement)
	}
}

// droppingEngine puts a proxy before the engine that takes a field out of each new
// container's HostConfig. With hide, inspection still shows what was asked for.
func droppingEngine(t *testing.T, field string, hide bool) func(*Config) {
	var dropped atomic.Pointer[json.RawMessage]
	swap := func(body io.Reader, value json.RawMessage) (changed io.ReadCloser, size int64, old json.RawMessage) {
		var whole, host map[string]json.RawMessage
		err := errors.Join(json.NewDecoder(body).Decode(&whole), json.Unmarshal(whole["HostConfig"], &host))
		if err != nil {
			t.Error(err)
			return http.NoBody, 0, nil
		}
		old, host[field] = host[field], value
		whole["HostConfig"], _ = json.Marshal(host)
		data, _ := json.Marshal(whole)
		return io.NopCloser(strings.NewReader(string(data))), int64(len(data)), old
	}
	return func(cfg *Config) {
		dial := cfg.Dial
		server := httptest.NewServer(&httputil.ReverseProxy{
			Transport: &http.Transport{
				DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
			},
			Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine"
				if strings.HasSuffix(r.In.URL.Path, "/containers/create") {
					var old json.RawMessage
					r.Out.Body, r.Out.ContentLength, old = swap(r.In.Body, nil)
					dropped.Store(&old)
				}
			},
			ModifyResponse: func(r *http.Response) error {
				path := r.Request.URL.Path
				describes := strings.Contains(path, "/containers/") && strings.HasSuffix(path, "/json")
				if hide && describes && !strings.HasSuffix(path, "/containers/json") {
					defer r.Body.Close()
					r.Body, r.ContentLength, _ = swap(r.Body, *dropped.Load())
					r.Header.Del("Content-Length")
				}
				return nil
			},
		})
		t.Cleanup(server.Close)
		cfg.Dial = func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		}
	}
}

func TestAnEngineThatDropsASettingIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		field       string
		hide        bool
		requirement string
	}{
		{"PidsLimit", false, "the process limit"},
		{"CapDrop", true, "an empty capability set"},
		{"SecurityOpt", true, "no-new-privileges"},
	} {
		t.Run(c.field, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, testimage.Shell(t), droppingEngine(t, c.field, c.hide))
			f.spec.Progress = func(step string) { t.Errorf("it got as far as %s", step) }
			_, _, err := f.engine.Prepare(t.Context(), f.spec)
			refusesFor(t, err, c.requirement)
		})
	}
}
