package registry

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

func mavenMirrors(pairs ...string) string {
	var mirrors string
	for i := 0; i < len(pairs); i += 2 {
		mirrors += fmt.Sprintf("<mirror><mirrorOf>%s</mirrorOf><url>\r\n  %s </url></mirror>", pairs[i], pairs[i+1])
	}
	return `<settings xmlns="http://maven.apache.org/SETTINGS/1.2.0"><mirrors>` + mirrors + "</mirrors></settings>"
}

func nuGetSources(sources, more string) string {
	return "<configuration><packageSources>" + sources + "</packageSources>" + more + "</configuration>"
}

const nuGetOrg = `<add key="nuget.org" value="https://api.nuget.org/v3/index.json"/>`

// In want, each address that the user named is followed by the hosts for which it answers.
var mirrorSettings = []struct {
	name, kind, file, text, want string
}{
	{"a mirror of Central", "maven", mavenFile, mavenMirrors("central", "https://u:secret@a.test/m"),
		"https://a.test/m/ repo.maven.apache.org repo1.maven.org"},
	{"a mirror of all but one", "maven", mavenFile, mavenMirrors("external:*, !google", "${env.M}"),
		"https://env.test/ repo.maven.apache.org repo1.maven.org plugins.gradle.org"},
	{"a name before a pattern", "maven", mavenFile,
		mavenMirrors("*,!google", "https://a.test", "central", "https://b.test"),
		"https://b.test/ repo.maven.apache.org repo1.maven.org; https://a.test/ plugins.gradle.org"},
	{"mirrors of others", "maven", mavenFile,
		mavenMirrors("external:http:*", "http://0.0.0.0/", "x", "https://a.test"), ""},
	{"a blocked mirror", "maven", mavenFile,
		strings.Replace(mavenMirrors("*", "https://a.test"), "<url>", "<blocked>true</blocked><url>", 1), ""},
	{"profiles", "maven", mavenFile, "<settings><profiles><profile><id>on</id><repositories>" +
		"<repository><id>own</id><url>https://b.test</url></repository>" +
		"<repository><id>central</id><url>https://a.test</url></repository></repositories></profile>" +
		"<profile><id>off</id><repositories><repository><id>x</id><url>https://no.test</url></repository>" +
		"</repositories></profile></profiles>" +
		"<activeProfiles><activeProfile>on</activeProfile></activeProfiles></settings>",
		"https://a.test/ repo.maven.apache.org repo1.maven.org; https://b.test/"},

	{"Bundler's mirror", "rubygems", "~/.bundle/config",
		"---\r\nBUNDLE_JOBS: 4\r\nBUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: \"https://secret@a.test/g\"\r\n",
		"https://a.test/g/ rubygems.org index.rubygems.org"},
	{"gem's only source", "rubygems", "~/.gemrc", "---\n:backtrace: false\n:sources:\n- https://a.test/\ngem: -N\n",
		"https://a.test/ rubygems.org index.rubygems.org"},
	{"gem's other source", "rubygems", "~/.gemrc", ":sources: [https://a.test, 'https://rubygems.org/']",
		"https://a.test/"},

	{"NuGet's own file", "nuget", nuGetFiles[0], nuGetSources(nuGetOrg, ""), ""},
	{"a feed beside it", "nuget", nuGetFiles[0],
		nuGetSources(`<add key="a" value="https://a.test/v3/index.json"/>`+
			`<add key="f" value="/packages"/>`+nuGetOrg, ""),
		"https://a.test/v3/"},
	{"a feed after clear", "nuget", nuGetFiles[0],
		nuGetSources(nuGetOrg+`<clear/><add key="a" value="https://a.test/n" protocolVersion="3"/>`, ""),
		"https://a.test/n/ api.nuget.org"},
	{"the public feed disabled", "nuget", nuGetFiles[3],
		nuGetSources(nuGetOrg+`<add key="a" value="https://a.test/index.json"/>`,
			`<disabledPackageSources><add key="NuGet.org" value="True"/></disabledPackageSources>`),
		"https://a.test/ api.nuget.org"},

	{"Composer's mirror", "packagist", composerFiles[0],
		`{"config":{},"repositories":{"own":{"type":"composer","url":"https://b.test"},` +
			`"packagist":{"type":"composer","url":"https://a.test/c/"},"v":{"type":"vcs","url":"https://no.test"}}}`,
		"https://a.test/c/ repo.packagist.org; https://b.test/"},
	{"Packagist turned off", "packagist", composerFiles[1],
		`{"repositories":[{"type":"composer","url":"https://a.test"},{"packagist.org":false}]}`,
		"https://a.test/ repo.packagist.org"},
}

func namedMirrors(t *testing.T, kind, file, text string) (string, error) {
	home := t.TempDir()
	write(t, home, files{strings.TrimPrefix(file, "~/"): text})
	registries, err := Discover([]string{kind}, getenv(vars{"M": "https://env.test"}), home, Image{})
	var named []string
	for _, r := range registries {
		if r.Source == "default" {
			continue
		}
		words := []string{r.URL}
		for _, address := range r.Replaces {
			words = append(words, strings.Split(address, "/")[2])
		}
		named = append(named, strings.Join(words, " "))
	}
	return strings.Join(named, "; "), err
}

func TestMirrorsOfJavaRubyDotnetAndPHP(t *testing.T) {
	for _, c := range mirrorSettings {
		forms := []string{c.text, "\ufeff" + c.text}
		if c.kind == "maven" || c.kind == "nuget" {
			_, utf16, _ := textfile.Decode([]byte("\xff\xfea\x00"))
			forms = append(forms, string(utf16.Encode(`<?xml version="1.0" encoding="utf-16"?>`+c.text)))
		}
		for _, text := range forms {
			if got, err := namedMirrors(t, c.kind, c.file, text); got != c.want || err != nil {
				t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
			}
		}
	}
}

func TestUnusableMirrorSettingsAreNamedAndNotQuoted(t *testing.T) {
	for _, c := range []struct{ kind, file, text string }{
		{"maven", mavenFile, "<settings><secret></settings>"},
		{"maven", mavenFile, mavenMirrors("*", "https://a.test/${secret}/m")},
		{"rubygems", "~/.bundle/config", "secret: ["},
		{"nuget", nuGetFiles[0], nuGetSources(`<add key="a" value="https://a.test/secret/api/v2"/>`, "")},
		{"packagist", composerFiles[0], `{"repositories":"secret"}`},
	} {
		_, err := namedMirrors(t, c.kind, c.file, c.text)
		if hint.Fix(err) == "" || !strings.Contains(err.Error(), c.file) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", c.text, err)
		}
	}
}

func FuzzMirrorSettings(f *testing.F) {
	for _, c := range mirrorSettings {
		f.Add(c.kind, c.file, []byte(c.text))
	}
	f.Fuzz(func(t *testing.T, kind, file string, text []byte) {
		registries, err := Discover([]string{kind}, getenv(nil), "", Image{Files: map[string][]byte{file: text}})
		primaries := 0
		for _, r := range registries {
			if r.Role == Primary {
				primaries++
			}
			if host := strings.Split(r.URL, "/")[2]; strings.Contains(host, "@") || strings.Contains(r.URL, "?") {
				t.Errorf("%q may hold a credential", r.URL)
			}
		}
		if err == nil && primaries == 0 {
			t.Errorf("no registry is primary in %+v", registries)
		}
	})
}
