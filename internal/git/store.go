package git

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
)

const (
	packHeaderSize = 12
	// maxLooseObjects is how many objects are stored loose rather than as a
	// pack. A pack for every pass would slow each later git process.
	maxLooseObjects = 32
)

// quarantined calls f with a git that writes its objects to dir, a folder that is removed afterwards.
// Several may be in use, by any process. One that is alone also removes those that a crash left.
func (p *Private) quarantined(f func(q runner, dir string) error) error {
	parent := filepath.Join(p.dir, "quarantine")
	lock := flock.New(filepath.Join(p.dir, "HEAD"), flock.SetFlag(os.O_RDWR)) // a file that is never replaced
	tidy := func() {
		if alone, _ := lock.TryLock(); alone {
			_ = os.RemoveAll(parent) // a dead run's git may still be writing there
			_ = lock.Unlock()
		}
	}
	tidy()
	if err := lock.RLock(); err != nil {
		return err
	}
	defer tidy()
	defer lock.Close()
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return f(p.git.borrowing(dir, filepath.Join(p.dir, "objects")), dir)
}

// adopt moves the pack in dir into the repository. Git sees a pack once it has
// its index, so that goes last.
func (p *Private) adopt(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, suffix := range []string{".pack", ".idx"} {
		for _, e := range entries {
			if strings.HasSuffix(e.Name(), suffix) {
				to := filepath.Join(p.dir, "objects", "pack", e.Name())
				if err := os.Rename(filepath.Join(dir, e.Name()), to); err != nil {
					return err
				}
			}
		}
	}
	return p.sync("objects/pack")
}

// writeObject stores a loose object, whose id has the same format as like.
func (p *Private) writeObject(kind string, data []byte, like ID) (ID, error) {
	hash := sha256.New()
	if len(like) == 2*sha1.Size {
		hash = sha1.New()
	}
	var deflated bytes.Buffer
	z := zlib.NewWriter(&deflated)
	w := io.MultiWriter(hash, z)
	fmt.Fprintf(w, "%s %d\x00", kind, len(data))
	_, err := w.Write(data)
	if errors.Join(err, z.Close()) != nil {
		return "", errors.New("cannot compress an object")
	}
	id := hex.EncodeToString(hash.Sum(nil))
	file := filepath.Join(p.dir, "objects", id[:2], id[2:])
	if _, err := os.Stat(file); err == nil {
		return ID(id), nil
	}
	if err := os.Mkdir(filepath.Dir(file), 0o700); err == nil {
		if err := p.sync("objects"); err != nil {
			return "", err
		}
	}
	return ID(id), atomicfile.Write(file, deflated.Bytes(), 0o400)
}
