//go:build slow

package images

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestRealImageTakesANearReleaseForOneThatTheChannelLacks(t *testing.T) {
	b, progress := newBuilder(t, "PATH="+os.Getenv("PATH"), "SSL_CERT_FILE="+os.Getenv("SSL_CERT_FILE"))
	ref, err := b.Ensure(t.Context(), Recipe{Base: testimage.Debian(t), Toolchains: []Toolchain{
		{"go", "1.24.999"}, {"python", "3.13.4"}, {"node", "20.11.1"}, {"pnpm", "9"}, {"yarn", "2.4.3"},
	}})
	if err != nil {
		t.Fatalf("%v\n%s", err, progress)
	}
	got := testimage.Run(t, ref, `echo $(go env GOTOOLCHAIN; python -V; node -v; pnpm -v; yarn -v)`)
	if !regexp.MustCompile(`^auto Python 3\.13\.\d+ v20\.[12]\d\.\d+ 9\.\S+ 2\.`).MatchString(got) {
		t.Errorf("got %q", got)
	}
}

func TestRealImageIsRefusedAReleaseThatNothingCanStandInFor(t *testing.T) {
	b, _ := newBuilder(t, "PATH="+os.Getenv("PATH"), "SSL_CERT_FILE="+os.Getenv("SSL_CERT_FILE"))
	_, err := b.Ensure(t.Context(), Recipe{Base: testimage.Debian(t), Toolchains: []Toolchain{{"node", "22.999.0"}}})
	wantError(t, err, "failed: found no release 22.999.0 of node on conda-forge", "another version")
}

func TestRealImageHasOldAndNewReleasesThatWorkTogether(t *testing.T) {
	b, progress := newBuilder(t, "PATH="+os.Getenv("PATH"), "SSL_CERT_FILE="+os.Getenv("SSL_CERT_FILE"))
	ref, err := b.Ensure(t.Context(), Recipe{Base: testimage.Debian(t), Toolchains: []Toolchain{
		{"java", "1.7"}, {"maven", ""}, {"gradle", ""}, {"ruby", "3.1.4"}, {"dotnet", ""},
		{"python", "3.10"}, {"poetry", "1.8.3"},
	}})
	if err != nil {
		t.Fatalf("%v\n%s", err, progress)
	}
	script, err := os.ReadFile("testdata/use/releases.sh")
	must(t, err)
	if got := testimage.Run(t, ref, "cd /workspace\nexec 2>&1\n"+string(script)); !strings.HasSuffix(got, "42\n") {
		t.Errorf("got:\n%s", got)
	}
}
