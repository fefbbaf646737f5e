package sandbox

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"path"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/guest/guestbin"
	"github.com/ralph-box/ralph-box/internal/guest/link"
)

// install copies the guest, and the folders and the name that the user needs, into a
// container that has never run.
func (d *docker) install(ctx context.Context, id string, s boxSpec) error {
	guest, err := guestbin.Load(ctx, d.info.Arch, d.cfg.CacheDir)
	if err != nil {
		return err
	}
	dir := func(name string, mode int64, owner user) *tar.Header {
		return &tar.Header{Typeflag: tar.TypeDir, Name: name[1:] + "/", Mode: mode, Uid: owner.uid, Gid: owner.gid}
	}
	headers := []*tar.Header{
		dir(path.Dir(link.GuestPath), 0o755, user{}),
		dir(link.VarDir, 0o755, s.user),
		dir(link.VarDir+"/home", 0o755, s.user),
		dir(link.SeedDir, 0o755, s.user),
		dir(link.Workspace, 0o755, s.user),
		dir("/tmp", 0o1777, user{}),
	}
	contents := map[*tar.Header][]byte{}
	addFile := func(name string, mode int64, data []byte) {
		h := &tar.Header{Typeflag: tar.TypeReg, Name: name[1:], Mode: mode, Size: int64(len(data))}
		headers = append(headers, h)
		contents[h] = data
	}
	addFile(link.GuestPath, 0o555, guest)
	if known, ok := d.accounts.Load(accountKey{s.image, s.user.name}); ok {
		accounts := known.(*link.Accounts)
		addFile(link.PasswdPath, 0o644, accounts.Passwd)
		addFile(link.GroupPath, 0o644, accounts.Group)
	}
	archive, in := io.Pipe()
	defer archive.Close()
	go func() {
		w := tar.NewWriter(in)
		for _, h := range headers {
			_ = w.WriteHeader(h) // the writer keeps its first error
			_, _ = w.Write(contents[h])
		}
		in.CloseWithError(w.Close())
	}()
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := d.api.CopyToContainer(ctx, id, "/", archive, container.CopyToContainerOptions{}); err != nil {
		return failed(ctx, "copying the guest into a box", err)
	}
	return nil
}

// furnish copies a service's files, for its user to own, into a container that has never run.
func (d *docker) furnish(ctx context.Context, id string, s boxSpec) error {
	if len(s.files) == 0 {
		return nil
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range s.files {
		name := path.Join("/", f.Path)
		h := &tar.Header{
			Name: name[1:], Mode: 0o644, Size: int64(len(f.Data)), Uid: s.user.uid, Gid: s.user.gid,
			ModTime: time.Now(),
		}
		if f.Folder {
			h.Typeflag = tar.TypeDir
		}
		if f.Folder || f.Executable {
			h.Mode = 0o755
		}
		if err := w.WriteHeader(h); err != nil {
			return err
		}
		_, _ = w.Write(f.Data) // the writer keeps its first error
	}
	if err := w.Close(); err != nil {
		return err
	}
	ctx, cancel := awake.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// As with a mount, a folder may take the place of a symbolic link.
	options := container.CopyToContainerOptions{AllowOverwriteDirWithFile: true}
	if err := d.api.CopyToContainer(ctx, id, "/", &archive, options); err != nil {
		return failed(ctx, "copying a service's files", err)
	}
	return nil
}
