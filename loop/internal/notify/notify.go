// Package notify tells a person, or the system log, about a run. Only the
// user's own configuration and the machine's policy can ask for it.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/syslog"
	"mime"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/policy"
)

// patience is for each way to tell, so that a webhook that hangs does not cost the command its turn.
var patience = 10 * time.Second

// Event is something worth a person's attention. Its text has been cleaned.
type Event struct {
	Kind  string // end, wait or pass_cost
	RunID string
	Title string // one line
	Text  string
}

// Send delivers an event to the webhook and to the command, whichever are set.
// Its error never holds the webhook's address, which is a secret.
func Send(ctx context.Context, to policy.Notify, environ []string, e Event) (err error) {
	if to.Webhook != "" {
		err = post(ctx, to, e)
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = fmt.Errorf("the webhook: %w", failed.Err)
		}
	}
	if to.Command != "" {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		cmd := exec.CommandContext(ctx, "sh", "-c", to.Command)
		event := []string{"RALPH_EVENT=" + e.Kind, "RALPH_RUN=" + e.RunID, "RALPH_TITLE=" + e.Title}
		cmd.Env = slices.Concat(environ, event)
		cmd.Dir, cmd.Stdin, cmd.WaitDelay = "/", strings.NewReader(e.Text+"\n"), time.Second
		if runErr := cmd.Run(); runErr != nil {
			err = errors.Join(err, fmt.Errorf("the command: %w", runErr))
		}
	}
	return err
}

// In Slack, <...> is a link or a mention of everyone.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

type slackMessage struct {
	Text        string `json:"text"`
	Markdown    bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
	UnfurlMedia bool   `json:"unfurl_media"`
}

func post(ctx context.Context, to policy.Notify, e Event) error {
	body := []byte(e.Text)
	header := http.Header{
		"Content-Type": {"text/plain; charset=utf-8"},
		"Title":        {mime.BEncoding.Encode("utf-8", e.Title)},
	}
	if to.Shape == "slack" {
		var err error
		body, err = json.Marshal(slackMessage{Text: slackEscaper.Replace(e.Title + "\n" + e.Text)})
		if err != nil {
			return err
		}
		header = http.Header{"Content-Type": {"application/json"}}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.Webhook, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header, request.Close = header, true
	client := http.Client{
		Timeout:       patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %d", response.StatusCode)
	}
	return nil
}

// Syslog writes lines to the system log: the local one, or with a socket's
// path, the one that listens there.
func Syslog(socket string, lines ...string) error {
	network := ""
	if socket != "" {
		network = "unixgram"
	}
	w, err := syslog.Dial(network, socket, syslog.LOG_NOTICE|syslog.LOG_USER, "ralph-box")
	if err != nil {
		return err
	}
	defer w.Close()
	for _, line := range lines {
		err = errors.Join(err, w.Notice(line))
	}
	return err
}
