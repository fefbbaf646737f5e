package record

import (
	"errors"
	"os"
)

// Lines is a file that is appended to. When it is full, it is renamed with
// [Older] in place of the last such file, and begun again.
type Lines struct {
	file         *os.File
	size, rollAt int64
}

func openLines(path string, rollAt int64) (*Lines, error) {
	f, err := openAppend(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &Lines{file: f, size: info.Size(), rollAt: rollAt}, nil
}

// Write adds all of p or, on a full disk, none of it.
func (l *Lines) Write(p []byte) (int, error) {
	if l.size >= l.rollAt {
		if err := l.roll(); err != nil {
			return 0, err
		}
	}
	if _, err := l.file.Write(p); err != nil {
		return 0, errors.Join(err, l.file.Truncate(l.size))
	}
	l.size += int64(len(p))
	return len(p), nil
}

func (l *Lines) roll() error {
	path := l.file.Name()
	// It is gone already if the last try could not make the new file.
	if err := os.Rename(path, path+Older); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	next, err := openAppend(path)
	if err != nil {
		return err
	}
	old := l.file
	l.file = next
	l.size = 0
	return old.Close()
}

// Close closes the file.
func (l *Lines) Close() error { return l.file.Close() }
