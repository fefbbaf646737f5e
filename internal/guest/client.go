//go:build linux

package guest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/guest/link"
)

const clientUsage = `usage: guest ask MODEL < PROMPT
       guest http 127.0.0.1:PORT METHOD TARGET [HEADER]... < BODY
       guest interfaces`

// Client runs one verb for a scripted agent, whose image may have only sh and
// git, and returns the exit status. It can do nothing that any other program in
// the box cannot, and it dials only loopback.
func Client(args []string) int {
	if err := runClient(args, os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "guest:", err)
		return 1
	}
	return 0
}

func runClient(args []string, in io.Reader, out io.Writer) error {
	switch {
	case len(args) == 2 && args[0] == "ask":
		return askModel(link.RouteAddr, args[1], in, out)
	case len(args) >= 4 && args[0] == "http":
		return sendHTTP(args[1], args[2], args[3], args[4:], in, out)
	case len(args) == 1 && args[0] == "interfaces":
		interfaces, err := net.Interfaces()
		for _, i := range interfaces {
			if i.Flags&net.FlagUp != 0 {
				fmt.Fprintln(out, i.Name)
			}
		}
		return err
	}
	return errors.New(clientUsage)
}

// sendHTTP copies the whole reply to out. It speaks HTTP/1.0, so that the reply
// is not chunked and ends with the connection.
func sendHTTP(addr, method, target string, headers []string, in io.Reader, out io.Writer) error {
	if to, err := netip.ParseAddrPort(addr); err != nil || !to.Addr().IsLoopback() {
		return fmt.Errorf("%q is not a loopback address and port", addr)
	}
	body, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(headers, func(h string) bool { return strings.HasPrefix(h, "Host:") }) {
		headers = append(headers, "Host: "+addr)
	}
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "%s %s HTTP/1.0\r\n%s\r\nContent-Length: %d\r\n\r\n%s",
		method, target, strings.Join(headers, "\r\n"), len(body), body)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, conn)
	return err
}

// askModel makes one Anthropic Messages call, and prints the reply's text.
func askModel(addr, model string, in io.Reader, out io.Writer) error {
	prompt, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	quote := func(s string) []byte {
		text, _ := json.Marshal(s) // a string cannot fail
		return text
	}
	request := fmt.Sprintf(`{"model":%s,"max_tokens":1024,"messages":[{"role":"user","content":%s}]}`,
		quote(model), quote(string(prompt)))
	headers := []string{"Anthropic-Version: 2023-06-01", "X-Api-Key: " + os.Getenv("ANTHROPIC_API_KEY")}
	var raw bytes.Buffer
	if err := sendHTTP(addr, "POST", "/v1/messages", headers, strings.NewReader(request), &raw); err != nil {
		return err
	}
	head, body, _ := strings.Cut(raw.String(), "\r\n\r\n")
	var reply struct{ Content []struct{ Text string } }
	if status, _, _ := strings.Cut(head, "\r\n"); !strings.Contains(status, " 200 ") {
		return fmt.Errorf("the model answered %q: %s", status, body)
	}
	if err := json.Unmarshal([]byte(body), &reply); err != nil {
		return fmt.Errorf("reading the model's reply: %w", err)
	}
	for _, block := range reply.Content {
		fmt.Fprintln(out, block.Text)
	}
	return nil
}
