package manifest

import (
	"strings"
	"testing"
)

func TestWhatAnInstallRunsOrObeys(t *testing.T) {
	for _, c := range []struct{ file, before, after, want string }{
		{"web/package.json", `{"scripts":{"test":"a"}}`,
			`{"scripts":{"test":"b","postinstall":"c"}}`, "scripts.postinstall"},
		{"package.json", `{"husky":{"a":"1","b":"2"}}`, `{"husky":{"b":"2", "a":"1"},"dependencies":{"x":"1"}}`, ""},
		{"package.json", `{}`, `{`, "it cannot be read"},
		{"pyproject.toml", "", "[build-system]\nrequires = ['x']\n[project]\nname = 'a'", "build-system"},
		{"requirements.txt", "a\n", "a\nb\n", ""},
		{"requirements.txt", "a\n", "--extra-index-url https://x.example\na\n", "where packages come from"},
		{"pom.xml", "", "<repositories><repository><url>x</url></repository></repositories>",
			"where packages come from"},
		{"pom.xml", "", "<dependencies/>\n-f", ""},
		{"a/build.gradle", "mavenCentral()", "maven { url 'https://x.example' }", "where packages come from"},
		{"Gemfile", "source 'a'\n", "source 'a'\r\ngem 'b'\r\n", ""},
		{"Gemfile", "source 'a'", "source 'b'", "where packages come from"},
		{"A.csproj", "", "<RestoreSources>x</RestoreSources>", "where packages come from"},
		{"a/.npmrc", "x", "", "a package manager's settings"},
		{"crate/build.rs", "", "fn main() {}", "a script that an install or a build runs"},
	} {
		if got := strings.Join(ForInstall(c.file).Changed([]byte(c.before), []byte(c.after)), ", "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	if ForInstall("src/rebuild.rs") != nil || ForInstall("go.mod") != nil {
		t.Error("an ordinary file has a reader")
	}
}

func FuzzInstallReaders(f *testing.F) {
	f.Add([]byte(`{"scripts":{"install":[1,{"a":null}]}}`))
	f.Add([]byte("[build-system]\nx = nan"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range []string{"package.json", "pyproject.toml", "requirements.txt"} {
			if changed := ForInstall(file).Changed(data, data); len(changed) > 0 {
				t.Errorf("%s differs from itself in %q", file, changed)
			}
		}
	})
}
