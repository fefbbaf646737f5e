package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// A day's file has one line for each run, rewritten in place. Lines are of one
// size that divides a disk sector, so a crash cannot tear one.
const (
	lineSize  = 128
	version   = "v1"
	daySuffix = ".ledger"
	lockWait  = 10 * time.Second
)

// account is what has been spent, and what is held for requests in flight.
type account struct{ settled, reserved prices.Money }

func (a account) total() prices.Money { return a.settled + a.reserved }

type line struct {
	run string // empty for a line that was allotted but never written
	account
}

func (l line) encode() []byte {
	text := fmt.Appendf(nil, "%s %-75s %19d %19d ", version, l.run, l.settled, l.reserved)
	return fmt.Appendf(text, "%08x\n", crc32.ChecksumIEEE(text))
}

func decodeLine(b []byte) (line, bool) {
	if len(bytes.Trim(b, "\x00")) == 0 {
		return line{}, true
	}
	f := strings.Fields(string(b))
	if len(f) != 5 {
		return line{}, false
	}
	settled, _ := strconv.ParseUint(f[2], 10, 62) // a bad number fails the comparison below
	reserved, _ := strconv.ParseUint(f[3], 10, 62)
	l := line{f[1], account{prices.Money(settled), prices.Money(reserved)}}
	return l, bytes.Equal(l.encode(), b)
}

// store is the ledger's folder. Call its other methods only from within locked.
type store string

func storeIn(stateDir string) store { return store(filepath.Join(stateDir, "spend")) }

func dayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func (s store) path(name string) string { return filepath.Join(string(s), name) }

func (s store) runLock(run string) *flock.Flock { return flock.New(s.path(run + ".run")) }

// locked runs f while no other process reads or writes the ledger.
func (s store) locked(f func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	lock := flock.New(s.path("lock"))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return fmt.Errorf("lock the spend ledger: %w", err)
	}
	return errors.Join(f(), lock.Close())
}

func (s store) live(run string) bool {
	if _, err := os.Stat(s.path(run + ".run")); err != nil {
		return false
	}
	lock := s.runLock(run)
	defer lock.Close()
	free, err := lock.TryLock()
	return err == nil && !free
}

func (s store) days() (days []string, err error) {
	entries, err := os.ReadDir(string(s))
	for _, e := range entries {
		if day, ok := strings.CutSuffix(e.Name(), daySuffix); ok {
			days = append(days, day)
		}
	}
	return days, err
}

func (s store) read(day string) ([]line, error) {
	path := s.path(day + daySuffix)
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	lines := make([]line, 0, len(data)/lineSize)
	for len(data) > 0 {
		n := min(lineSize, len(data))
		l, ok := decodeLine(data[:n])
		if !ok {
			return nil, hint.Errorf("upgrade ralph-box, or move that file away to forget that day's spend",
				"line %d of the spend ledger %s is damaged or from a newer version", len(lines)+1, path)
		}
		lines = append(lines, l)
		data = data[n:]
	}
	return lines, nil
}

// write puts l in its place among lines, the day's present content. The
// caller may release the lock before it calls done, which closes the file and,
// if asked, waits for the disk.
func (s store) write(day string, lines []line, l line) (done func(durable bool) error, err error) {
	at := 0
	for at < len(lines) && lines[at].run != l.run {
		at++
	}
	f, err := os.OpenFile(s.path(day+daySuffix), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = f.WriteAt(l.encode(), int64(at)*lineSize)
	if err != nil && at == len(lines) {
		_ = f.Truncate(int64(at) * lineSize) // half a line would stop every run
	}
	if err == nil && len(lines) == 0 {
		err = errors.Join(syncDir(string(s)), syncDir(filepath.Dir(string(s))))
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return func(durable bool) (err error) {
		if durable {
			err = syncData(f)
		}
		return errors.Join(err, f.Close())
	}, nil
}

func syncDir(path string) error {
	d, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}
