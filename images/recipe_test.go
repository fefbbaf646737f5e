package images

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	ralphbox "github.com/ralph-box/ralph-box"
)

func TestVersionsAsProjectsWriteThem(t *testing.T) {
	for _, c := range []struct{ name, version, want string }{
		{"go", "1.26", "go=1.26"},
		{"go", "1.27rc1", "go=latest"},
		{"go", "", "go=latest"},
		{"node", "v20.11.1\r\n", "node=20.11.1"},
		{"node", "20.x", "node=20"},
		{"node", "lts", "node=24"},
		{"pnpm", "10.0.0-rc.1", "node=24 pnpm=10.0.0-rc.1"},
		{"yarn", "", "node=24 yarn=1"},
		{"yarn", "2.4.3", "node=24 yarn=2"},
		{"bun", "", "node=24 bun=latest"},
		{"rust", "stable", "rust=latest"},
		{"poetry", "", "python=3.13 poetry=latest"},
		{"java", "1.8", "java=8"},
		{"java", "1.8.0", "java=8"},
		{"java", "17.0.9", "java=17.0.9"},
		{"maven", "3.9.6", "java=21 maven=3.9.6"},
		{"gradle", "", "java=21 gradle=latest"},
		{"gradle", "8.10.2", "java=21 gradle=8.10.2"},
		{"dotnet", "8.0.x", "dotnet=8.0"},
	} {
		if got, err := chosen(Toolchain{c.name, c.version}); got != c.want {
			t.Errorf("%s %q: got %q, %v; want %q", c.name, c.version, got, err, c.want)
		}
	}
	for _, unstable := range []Toolchain{{"rust", "nightly-2025-01-01"}, {"python", "3.15.0rc1"}} {
		_, err := chosen(unstable)
		wantError(t, err, "only stable releases of "+unstable.Name, "--image")
	}
}

// chosen returns name=version for each toolchain that the Dockerfile would be asked for.
func chosen(wanted ...Toolchain) (string, error) {
	args, err := Recipe{Toolchains: wanted}.arguments()
	var words []string
	for _, t := range toolchains {
		if version := args[t.argument()]; version != "" {
			words = append(words, t.name+"="+version)
		}
	}
	return strings.Join(words, " "), err
}

func TestNamedInstallerVersionWinsInEitherOrder(t *testing.T) {
	node, pnpm := Toolchain{"node", "20"}, Toolchain{"pnpm", "9"}
	for _, order := range [][]Toolchain{{node, pnpm}, {pnpm, node}} {
		if got, _ := chosen(order...); got != "node=20 pnpm=9" {
			t.Errorf("%v gives %q", order, got)
		}
	}
}

func TestRecipeRefusesWordsThatAShellOrAptWouldActOn(t *testing.T) {
	for _, word := range []string{"a;b", "$(id)", "`id`", "a b", "a\nb", "-oDebug=1", "./x.deb", "../x", "a*b", `a"`} {
		_, err := Recipe{Packages: []string{word}}.arguments()
		wantError(t, err, "is not a package name", "plain names")
		_, err = Recipe{Toolchains: []Toolchain{{"node", word}}}.arguments()
		wantError(t, err, "is not a version of node", "number")
		_, err = Recipe{Toolchains: []Toolchain{{word, "1"}}}.arguments()
		wantError(t, err, "cannot install the toolchain", "packages")
	}
	_, err := Recipe{Packages: []string{"git-"}}.arguments()
	wantError(t, err, "is not a package name", "")
	_, err = Recipe{Packages: slices.Repeat([]string{"g++"}, maxPackages+1)}.arguments()
	wantError(t, err, "the limit is 200", "--image")
}

func TestDockerfileAgreesWithThePackage(t *testing.T) {
	for _, tool := range toolchains {
		if !strings.Contains(ralphbox.Dockerfile, "toolchain.sh "+tool.name+` "$`+tool.argument()+`"`) {
			t.Errorf("no step installs %s", tool.name)
		}
	}
	if !strings.Contains(ralphbox.Dockerfile, "ARG INSTALLER="+installerImage+"\n") {
		t.Errorf("the installer is not %s", installerImage)
	}
	if !strings.Contains(ralphbox.Dockerfile, "ARG BASE="+defaultBase+"\n") {
		t.Errorf("the default base is not %s", defaultBase)
	}
	for _, tool := range strings.Fields(
		regexp.MustCompile(`BOX_TOOLS="(.*)"`).FindStringSubmatch(ralphbox.Dockerfile)[1]) {
		if _, name, _ := strings.Cut(tool, ":"); !slices.Contains(strings.Fields(basePackages), name) {
			t.Errorf("a bootstrapped base lacks %s", name)
		}
	}
}

func FuzzRecipe(f *testing.F) {
	f.Add("node", "^20.1", "g++")
	f.Add("python", ">=3.9, <4; id", "lib-x")
	plain := regexp.MustCompile(`^([a-z0-9][a-z0-9+._=-]*( |$))*$`)
	f.Fuzz(func(t *testing.T, name, version, pkg string) {
		args, _ := Recipe{Toolchains: []Toolchain{{name, version}}, Packages: []string{pkg}}.arguments()
		for _, words := range args {
			if !plain.MatchString(words) {
				t.Errorf("passed %q to the Dockerfile", words)
			}
		}
	})
}
