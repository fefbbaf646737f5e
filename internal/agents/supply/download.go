package supply

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
)

const (
	maxDownload   = 1 << 30
	progressEvery = 3 * time.Second
)

// download makes sure that dir holds the archive, with the right digest.
func (s *Supplier) download(ctx context.Context, r recipe, a archive, dir string) (err error) {
	whose := "this ralph-box pins"
	if a.digest == "" {
		whose = "the registry gives"
		a.digest, err = s.askDigest(ctx, r, a)
		if err != nil {
			return err
		}
	}
	path := filepath.Join(dir, a.file())
	if got, err := a.digest.ofFile(path); err == nil && got == a.digest {
		return nil
	}
	draft := path + ".part"
	defer os.Remove(draft)
	host, err := s.save(ctx, a, draft)
	if err != nil {
		return err
	}
	got, err := a.digest.ofFile(draft)
	if err != nil {
		return err
	}
	if got != a.digest {
		return hint.Errorf("try again; if it stays so, something on the way alters it, so use another mirror",
			"%s from %s has the wrong digest, and was thrown away: it is %s, and %s %.100s",
			a, host, got, whose, a.digest)
	}
	return os.Rename(draft, path)
}

// save writes an archive to a file, and says which host it came from.
func (s *Supplier) save(ctx context.Context, a archive, path string) (host string, err error) {
	at, err := s.locate(a)
	if err != nil {
		return "", err
	}
	s.say("fetching %s from %s", a, at.Host)
	body, err := s.get(ctx, at, a.String(), "*/*")
	if err != nil {
		return "", err
	}
	defer body.Close()
	tooLarge := hint.Errorf("use another mirror", "%s from %s is larger than %s", a, at.Host, megabytes(maxDownload))
	if body.size > maxDownload {
		return "", tooLarge
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", s.cannotWrite(err)
	}
	shown := &progress{say: s.say, total: body.size, last: time.Now()}
	n, err := io.Copy(io.MultiWriter(f, shown), io.LimitReader(body, maxDownload+1))
	err = errors.Join(err, f.Close())
	if _, onDisk := errors.AsType[*fs.PathError](err); onDisk {
		return "", s.cannotWrite(err)
	}
	switch {
	case err != nil:
		return "", hint.Errorf("try again; or "+mirrorFix,
			"the download of %s from %s was cut after %s: %w", a, at.Host, megabytes(n), err)
	case n > maxDownload:
		return "", tooLarge
	}
	return at.Host, nil
}

func (s *Supplier) cannotWrite(err error) error {
	return hint.Errorf("free some space (`ralph-box gc` may), and see that you can write to "+s.Cache.dir,
		"cannot keep the agent's download: %w", err)
}

// progress says now and then how much has been written to it.
type progress struct {
	say         func(format string, args ...any)
	done, total int64
	last        time.Time
}

func (p *progress) Write(data []byte) (int, error) {
	p.done += int64(len(data))
	if time.Since(p.last) < progressEvery {
		return len(data), nil
	}
	p.last = time.Now()
	if p.total > 0 {
		p.say("  %s of %s", megabytes(p.done), megabytes(p.total))
	} else {
		p.say("  %s", megabytes(p.done))
	}
	return len(data), nil
}

func megabytes(n int64) string { return fmt.Sprintf("%.1f MB", float64(n)/1e6) }
