//go:build linux

package guest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

var someNames = ownNames("127.0.0.1 localhost\n\n127.0.0.1\tralph-box DB # cache\n192.0.2.1 far\n# ::1 gone\n")

func TestOnlyTheBoxesOwnAddressesStayInside(t *testing.T) {
	for target, want := range map[string]bool{
		"0.0.0.0:3000": true, "[::]:3000": true, "127.0.0.9:1": true, "[::1]:1": true, "[::ffff:127.0.0.1]:1": true,
		"ralph-box:1": true, "Db.:1": true, "app.localhost:1": true, "localhost:1": true,
		"far:1": false, "cache:1": false, "gone:1": false, "example.db:1": false, "192.0.2.1:1": false,
		"localhost.example.test:1": false, "127.0.0.1:47800": false,
	} {
		for _, line := range []string{"CONNECT " + target + " HTTP/1.1\r\n", "GET http://" + target + "/ HTTP/1.1\n"} {
			if got := readOwnRequest(line, someNames) != nil; got != want {
				t.Errorf("%q: got %v", line, got)
			}
		}
	}
}

func FuzzTheGuestDialsOnlyLoopback(f *testing.F) {
	f.Add("POST /v1/messages HTTP/1.1")
	f.Add("GET http://db/ HTTP/1.1")
	f.Add("CONNECT [::]:1 HTTP/1.1")
	f.Fuzz(func(t *testing.T, line string) {
		r := readOwnRequest(line, someNames)
		if r == nil {
			return
		}
		for _, ip := range r.addresses {
			if !ip.IsLoopback() {
				t.Errorf("%q dials %v", line, ip)
			}
		}
	})
}

func TestAServerInTheBoxGetsAPlainRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s|%s|%s|%s", r.RequestURI, r.Header["Connection"], r.Header["Proxy-Connection"], body)
	}))
	defer server.Close()
	at := strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "db", 1)
	for request, want := range map[string]string{
		"POST http://" + at + "/a%2Fb?c HTTP/1.1\r\nHost: db\r\nConnection: keep-alive\r\n" +
			"Proxy-Connection: keep-alive\r\nContent-Length: 2\r\n\r\nhi": "/a%2Fb?c|[close]|[]|hi",
		"GET http://" + at + " HTTP/1.1\r\nHost: db\r\nUpgrade: websocket\r\n\r\n": "/|[Upgrade]|[]|",
	} {
		client, conn := net.Pipe()
		go direct(nil, conn, someNames, func() {})
		go func() { _, _ = io.WriteString(client, request) }()
		reply, err := http.ReadResponse(bufio.NewReader(client), nil)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := io.ReadAll(reply.Body)
		reply.Body.Close()
		client.Close()
		if string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
