package proxy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
)

type vars = map[string]string

func TestCredentialsInAddressesStayOutside(t *testing.T) {
	for _, address := range []string{"https://u:secret@a.test/x", "https://secret@a.test/x",
		"https://u:secret/+@=@a.test/x", "https://u@corp:secret@a.test/x",
		"https://u:${secret}@a.test/x", "https://a.test/x?token=secret", "https://a.test/x#secret"} {
		registries := must(registry.Discover(allKinds,
			getenv(vars{"GOPROXY": address, "npm_config_registry": address, "PIP_INDEX_URL": address}), "",
			registry.Image{}))
		env := must(New(Config{Registries: registries})).Env(setup, "proxy", "ca")
		if strings.Contains(fmt.Sprint(registries, env), "secret") ||
			!slices.Contains(env, "GOPROXY=https://a.test/x") {
			t.Errorf("%s: got %q", address, env)
		}
	}
}

func TestEnv(t *testing.T) {
	host := vars{
		"GOPROXY": "http://localhost:3000/go", "GOPRIVATE": "corp.test", "PIP_INDEX_URL": "http://a.test:81/simple",
	}
	p := must(New(Config{
		Registries: must(registry.Discover([]string{"go", "npm", "pypi"}, getenv(host), "", registry.Image{})),
	}))
	for _, c := range []struct {
		access       Access
		want, absent string
	}{
		{setup, "GOPROXY=https://go-1." + aliasDomain +
			"/go GOPRIVATE=corp.test PIP_TRUSTED_HOST=a.test:81 SSL_CERT_FILE=ca https_proxy=proxy",
			"npm_config_registry= npm_config_offline= UV_DEFAULT_INDEX="},
		{Access{Stage: Agent}, "GOPROXY=off npm_config_offline=true pnpm_config_offline=true https_proxy=proxy " +
			"no_proxy=localhost,127.0.0.1,::1,0.0.0.0,ralph-box",
			"SSL_CERT_FILE= CARGO_NET_OFFLINE="},
		{Access{Registries: true}, "GOPROXY=off PIP_INDEX_URL=http://a.test:81/simple CARGO_NET_OFFLINE=true",
			"SSL_CERT_FILE= https_proxy="},
	} {
		env := p.Env(c.access, "proxy", "ca")
		for pair := range strings.FieldsSeq(c.want) {
			if !slices.Contains(env, pair) {
				t.Errorf("%+v lacks %s", c.access, pair)
			}
		}
		for name := range strings.FieldsSeq(c.absent) {
			if strings.Contains(strings.Join(env, " "), name) {
				t.Errorf("%+v has %s", c.access, name)
			}
		}
	}
}
