package downloads

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
)

// Request is a GET that a box may make.
type Request struct {
	Address string
	Header  http.Header
	Archive bool // a released package's file, which a registry never changes
	// Send asks the registry.
	Send func(method string, header http.Header) (*http.Response, error)
}

// note is what is known of a kept file. It is written last.
type note struct {
	Header http.Header
	Sum    []byte
}

var (
	// A request with one of these is for a part of a file, or for a client's own cache.
	partial = []string{"Range", "If-None-Match", "If-Modified-Since"}
	// These must all be as they were, in the answer to a HEAD.
	identity = []string{"Last-Modified", "Content-Length", "Content-Encoding", "Content-Type"}
)

// Get answers r from the folder if the registry says that the file there is current.
// Otherwise it returns the registry's answer, and keeps the body as it is read.
func (f *Folder) Get(r Request) (*http.Response, error) {
	if slices.ContainsFunc(partial, func(name string) bool { return r.Header.Get(name) != "" }) {
		return r.Send(http.MethodGet, r.Header)
	}
	key := fmt.Appendf(nil, "%q %q %q", r.Address, r.Header.Get("Accept"), r.Header.Get("Accept-Encoding"))
	path := filepath.Join(f.dir, fmt.Sprintf("%.16x", sha256.Sum256(key)))
	if response := f.reuse(r, path); response != nil {
		return response, nil
	}
	response, err := r.Send(http.MethodGet, r.Header)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	hasValidator := response.Header.Get("Etag") != "" || response.Header.Get("Last-Modified") != ""
	if hasValidator || r.Archive {
		f.keep(response, path)
	}
	return response, nil
}

// reuse returns nil unless the file at path is whole and current.
func (f *Folder) reuse(r Request, path string) *http.Response {
	file, n, err := openWhole(path)
	if err != nil {
		return nil
	}
	response := confirm(r, n.Header)
	if response == nil {
		file.Close()
		return nil
	}
	f.reused.Add(1)
	return &http.Response{StatusCode: http.StatusOK, Header: n.Header, Body: file, Request: response.Request}
}

func openWhole(path string) (file *os.File, n note, err error) {
	data, err := os.ReadFile(path + ".json")
	if err == nil {
		err = json.Unmarshal(data, &n)
	}
	if err == nil {
		file, err = os.Open(path)
	}
	if err != nil {
		return nil, n, err
	}
	sum := sha256.New()
	_, readErr := io.Copy(sum, file)
	_, seekErr := file.Seek(0, io.SeekStart)
	if readErr != nil || seekErr != nil || !slices.Equal(sum.Sum(nil), n.Sum) {
		file.Close()
		return nil, n, errors.New("the file is damaged")
	}
	return file, n, nil
}

// confirm returns the answer in which the registry says that it would send the same file again, or nil.
func confirm(r Request, kept http.Header) *http.Response {
	method, header := http.MethodHead, r.Header.Clone()
	tag := kept.Get("Etag")
	if tag != "" { // a signed address in a redirect may be good for GET alone
		method = http.MethodGet
		header.Set("If-None-Match", tag)
	}
	response, err := r.Send(method, header)
	if err != nil {
		return nil
	}
	response.Body.Close()
	differs := func(name string) bool { return response.Header.Get(name) != kept.Get(name) }
	same := response.StatusCode == http.StatusNotModified
	if tag == "" {
		same = response.StatusCode == http.StatusOK && !slices.ContainsFunc(identity, differs)
	}
	if !same {
		return nil
	}
	return response
}

func (f *Folder) keep(response *http.Response, path string) {
	if !f.take(fileOverhead) || os.MkdirAll(f.dir, 0o700) != nil {
		return
	}
	draft, err := os.CreateTemp(f.dir, "draft-")
	if err != nil {
		return
	}
	header := response.Header.Clone()
	header.Del("Set-Cookie")
	response.Body = &keeper{
		ReadCloser: response.Body, folder: f, draft: draft, path: path, header: header, sum: sha256.New(),
	}
}

// keeper copies a body to a draft, which gets its name only if the body is read to its end.
type keeper struct {
	io.ReadCloser
	folder *Folder
	draft  *os.File // nil once it is kept or given up
	path   string
	header http.Header
	sum    hash.Hash
	taken  int64
}

func (k *keeper) Read(p []byte) (int, error) {
	n, err := k.ReadCloser.Read(p)
	switch {
	case k.draft == nil:
	case !k.append(p[:n]):
		k.giveUp()
	case errors.Is(err, io.EOF):
		k.finish()
	}
	return n, err
}

func (k *keeper) append(data []byte) bool {
	if !k.folder.take(int64(len(data))) {
		return false
	}
	k.taken += int64(len(data))
	_, err := io.MultiWriter(k.draft, k.sum).Write(data)
	return err == nil
}

// finish syncs nothing: a file that a crash tears fails its sum.
func (k *keeper) finish() {
	data, err := json.Marshal(note{k.header, k.sum.Sum(nil)})
	if err == nil {
		err = errors.Join(k.draft.Close(), os.Rename(k.draft.Name(), k.path), os.WriteFile(k.path+".json", data, 0o600))
	}
	if err != nil {
		k.giveUp()
		return
	}
	k.draft = nil
	k.folder.kept.Add(1)
}

func (k *keeper) giveUp() {
	k.draft.Close()
	_ = os.Remove(k.draft.Name()) // else it goes with the folder
	k.draft = nil
	k.folder.room.Add(k.taken)
}

func (k *keeper) Close() error {
	if k.draft != nil {
		k.giveUp()
	}
	return k.ReadCloser.Close()
}
