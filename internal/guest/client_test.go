//go:build linux

package guest

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/rehearsal/scripted"
)

func TestClientAsksAModelAndFailsOnARefusal(t *testing.T) {
	server := httptest.NewServer(&scripted.Server{Script: func(r scripted.Request) scripted.Reply {
		if r.Model != "known" {
			return scripted.Reply{Status: http.StatusForbidden, Text: "not that one"}
		}
		return scripted.Reply{Text: r.Prompt}
	}})
	defer server.Close()
	const prompt = "a \"quoted\" line\n\tand \\ another"
	var out strings.Builder
	err := askModel(server.Listener.Addr().String(), "known", strings.NewReader(prompt), &out)
	if err != nil || out.String() != prompt+"\n" {
		t.Errorf("got %q, %v", &out, err)
	}
	err = askModel(server.Listener.Addr().String(), "other", strings.NewReader(prompt), &out)
	if err == nil || !strings.Contains(err.Error(), "not that one") {
		t.Errorf("got %v", err)
	}
}

func TestClientTakesOnlyALoopbackAddressNeverAName(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the server was reached")
	}))
	defer server.Close()
	addr := strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	err := runClient([]string{"http", addr, "GET", "/"}, strings.NewReader(""), &strings.Builder{})
	if err == nil || !strings.Contains(err.Error(), "not a loopback address") {
		t.Errorf("got %v", err)
	}
}
