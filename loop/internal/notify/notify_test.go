package notify

import (
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ralph-box/ralph-box/policy"
)

var event = Event{Kind: "end", RunID: "the-run", Title: "café: $(exit 1)", Text: "<!channel> & `exit 1`"}

func TestTheWebhooksShapes(t *testing.T) {
	type post struct{ title, body string }
	posts := make(chan post, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		title, _ := new(mime.WordDecoder).DecodeHeader(r.Header.Get("Title"))
		posts <- post{title, string(body)}
	}))
	defer server.Close()
	send := func(shape string) post {
		if err := Send(t.Context(), policy.Notify{Webhook: server.URL, Shape: shape}, nil, event); err != nil {
			t.Fatal(err)
		}
		return <-posts
	}
	if got := send("ntfy"); got != (post{event.Title, event.Text}) {
		t.Errorf("ntfy got %q", got)
	}
	var got slackMessage
	want := slackMessage{Text: event.Title + "\n&lt;!channel&gt; &amp; `exit 1`"}
	if err := json.Unmarshal([]byte(send("slack").body), &got); err != nil || got != want {
		t.Errorf("Slack got %+v: %v", got, err)
	}
}

func TestAFailedWebhookIsNotFollowedOrNamedAndTheCommandStillRuns(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/secret-hangs-up" {
			panic(http.ErrAbortHandler)
		}
		if r.URL.Path == "/elsewhere" {
			t.Error("the redirect was followed")
		}
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer server.Close()
	for _, path := range []string{"/secret-hangs-up", "/secret-redirects"} {
		out := filepath.Join(t.TempDir(), "out")
		to := policy.Notify{
			Webhook: server.URL + path,
			Command: `{ echo "$RALPH_EVENT $RALPH_RUN $RALPH_TITLE"; cat; } > "$OUT"`,
		}
		err := Send(t.Context(), to, []string{"PATH=" + os.Getenv("PATH"), "OUT=" + out}, event)
		if err == nil || strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "command") {
			t.Errorf("%s gave %v", path, err)
		}
		if got, _ := os.ReadFile(out); string(got) != "end the-run "+event.Title+"\n"+event.Text+"\n" {
			t.Errorf("the command got %q", got)
		}
	}
}

func TestACommandThatFailsIsAnError(t *testing.T) {
	err := Send(t.Context(), policy.Notify{Command: "exit 3"}, nil, event)
	if err == nil || !strings.Contains(err.Error(), "exit status 3") {
		t.Errorf("got %v", err)
	}
}

func TestAWebhookThatHangsLeavesTheCommandItsTime(t *testing.T) {
	defer func(was time.Duration) { patience = was }(patience)
	patience = time.Second
	over := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-over }))
	defer server.Close()
	defer close(over)
	// On a busy machine the command may be killed, but it was started.
	err := Send(t.Context(), policy.Notify{Webhook: server.URL, Command: "exit 3"}, nil, event)
	if _, started := errors.AsType[*exec.ExitError](err); !started || !strings.Contains(err.Error(), "the webhook") {
		t.Errorf("got %v", err)
	}
}
