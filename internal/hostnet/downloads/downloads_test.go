package downloads

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// registry serves one file, and counts the times that it sent it.
type registry struct {
	content, tag string
	modified     time.Time
	status       int
	archive      bool
	header       http.Header
	sent         int
}

func (r *registry) send(method string, header http.Header) (*http.Response, error) {
	request := httptest.NewRequest(method, "/file", nil)
	request.Header = header
	w := httptest.NewRecorder()
	if r.tag != "" {
		w.Header().Set("Etag", `"`+r.tag+`"`)
	}
	if r.status != 0 {
		w.WriteHeader(r.status)
	} else {
		http.ServeContent(w, request, "", r.modified, strings.NewReader(r.content))
	}
	if w.Body.Len() > 0 {
		r.sent++
	}
	return w.Result(), nil
}

// get reads at most limit bytes, and returns the status and them.
func (r *registry) get(t *testing.T, f *Folder, limit int64) string {
	t.Helper()
	header := http.Header{}
	if r.header != nil {
		header = r.header
	}
	response, err := f.Get(Request{Address: "https://a.test/file", Header: header, Archive: r.archive, Send: r.send})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, limit))
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}

const whole = 1 << 20

func TestAFileIsReusedOnlyWhenTheRegistryWouldSendTheSame(t *testing.T) {
	day := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	before := day.AddDate(-1, 0, 0)
	for name, c := range map[string]struct {
		first, then registry
		want        string
		reused      int
	}{
		"the same tag":    {registry{tag: "1"}, registry{tag: "1", content: "old"}, "200 old", 1},
		"another tag":     {registry{tag: "1"}, registry{tag: "2", content: "new"}, "200 new", 0},
		"the same date":   {registry{modified: day}, registry{modified: day, content: "old"}, "200 old", 1},
		"an earlier date": {registry{modified: day}, registry{modified: before, content: "new"}, "200 new", 0},
		"an archive":      {registry{archive: true}, registry{content: "old"}, "200 old", 1},
		"another length":  {registry{archive: true}, registry{content: "newer"}, "200 newer", 0},
		"an undated page": {registry{}, registry{content: "new"}, "200 new", 0},
		"withdrawn":       {registry{archive: true}, registry{status: 404}, "404 ", 0},
		"a revoked token": {registry{tag: "1"}, registry{tag: "1", status: 401}, "401 ", 0},
		"a part": {
			registry{tag: "1"},
			registry{tag: "1", content: "old", header: http.Header{"Range": {"bytes=1-"}}}, "206 ld", 0,
		},
		"another form": {
			registry{tag: "1"},
			registry{tag: "1", content: "new", header: http.Header{"Accept": {"a/b"}}}, "200 new", 0,
		},
	} {
		cache := t.TempDir()
		c.first.content = "old"
		c.first.get(t, Open(cache, "repo"), whole)
		f := Open(cache, "repo")
		got := c.then.get(t, f, whole)
		if got != c.want || f.Reused() != c.reused || (c.reused > 0 && c.then.sent > 0) {
			t.Errorf("%s: got %q, reused %d, sent %d", name, got, f.Reused(), c.then.sent)
		}
	}
}

func TestAFileThatIsCutOrDamagedOrTooLargeIsFetchedAgain(t *testing.T) {
	r := &registry{content: "content", tag: "1"}
	for name, spoil := range map[string]func(*Folder){
		"cut": func(f *Folder) { r.get(t, f, 3) },
		"damaged": func(f *Folder) {
			r.get(t, f, whole)
			files, _ := filepath.Glob(f.dir + "/*")
			if err := os.WriteFile(files[0], []byte("cOntent"), 0o600); err != nil {
				t.Fatal(err)
			}
		},
		"too large": func(f *Folder) {
			f.room.Store(fileOverhead + 3)
			if got := r.get(t, f, whole); got != "200 content" {
				t.Errorf("got %q", got)
			}
		},
	} {
		cache := t.TempDir()
		spoil(Open(cache, "repo"))
		f := Open(cache, "repo")
		if got := r.get(t, f, whole); got != "200 content" || f.Reused() != 0 {
			t.Errorf("%s: got %q, reused %d", name, got, f.Reused())
		}
		if drafts, _ := filepath.Glob(f.dir + "/draft*"); len(drafts) > 0 {
			t.Errorf("%s: left %q", name, drafts)
		}
	}
}

func TestOnlyAFewRepositoriesKeepTheirFilesAndNoneSeesAnothers(t *testing.T) {
	cache, r := t.TempDir(), &registry{content: "content", tag: "1"}
	for i := range 5 {
		f := Open(cache, fmt.Sprint(i))
		r.get(t, f, whole)
		f.Leave()
	}
	stocks, err := List(cache)
	if len(stocks) != maxFolders || err != nil || r.sent != 5 || !Open(cache, "4").Earlier() {
		t.Errorf("got %+v, %v, after %d downloads", stocks, err, r.sent)
	}
}
