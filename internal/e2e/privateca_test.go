package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
)

func TestSetupReachesANamedHostBehindAPrivateCAThatNoLaterBoxHolds(t *testing.T) {
	t.Parallel()
	server := registrytest.NewTLS(t)
	server.AddFile("/browser", []byte("a browser"))
	p := newProject(t, "one")
	ca := filepath.Join(p.home, "ca.pem")
	p.must(os.WriteFile(ca, server.CA(), 0o600))
	p.env = append(p.env, "NODE_EXTRA_CA_CERTS="+ca)
	p.configure(depsPrivate)
	// The server is on the host's loopback, for which curl would skip the proxy.
	setup := `curl -fsS --noproxy "" ` + server.URL + `/browser >~/browser && echo "$SSL_CERT_FILE" >~/where`
	p.run(honest, "--max-iterations", "1", "--setup-host", strings.TrimPrefix(server.URL, "https://"), "--setup", setup,
		"--check", `grep "a browser" ~/browser && grep ca.pem ~/where && test ! -e "$(cat ~/where)"`).
		ends(0, "complete")
}
