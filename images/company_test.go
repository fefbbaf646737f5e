//go:build realagents || slow

package images

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/ralph-box/ralph-box/internal/hostnet"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

const companyMirror = "mirror.company.invalid"

// company is a running testdata/company, on the engine's loopback.
type company struct {
	Proxy, CA string
	password  string
	served    sync.Map // the kinds of mirror that were used
}

func startCompany(t *testing.T) *company {
	t.Helper()
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-o", dir, "./testdata/company")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	program, err := os.ReadFile(filepath.Join(dir, "company"))
	must(t, err)
	image := testimage.With(t, testimage.Spec{Files: map[string]testimage.File{
		"/company": {Data: string(program), Mode: 0o755},
		"/roots":   {Data: string(hostnet.New(os.Getenv).AllCAs()), Mode: 0o644},
	}})

	c, api := &company{password: rand.Text()}, testimage.Client(t)
	created, err := api.ContainerCreate(t.Context(), &container.Config{
		Image: image, Entrypoint: []string{"/company"}, Tty: true,
		Env:    []string{"PASSWORD=" + c.password, "SSL_CERT_FILE=/roots"},
		Labels: map[string]string{"ralph-box.test": "company"},
	}, &container.HostConfig{NetworkMode: "host"}, nil, nil, "")
	must(t, err)
	t.Cleanup(func() {
		_ = api.ContainerRemove(context.Background(), created.ID, container.RemoveOptions{Force: true})
	})
	must(t, api.ContainerStart(t.Context(), created.ID, container.StartOptions{}))
	logs, err := api.ContainerLogs(t.Context(), created.ID, container.LogsOptions{ShowStdout: true, Follow: true})
	must(t, err)
	lines := bufio.NewScanner(logs)
	lines.Scan()
	must(t, json.Unmarshal(lines.Bytes(), c))
	go func() {
		defer logs.Close()
		for lines.Scan() {
			c.served.Store(strings.TrimSpace(lines.Text()), true)
		}
	}()
	return c
}

// environ is a host in the company, with its settings spread over the usual files and variables.
func (c *company) environ(t *testing.T) []string {
	t.Helper()
	home := t.TempDir()
	login := "me:" + c.password + "@"
	must(t, os.Mkdir(filepath.Join(home, ".docker"), 0o700))
	for name, text := range map[string]string{
		"ca.pem":              c.CA,
		".docker/config.json": `{"proxies": {"default": {"httpsProxy": "http://` + login + c.Proxy + `"}}}`,
		".condarc":            "channel_alias: https://" + login + companyMirror + "\n",
		".npmrc":              "registry=https://" + companyMirror + "/\n",
	} {
		must(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "NODE_EXTRA_CA_CERTS=" + filepath.Join(home, "ca.pem"),
		hostnet.DebianMirrorVariable + "=https://" + login + companyMirror + "/debian",
	}
}

func (c *company) tokens(context.Context) (map[string]string, error) {
	return map[string]string{"https://" + companyMirror: c.password}, nil
}

// ownDebian is Debian with the builder's labels, so that no other test's layers are taken from the cache.
func ownDebian(t *testing.T, b *Builder) string {
	t.Helper()
	tag := b.tag("test")
	must(t, b.configure(t.Context(), testimage.Debian(t), tag, "", nil))
	return tag
}
