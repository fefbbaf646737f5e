package images

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"testing"
)

// headers is a project whose archive holds only the headers.
func headers(list ...tar.Header) Project {
	return Project{Archive: func(_ context.Context, w io.Writer) error {
		tw := tar.NewWriter(w)
		for _, h := range list {
			if err := tw.WriteHeader(&h); err != nil {
				return err
			}
		}
		return nil
	}}
}

func TestArchiveEntriesStayInsideTheCommit(t *testing.T) {
	for _, h := range []tar.Header{
		{Name: "../x"}, {Name: "/etc/x"}, {Name: "a/../../x"},
		{Name: "x", Typeflag: tar.TypeLink, Linkname: "/etc/passwd"}, {Name: "x", Typeflag: tar.TypeChar},
	} {
		_, err := headers(h).digest(t.Context(), ".", nil)
		wantError(t, err, "the commit", "")
	}
}

func TestOversizedContextIsRefusedUnread(t *testing.T) {
	_, err := headers(tar.Header{Name: "big", Size: maxContextBytes + 1}).digest(t.Context(), ".", nil)
	wantError(t, err, "over the limit", ".dockerignore")
}

func TestArchiveThatFailsIsNotTakenForWhole(t *testing.T) {
	lost := errors.New("object missing")
	p := Project{Archive: func(_ context.Context, w io.Writer) error {
		return errors.Join(tar.NewWriter(w).Close(), lost)
	}}
	if _, err := p.digest(t.Context(), ".", nil); !errors.Is(err, lost) {
		t.Errorf("got %v", err)
	}
}

func TestUnpackRefusesSymbolicLinks(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	defer root.Close()
	p := project(map[string]string{".devcontainer/f/install.sh": "-> " + t.TempDir()})
	wantError(t, p.unpack(t.Context(), ".devcontainer", root), "is a symbolic link", "Replace")
}
