package testimage

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// MavenRepository returns the folder of a real Maven repository, from Debian 12's packages: Maven's plugins for
// `mvn test`, JUnit and Commons Lang. It is kept in the user's cache. The first call needs mmdebstrap and Debian's
// archive, so only tests under a build tag may use it.
func MavenRepository(tb testing.TB) string {
	tb.Helper()
	must := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	caches, err := os.UserCacheDir()
	must(err)
	root := filepath.Join(caches, "ralph-box-tests", "debian-maven")
	repository := filepath.Join(root, "usr", "share", "maven-repo")
	must(os.MkdirAll(filepath.Dir(root), 0o700))
	lock := flock.New(root + ".lock")
	must(lock.Lock())
	defer lock.Close()
	if _, err := os.Stat(repository); err == nil {
		return repository
	}

	partial := root + ".partial"
	must(os.RemoveAll(partial))
	extract := exec.CommandContext(tb.Context(), "mmdebstrap", "--variant=extract",
		"--include=libsurefire-java,libmaven-compiler-plugin-java,libmaven-resources-plugin-java,junit5,"+
			"libcommons-lang3-java", "bookworm", partial)
	if out, err := extract.CombinedOutput(); err != nil {
		tb.Fatalf("unpacking Debian's Java libraries (this needs mmdebstrap): %v\n%s", err, out)
	}
	must(os.Rename(partial, root))
	return repository
}
