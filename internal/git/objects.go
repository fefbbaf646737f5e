package git

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ralph-box/ralph-box/internal/awake"
	"github.com/ralph-box/ralph-box/internal/text/tail"
)

// maxMetadata bounds a tree or commit object that is read into memory.
const maxMetadata = 8 << 20

var (
	errMissing   = errors.New("is missing from the repository")
	errMalformed = errors.New("is malformed")
)

// objects reads objects through long-lived git cat-file processes. It is safe
// for concurrent use.
type objects struct {
	mu              sync.Mutex
	infos, contents *catFile
}

type object struct {
	id   ID
	kind string
	size int64
}

func (r runner) objects(ctx context.Context) (*objects, error) {
	infos, err := r.catFile(ctx, "--batch-check")
	if err != nil {
		return nil, err
	}
	contents, err := r.catFile(ctx, "--batch")
	if err != nil {
		_ = infos.finish()
		return nil, err
	}
	return &objects{infos: infos, contents: contents}, nil
}

func (o *objects) finish() error { return errors.Join(o.infos.finish(), o.contents.finish()) }

// ended reports a reader that has broken, or was closed.
func (o *objects) ended() bool { return o.infos.ended.Load() || o.contents.ended.Load() }

func (o *objects) close() { _ = o.finish() }

// catFile is one git cat-file, which answers for each name that it is given.
type catFile struct {
	in       io.Writer
	out      *bufio.Reader
	watchdog *awake.Timer // runs while a question is unanswered
	patience time.Duration
	finish   func() error
	ended    atomic.Bool // finish has been called
}

func (r runner) catFile(ctx context.Context, mode string) (*catFile, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	watchdog := awake.AfterFunc(silenceTimeout, func() { cancel(errStuck) })
	defer watchdog.Stop()
	stderr := tail.New(maxStderr)
	cmd := r.command(ctx, []string{"cat-file", mode})
	cmd.Stderr = stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, r.failure(ctx, "cat-file", err, stderr)
	}
	c := &catFile{in: in, out: bufio.NewReaderSize(out, 32<<10), watchdog: watchdog, patience: silenceTimeout}
	c.finish = sync.OnceValue(func() error {
		c.ended.Store(true)
		in.Close()
		out.Close()
		defer cancel(nil)
		watchdog.Reset(c.patience)
		defer watchdog.Stop()
		return r.failure(ctx, "cat-file", cmd.Wait(), stderr)
	})
	return c, nil
}

// broken explains a failed exchange by how git ended.
func (c *catFile) broken(err error) error {
	if cause := c.finish(); cause != nil {
		return cause
	}
	return fmt.Errorf("git cat-file: %w", err)
}

func (c *catFile) ask(name string) (object, error) {
	c.watchdog.Reset(c.patience)
	defer c.watchdog.Stop()
	if _, err := io.WriteString(c.in, name+"\n"); err != nil {
		return object{}, c.broken(err)
	}
	line, err := c.out.ReadString('\n')
	if err != nil {
		return object{}, c.broken(err)
	}
	f := strings.Fields(line)
	if len(f) != 3 {
		return object{}, fmt.Errorf("object %s %w", name, errMissing)
	}
	size, err := strconv.ParseInt(f[2], 10, 64)
	return object{id: ID(f[0]), kind: f[1], size: size}, err
}

// info describes the object id, peeled by a suffix such as "^{tree}".
func (o *objects) info(id ID, suffix string) (object, error) {
	if err := checkIDs(id); err != nil {
		return object{}, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.infos.ask(string(id) + suffix)
}

// read returns an object of the given kind and of at most limit bytes.
func (o *objects) read(id ID, kind string, limit int64) ([]byte, error) {
	obj, err := o.info(id, "")
	switch {
	case err != nil:
		return nil, err
	case obj.kind != kind:
		return nil, fmt.Errorf("%s %s %w: it is a %s", kind, id, errMalformed, obj.kind)
	case obj.size > limit:
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, obj.size, limit)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	obj, err = o.contents.ask(string(id))
	if err != nil {
		return nil, err
	}
	data := make([]byte, obj.size+1) // a newline follows
	o.contents.watchdog.Reset(o.contents.patience)
	defer o.contents.watchdog.Stop()
	if _, err := io.ReadFull(o.contents.out, data); err != nil {
		return nil, o.contents.broken(err)
	}
	return data[:obj.size], nil
}

// entries lists a tree object. The empty ID has no entries.
func (o *objects) entries(tree ID) ([]Entry, error) {
	if tree == "" {
		return nil, nil
	}
	data, err := o.read(tree, "tree", maxMetadata)
	if err != nil {
		return nil, err
	}
	return parseTree(data, len(tree)/2)
}

// root returns the tree of a commit or tree. The empty ID stays empty.
func (o *objects) root(id ID) (ID, error) {
	if id == "" {
		return "", nil
	}
	obj, err := o.info(id, "^{tree}")
	return obj.id, err
}

func (o *objects) parents(commit ID) ([]ID, error) {
	data, err := o.read(commit, "commit", maxMetadata)
	var parents []ID
	for line := range bytes.Lines(data) {
		if id, ok := bytes.CutPrefix(line, []byte("parent ")); ok {
			parents = append(parents, ID(bytes.TrimSpace(id)))
		} else if !bytes.HasPrefix(line, []byte("tree ")) {
			break
		}
	}
	return parents, err
}

func parseTree(data []byte, hashSize int) ([]Entry, error) {
	var entries []Entry
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		octal, name, _ := strings.Cut(string(head), " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		badName := name == "" || name == "." || name == ".." || strings.Contains(name, "/")
		if err != nil || len(rest) < hashSize || badName {
			return nil, fmt.Errorf("a tree %w", errMalformed)
		}
		entries = append(entries, Entry{Name: name, Mode: uint32(mode), ID: ID(hex.EncodeToString(rest[:hashSize]))})
		data = rest[hashSize:]
	}
	return entries, nil
}

func notExist(name string) error {
	return &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}
