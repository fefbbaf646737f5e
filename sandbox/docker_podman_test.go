package sandbox

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAnEngineThatHeedsOneLabelOffersNoOtherOwnersBase(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := `{"OSType": "linux"}`
		if strings.HasSuffix(r.URL.Path, "/containers/json") {
			answer = `[{"Id": "their box", "Labels": {"ralph-box.owner": "them"}}]`
		} else if strings.HasSuffix(r.URL.Path, "/images/json") {
			answer = `[{"Id": "theirs", "Labels": {"ralph-box.owner": "them", "ralph-box.base.key": "k", ` +
				`"ralph-box.base.commit": "c"}},
				{"Id": "mine", "Labels": {"ralph-box.owner": "me", "ralph-box.base.key": "other", ` +
				`"ralph-box.base.commit": "c"}}]`
		}
		_, _ = io.WriteString(w, answer)
	}))
	defer server.Close()
	e, err := Open(t.Context(), Config{Owner: "me", Run: "run", Dial: func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
	}})
	must(t, err)
	defer e.Close()
	if owned, err := e.Owned(t.Context()); err != nil || len(owned) != 1 || owned[0].ID != "mine" {
		t.Errorf("owned: %v, %v", owned, err)
	}
	if base, err := e.findBase(t.Context(), "k", Spec{Commit: "c"}); base != nil || err != nil {
		t.Errorf("found %v, %v", base, err)
	}
}
