package hostnet

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// hostWith makes a host with its own HOME. A name that starts with a dot is a file there, and any
// other is a variable. $HOME in a value is that folder.
func hostWith(t *testing.T, settings map[string]string) Host {
	t.Helper()
	home := t.TempDir()
	env := map[string]string{"HOME": home}
	for name, value := range settings {
		value = strings.ReplaceAll(value, "$HOME", home)
		if !strings.HasPrefix(name, ".") {
			env[name] = value
			continue
		}
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(value), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return New(func(name string) string { return env[name] })
}

func TestACANamedInAnyUsualPlaceIsTrusted(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("secret")}))
	for name, value := range map[string]string{
		"UNRELATED": "$HOME/.ca", "NODE_EXTRA_CA_CERTS": "$HOME/.ca", "SSL_CERT_DIR": "$HOME",
		".npmrc": "fund=false\r\ncafile = \"~/.ca\"\r\n", ".condarc": "ssl_verify: $HOME/.ca\n",
	} {
		host := hostWith(t, map[string]string{".ca": key + ca + ca, name: value})
		reply, err := clientOf(host).Get(server.URL)
		if err == nil {
			reply.Body.Close()
		}
		if named := name != "UNRELATED"; named != (err == nil) || named != (string(host.ExtraCAs()) == ca) {
			t.Errorf("%s: the request gave %v, and the certificates are %q", name, err, host.ExtraCAs())
		}
	}
}

func TestDownloadsGoThroughTheProxy(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Host)
	}))
	defer proxy.Close()
	reply, err := clientOf(hostWith(t, map[string]string{"http_proxy": proxy.URL})).Get("http://mirror.invalid/")
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); string(body) != "mirror.invalid" {
		t.Errorf("the proxy answered %q", body)
	}
}

func TestTheCondaChannelFollowsTheHostsSettings(t *testing.T) {
	const alias, custom = "channel_alias: https://a.test/\n", "custom_channels: {conda-forge: 'https://c.test/x'}\n"
	for want, settings := range map[string]map[string]string{
		defaultAlias + "/conda-forge":  {".condarc": "ssl_verify: false\nchannels: [defaults]\n"},
		"https://a.test/conda-forge":   {".condarc": alias},
		"https://v.test/conda-forge":   {".condarc": alias, "CONDA_CHANNEL_ALIAS": "https://v.test"},
		"https://c.test/x/conda-forge": {".condarc": custom, ".mambarc": alias},
		"https://m.test/cf": {
			".mambarc": custom + "mirrored_channels: {conda-forge: ['https://m.test/cf/']}",
		},
		"https://u:p@a.test/conda-forge":  {".condarc": "channel_alias: https://u:${TOKEN}@a.test", "TOKEN": "p"},
		"is not an http or https URL":     {"MAMBA_CHANNEL_ALIAS": "ftp://u:hunter2@a.test"},
		"not a valid conda settings file": {".condarc": "custom_channels: hunter2"},
	} {
		channel, err := hostWith(t, settings).CondaForge()
		if (err == nil && channel.String() != want) || (err != nil && !strings.HasSuffix(err.Error(), want)) {
			t.Errorf("got %v, %v; want %s", channel, err, want)
		}
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error quotes a password: %v", err)
		}
	}
}

func clientOf(host Host) *http.Client { return &http.Client{Transport: host.Transport()} }
