package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
)

type (
	vars  = map[string]string
	files = registrytest.Files
)

func TestDiscover(t *testing.T) {
	image := Image{
		Env:   []string{"GOPROXY=https://image.test"},
		Files: map[string][]byte{"/etc/pip.conf": []byte("[global]\nindex-url=https://image.test/simple")},
	}
	for _, c := range []struct {
		name, kind string
		env        vars
		home       files
		want       string
	}{
		{"default", "npm", nil, nil, "https://registry.npmjs.org/"},
		{"image's variable", "go", vars{"GOPROXY": "direct"}, nil, "https://image.test/ https://sum.golang.org/"},
		{"image's file", "pypi", nil, nil, "https://image.test/simple/"},
		{"variable before file", "go",
			vars{"GOPROXY": "a.test|file:///x,http://b.test:81/go,direct,c.test", "GOSUMDB": "off"},
			files{".config/go/env": "GOPROXY=https://no.test"}, "https://a.test/ http://b.test:81/go/"},
		{"go's file", "go", nil, files{
			".config/go/env": "GOPROXY=https://a.test\nGOSUMDB=s.test+key https://b.test/sum\n",
		}, "https://a.test/ https://b.test/sum/"},
		{"npmrc", "npm", vars{"R": "https://b.test"}, files{
			".npmrc": "\ufeffregistry = \"https://A.test:443/npm\" ; ours\r\n;registry=https://no.test\r\n" +
				"@s:registry=${R}\r\n//a.test/:_authToken=x",
		},
			"https://a.test/npm/ https://b.test/"},
		{"yarn 1", "npm", nil, files{".yarnrc": `registry "https://a.test"`}, "https://a.test/"},
		{"yarn 4", "npm", nil, files{
			".yarnrc.yml": "npmRegistryServer: 'https://a.test'\nnpmScopes:\n  s:\n" +
				"    npmRegistryServer: https://no.test",
		}, "https://a.test/"},
		{"pip", "pypi", nil, files{
			".pip/pip.conf": "[global]\nindex-url = https://no.test\nextra_index_url =\n  https://b.test/simple\n" +
				"  https://c.test/x\n[install]\nindex-url: https://a.test/simple",
		},
			"https://a.test/simple/ https://b.test/simple/ https://c.test/x/"},
		{"uv", "pypi", nil, files{".config/uv/uv.toml": "[[index]]\nurl='https://a.test/simple'\ndefault=true"},
			"https://a.test/simple/"},
		{"cargo", "cargo", vars{
			"CARGO_REGISTRIES_MY_M_INDEX": "sparse+https://a.test/i/",
		}, files{".cargo/config.toml": "[source]\ncrates-io.replace-with='x'\nx.replace-with='my-m'"},
			"https://a.test/i/"},
		{"an @ in the path", "npm", vars{"npm_config_registry": "https://a.test:81/feed@Local/npm"}, nil,
			"https://a.test:81/feed@Local/npm/"},
	} {
		home := t.TempDir()
		write(t, home, c.home)
		registries, err := Discover([]string{c.kind, c.kind}, getenv(c.env), home, image)
		var got []string
		for _, r := range registries {
			got = append(got, r.URL)
			if fromImage := strings.Contains(r.URL, "image.test"); r.OnHost == (fromImage || r.Source == "default") {
				t.Errorf("%s: OnHost is wrong in %+v", c.name, r)
			}
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
	}
}

func TestRepositorysSettingsAreNeverRead(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, ".", files{
		".npmrc": "registry=https://no.test", "pip.conf": "[global]\nindex-url=https://no.test",
		".config/go/env": "GOPROXY=https://no.test",
	})
	got, err := Discover(allKinds, getenv(vars{"PIP_CONFIG_FILE": "pip.conf"}), "", Image{})
	if err != nil || strings.Contains(fmt.Sprint(got), "no.test") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadSettingsNameTheirSourceAndNoSecret(t *testing.T) {
	for file, content := range (files{
		".npmrc":             "registry=https://a.test/${secret}/",
		".pip/pip.conf":      "[global]\nindex-url=ftp://u:secret@a.test",
		".config/uv/uv.toml": "index-url = secret",
		".cargo/config.toml": "[source]\ncrates-io.replace-with='m'\nm.registry='https://secret@a.test/index.git'",
	}) {
		home := t.TempDir()
		write(t, home, files{file: content})
		_, err := Discover(allKinds, getenv(nil), home, Image{})
		if hint.Fix(err) == "" || !strings.Contains(err.Error(), file) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", file, err)
		}
	}
	if _, err := Discover([]string{"cpan"}, getenv(nil), "", Image{}); hint.Fix(err) == "" {
		t.Errorf("an unknown kind gave %v", err)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("registry=https://u:p@a.test/x?y\nGOPROXY=a.test,direct\nGOSUMDB=s+k https://b.test\n[global]\n" +
		"index-url=http://[::1]:1/simple")
	f.Fuzz(func(t *testing.T, content string) {
		data := []byte(content)
		registries, err := Discover(allKinds, getenv(nil), "",
			Image{Files: map[string][]byte{npmFiles[0]: data, goFiles[0]: data, pipFiles[0]: data}})
		if err != nil {
			return
		}
		for _, r := range registries {
			if at, err := webaddr.ParsePlace(r.URL); err != nil || at.String() != r.URL {
				t.Fatalf("%q is not in normal form: %v", r.URL, err)
			}
		}
	})
}

var allKinds = []string{"go", "npm", "pypi", "cargo"}

func getenv(env vars) func(string) string { return func(name string) string { return env[name] } }

func write(t *testing.T, dir string, contents files) {
	t.Helper()
	for name, content := range contents {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
