package images

import (
	"os"
	"path/filepath"
	"testing"
)

func homeWithDockerConfig(t *testing.T, config string) string {
	home := t.TempDir()
	must(t, os.Mkdir(home+"/.docker", 0o700))
	must(t, os.WriteFile(home+"/.docker/config.json", []byte(config), 0o600))
	return home
}

func TestDockerIsToldOfThePluginsAndTheProxyAndNothingElse(t *testing.T) {
	for config, want := range map[string]string{
		`{"auths": {"a": {"auth": "x"}}, "cliPluginsExtraDirs": ["/opt/homebrew/lib/docker/cli-plugins", "bin"]}`: `` +
			`{"cliPluginsExtraDirs":["/opt/homebrew/lib/docker/cli-plugins"]}`,
		"\ufeff" + `{"proxies": {"default": {"allProxy": "http://p.invalid", "noProxy": "a.test"}}}`: `` +
			`{"proxies":{"default":{"httpProxy":"http://p.invalid","httpsProxy":"http://p.invalid",` +
			`"noProxy":"localhost,127.0.0.1,::1,a.test"}}}`,
		`{"proxies": {"default": {"httpProxy": "p.invalid"}, "unix:///engine": {"httpProxy": "own.invalid"}}}`: `` +
			`{"proxies":{"default":{"httpProxy":"http://own.invalid","noProxy":"localhost,127.0.0.1,::1"}}}`,
	} {
		environ := []string{"HOME=" + homeWithDockerConfig(t, config), "DOCKER_HOST=unix:///engine"}
		scratch := t.TempDir()
		_, err := (&Builder{opts: Options{Environ: environ}}).toolEnv(scratch)
		must(t, err)
		got, err := os.ReadFile(filepath.Join(scratch, "home/.docker/config.json"))
		if err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v", config, got, err)
		}
	}
}

func TestABootstrapTakesDockersProxyIfTheHostHasNone(t *testing.T) {
	t.Parallel()
	home := homeWithDockerConfig(t, `{"proxies": {"default": {"httpProxy": "http://dockers.invalid"}}}`)
	dir := tools(t, map[string]string{"mmdebstrap": `echo "through $http_proxy" >&2; exit 1`})
	for own, want := range map[string]string{"": "dockers.invalid", "http://own.invalid": "own.invalid"} {
		b, _ := newBuilder(t, "PATH="+dir, "HOME="+home, "HTTP_PROXY="+own)
		wantError(t, b.bootstrap(t.Context(), ""), "through http://"+want, "")
	}
}
