package proxy

import (
	"io"
	"net/http"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hostnet/downloads"
)

func TestKeptDownloadsPassTheSameRulesAndHoldNoToken(t *testing.T) {
	const folder = "/Qz7Rk2Vb5Wn3Tp6M/npm/"
	const alias = "https://mirror.test/ralph-box-alias-npm-1/npm/"
	server, network := world(t)
	server.Handle(folder+"pkg", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Etag", `"1"`)
		_, _ = io.WriteString(w, folder)
	})
	server.Handle(folder+"pkg/-/pkg-1.tgz", redirect("https://storage.test/blob?signed"))
	server.AddFile("/blob", []byte("archive"))
	config := configFor(network, map[string]string{"npm_config_registry": "https://mirror.test" + folder})
	access := setup
	access.Downloads = downloads.Open(t.TempDir(), "repo")

	for reused := range 2 {
		b := newBox(t, config, access)
		b.want(alias+"pkg", "/ralph-box-alias-npm-1/npm/")
		b.want(alias+"pkg/-/pkg-1.tgz", "archive")
		b.handler.Close()
		if access.Downloads.Reused() != reused || access.Downloads.Held() != 1+reused {
			t.Errorf("reused %d, and held %d", access.Downloads.Reused(), access.Downloads.Held())
		}
	}
	access.Registries = false
	newBox(t, config, access).wantRefused(alias+"pkg/-/pkg-1.tgz", `registries = ["npm"]`)
}
