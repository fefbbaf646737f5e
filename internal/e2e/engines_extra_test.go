//go:build extra

package e2e

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func engineSocket(p *project) string {
	where, err := endpoint.Resolve(os.Getenv)
	p.must(err)
	socket, local := strings.CutPrefix(where.Host, "unix://")
	if !local {
		p.t.Fatalf("this test needs a local engine, not %s", where.Host)
	}
	return socket
}

func TestARunOverSSH(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	dir := p.At(t.TempDir())
	for _, name := range []string{"host", "user"} {
		p.must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", dir.Path(name)).Run())
	}
	docker, err := exec.LookPath("docker")
	p.must(err)
	ssh, err := exec.LookPath("ssh")
	p.must(err)
	p.must(os.MkdirAll("/run/sshd", 0o755)) // sshd's empty folder, which only its service would make
	// The forced command keeps the account's shell profile from choosing the engine or the program.
	dir.Write("sshd_config",
		fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %s\nStrictModes no\nUsePAM no\nAuthenticationMethods publickey\n"+
			"PermitUserRC no\n"+
			"DisableForwarding yes\nSetEnv HOME=%s\nForceCommand env -i PATH=%s $SSH_ORIGINAL_COMMAND\n",
			dir.Path("host"), dir.Path("user.pub"), dir.Dir, filepath.Dir(docker)))
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	p.must(err)
	t.Cleanup(func() { listener.Close() })
	go func() { // an sshd for each connection, as inetd would start
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			socket, _ := conn.File()
			sshd := exec.CommandContext(t.Context(), "/usr/sbin/sshd", "-i", "-q", "-f", dir.Path("sshd_config"))
			sshd.Stdin, sshd.Stdout, sshd.Env = socket, socket, []string{}
			if sshd.Start() == nil {
				go func() { _ = sshd.Wait() }()
			}
			socket.Close()
			conn.Close()
		}
	}()
	// ssh reads the account's own ~/.ssh whatever HOME says, so a wrapper names another configuration.
	dir.Write("bin/ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F %s \"$@\"\n", ssh, dir.Path("ssh_config")))
	dir.Write("ssh_config",
		fmt.Sprintf("IdentityFile %s\nIdentitiesOnly yes\nIdentityAgent none\nKexAlgorithms curve25519-sha256\n"+
			"HostKeyAlias engine\nUserKnownHostsFile %s\n",
			dir.Path("user"), dir.Path("known_hosts")))
	host := "ssh://" + listener.Addr().String() + engineSocket(p)
	p.env = append(p.engineFreeEnv(), "DOCKER_HOST="+host, "PATH="+dir.Path("bin")+":"+os.Getenv("PATH"))

	p.do(p.runArgs(honest)...).ends(5, "refused").says("Host key verification failed", "a known host key")
	dir.Write("known_hosts", "engine "+dir.Read("host.pub"))
	remoteRun(p, host)
}

func TestARunFromInsideAContainer(t *testing.T) {
	t.Parallel()
	p := newProject(t, "one")
	api, ctx := testimage.Client(t), t.Context()
	made, err := api.ContainerCreate(ctx, &container.Config{
		Image: p.image, WorkingDir: "/in/repo", Env: []string{"HOME=/in/home", "RALPH_BOX_NO_PULL=1"},
		Labels: map[string]string{"ralph-box.test": "outer"},
		Entrypoint: []string{
			"sh", "-ec", `/in/ralph-box "$@"; git show ralph/plan:one.txt | sed 's/^/landed: /'`, "sh",
		}, Cmd: p.runArgs(honest),
	}, &container.HostConfig{
		NetworkMode: "none",
		Mounts:      []mount.Mount{{Type: mount.TypeBind, Source: engineSocket(p), Target: "/var/run/docker.sock"}},
	}, nil, nil, "")
	p.must(err)
	t.Cleanup(func() {
		p.must(api.ContainerRemove(context.Background(), made.ID, container.RemoveOptions{Force: true}))
	})

	// No path in the container is one of the engine's host. The state folder brings the owner's id and the guest.
	stage := t.TempDir()
	p.must(exec.Command("sh", "-ec", `mkdir "$0/in"; cd "$0/in"; cp -rL "$1" repo; cp -rL "$2" home; cp "$3" ralph-box`,
		stage, p.Dir, p.home, binary).Run())
	var archive, output bytes.Buffer
	w := tar.NewWriter(&archive)
	p.must(w.AddFS(os.DirFS(stage)))
	p.must(w.Close())
	p.must(api.CopyToContainer(ctx, made.ID, "/", &archive, container.CopyToContainerOptions{}))
	attached, err := api.ContainerAttach(ctx, made.ID,
		container.AttachOptions{Stream: true, Stdout: true, Stderr: true})
	p.must(err)
	defer attached.Close()
	p.must(api.ContainerStart(ctx, made.ID, container.StartOptions{}))
	_, err = stdcopy.StdCopy(&output, &output, attached.Reader)
	p.must(err)
	contains(t, output.String(), `"exit_reason": "complete"`, "landed: done")
	if left := p.leftovers(); len(left) > 0 {
		t.Errorf("the run left %+v", left)
	}
}
