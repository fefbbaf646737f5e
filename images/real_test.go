//go:build realagents

package images

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hostnet"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestRealImageIsBuiltBehindACompanysNetworkAndWorksWithNone(t *testing.T) {
	t.Parallel()
	company := startCompany(t)
	b, progress := newBuilder(t, company.environ(t)...)
	recipe := Recipe{Base: ownDebian(t, b), Packages: []string{"jq"}, Tokens: company.tokens, Toolchains: []Toolchain{
		{"go", "1.24"}, {"node", "22"}, {"pnpm", "10.15.0"}, {"yarn", "4"}, {"bun", ""},
		{"python", "3.12"}, {"uv", ""}, {"rust", "stable"},
	}}
	ref, err := b.Ensure(t.Context(), recipe)
	if err != nil {
		t.Fatalf("%v\n%s", err, progress)
	}
	for _, kind := range []string{"debian", "conda", "npm"} {
		if _, used := company.served.Load(kind); !used {
			t.Errorf("the %s mirror was not used", kind)
		}
	}
	if strings.Contains(progress.String(), company.password) {
		t.Errorf("the password is in the output:\n%s", progress)
	}

	t.Run("nothing of the network stays", func(t *testing.T) {
		t.Parallel()
		saved, err := b.api.ImageSave(t.Context(), []string{ref}) // every layer, the settings and the history
		must(t, err)
		defer saved.Close()
		caLine := strings.Split(company.CA, "\n")[3]
		found := firstIn(t, saved, company.password, companyMirror, company.Proxy, caLine, "ralph-box:H4sI")
		if found != "" {
			t.Errorf("the image holds %q", found)
		}
	})
	for _, name := range []string{"tools", "go", "node", "python", "rust"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script, err := os.ReadFile("testdata/use/" + name + ".sh")
			must(t, err)
			if got := testimage.Run(t, ref, "cd /workspace\n"+string(script)); !strings.HasSuffix(got, "42\n") {
				t.Errorf("got:\n%s", got)
			}
		})
	}
	t.Run("a version that does not exist", func(t *testing.T) {
		recipe.Toolchains[4] = Toolchain{"bun", "1.99.0"}
		_, err := b.Ensure(t.Context(), recipe)
		wantError(t, err, "failed: the npm registry has no bun@1.99.0", "packageManager")
	})
}

// firstIn returns one of the words that the stream holds, or "".
func firstIn(t *testing.T, r io.Reader, words ...string) string {
	const overlap = 256
	window := make([]byte, 1<<20)
	for {
		n, err := io.ReadFull(r, window[overlap:])
		for _, word := range words {
			if bytes.Contains(window[:overlap+n], []byte(word)) {
				return word
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return ""
		}
		must(t, err)
		copy(window, window[n:])
	}
}

func TestRealImageBuildThatFailsNamesTheCause(t *testing.T) {
	t.Parallel()
	company := startCompany(t)
	mirror := hostnet.DebianMirrorVariable + "="
	for _, c := range []struct{ setting, cause, fix string }{
		{"NODE_EXTRA_CA_CERTS=", "a download's certificate is not trusted", "SSL_CERT_FILE"},
		{mirror + "https://me:wrong-password@" + companyMirror + "/debian",
			"the proxy or a mirror refused", "password"},
		{mirror + "http://127.0.0.1:1/debian", "the build cannot reach the network", "HTTPS_PROXY"},
		{"UNRELATED=", "there is no system package named no-such-package", "`packages`"},
	} {
		b, _ := newBuilder(t, append(company.environ(t), c.setting)...)
		network, err := b.systemNetwork()
		must(t, err)
		// With no tools to install first, the step that fails is the only one.
		j := b.layer(testimage.Debian(t), map[string]string{"BOX_TOOLS": "", "BOX_PACKAGES": "no-such-package"})
		j.network = network
		wantError(t, b.buildLayer(t.Context(), j), "failed: "+c.cause, c.fix)
	}
}
