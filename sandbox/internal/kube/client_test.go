package kube

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestALoginThatHangsHoldsNoCall(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "browser")
	config := fmt.Sprintf(`
current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:9"}}]
users:
- name: u
  user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: cat, args: [%q]}}
`, pipe)
	file := filepath.Join(dir, "config")
	if err := errors.Join(syscall.Mkfifo(pipe, 0o600), os.WriteFile(file, []byte(config), 0o600)); err != nil {
		t.Fatal(err)
	}
	client, err := New([]string{file}, "boxes")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := client.Pods.Get(ctx, "a")
		ended <- err
	}()
	browser, err := os.OpenFile(pipe, os.O_WRONLY, 0) // which waits until the login has begun
	if err != nil {
		t.Fatal(err)
	}
	defer browser.Close()
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
