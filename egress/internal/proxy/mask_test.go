package proxy

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestABoxGetsOnlyTheAliasOfATokenInAMirrorsPath(t *testing.T) {
	const token = "Qz7Rk2Vb5Wn3Tp6M"
	const real = "https://mirror.test/" + token
	server, network := world(t)
	server.AddFile("/"+token+"/npm/pkg", []byte(`{"tarball":"`+real+`/npm/pkg/-/pkg-1.tgz"}`))
	server.AddFile("/"+token+"/npm/pkg/-/pkg-1.tgz", []byte("archive"))
	server.AddFile("/"+token+"/py/simple/pkg/", []byte(`<a href="/`+token+`/py/files/pkg.whl">`))
	server.Handle("/"+token+"/npm/moved", redirect(real+"/npm/pkg"))
	server.Handle("/"+token+"/npm/echo", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, token, http.StatusNotFound)
	})
	config := configFor(network, map[string]string{
		"npm_config_registry": real + "/npm/", "PIP_INDEX_URL": real + "/py/simple/", "GOPROXY": real + "/go",
	})
	b := newBox(t, config, setup)

	const npm, pypi = "https://mirror.test/ralph-box-alias-npm-1/npm/", "https://mirror.test/ralph-box-alias-pypi-1/py/"
	page := `{"tarball":"` + npm + `pkg/-/pkg-1.tgz"}`
	b.want(npm+"pkg", page)
	b.want(npm+"moved", page)
	b.want(npm+"pkg/-/pkg-1.tgz", "archive")
	b.want(real+"/npm/pkg/-/pkg-1.tgz", "archive") // as a lock file has it
	b.want(pypi+"simple/pkg/", `<a href="/ralph-box-alias-pypi-1/py/files/pkg.whl">`)
	_, missing := b.get(npm + "echo")
	env := b.proxy.Env(setup, "http://127.0.0.1:1", "ca")
	if !slices.Contains(env, "npm_config_registry="+npm) {
		t.Errorf("the alias is not in %q", env)
	}
	if seen := fmt.Sprint(env, missing, b.all(), Shown(config.Registries, 0)); strings.Contains(seen, token) {
		t.Errorf("the token is in %s", seen)
	}
}

func FuzzMask(f *testing.F) {
	f.Add("a/Qz7Rk2", "Vb5Wn3Tp6M")
	f.Fuzz(func(t *testing.T, before, after string) {
		m := mask{{"Qz7Rk2Vb5Wn3Tp6M", "alias"}}
		text := before + "/" + m[0].token + after
		var out strings.Builder
		err := m.copy(&out, iotest.OneByteReader(strings.NewReader(text)))
		if err != nil || out.String() != m.text(text) || strings.Contains(out.String(), "/"+m[0].token) {
			t.Errorf("%q became %q, %v", text, &out, err)
		}
	})
}
