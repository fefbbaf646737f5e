package proxy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
)

const aCommit = "0123456789abcdef0123456789abcdef01234567"

// configWith is configFor, for a user who has these files at home.
func configWith(t *testing.T, network registrytest.Network, files registrytest.Files, image registry.Image) Config {
	home := t.TempDir()
	write(t, home, files)
	config := configFor(network, nil)
	config.Registries = must(registry.Discover(allKinds, getenv(nil), home, image))
	return config
}

func mavenSettings(of, address string) string {
	return "<settings><mirrors><mirror><mirrorOf>" + of + "</mirrorOf><url>" + address +
		"</url></mirror></mirrors></settings>"
}

func nuGetConfig(address string) registrytest.Files {
	return registrytest.Files{".nuget/NuGet/NuGet.Config": `<configuration><packageSources><add key="a" value="` +
		address + `"/></packageSources></configuration>`}
}

func TestOnlyPackagesAreReadFromTheRegistriesOfJavaRubyDotnetAndPHP(t *testing.T) {
	server, network := world(t)
	b := newBox(t, configFor(network, nil), setup)
	serve := func(address string) string {
		_, path, _ := strings.Cut(address, "/")
		server.AddFile("/"+path, []byte("content"))
		return "https://" + address
	}
	for address := range strings.FieldsSeq(`
		repo.maven.apache.org/maven2/g/a/1/a-1.jar repo1.maven.org/maven2/g/a/1/a-1.pom
		plugins.gradle.org/m2/p/p.gradle.plugin/1/p.pom dl.google.com/dl/android/maven2/g/a/maven-metadata.xml
		services.gradle.org/distributions/gradle-8.14.3-bin.zip index.rubygems.org/versions rubygems.org/info/a
		rubygems.org/gems/a-1.0-x86_64-linux.gem rubygems.org/specs.4.8.gz rubygems.org/quick/Marshal.4.8/a-1.gemspec.rz
		api.nuget.org/v3/index.json api.nuget.org/v3-flatcontainer/a/1.0.0/a.1.0.0.nupkg
		api.nuget.org/v3-index/repository-signatures/5.0.0/index.json repo.packagist.org/p2/v/a~dev.json
		api.github.com/repos/v/a.php/zipball/` + aCommit) {
		b.want(serve(address), "content")
	}
	before := len(server.Requests())
	for address, fix := range map[string]string{
		"rubygems.org/api/v1/api_key":                   "",
		"rubygems.org/gems/a/owners":                    "",
		"services.gradle.org/distributions/other.zip":   "",
		"api.nuget.org/api/v2/package":                  "",
		"packagist.org/downloads/":                      "",
		"dl.google.com/linux/chrome.deb":                "--setup-host dl.google.com",
		"api.github.com/user":                           "--setup-host api.github.com",
		"api.github.com/repos/v/a/contents/README":      "--setup-host api.github.com",
		"api.github.com/repos/v/a/zipball/main":         "--setup-host api.github.com",
		"api.github.com/repos/v/a/x/zipball/" + aCommit: "--setup-host api.github.com",
		"codeload.github.com/v/a/legacy.zip/" + aCommit: "--setup-host codeload.github.com",
	} {
		b.wantRefused(serve(address), fix)
	}
	// Bundler takes a refusal for a bad login, and gives up.
	if status, _ := b.get(serve("rubygems.org/" + gemQueries)); status != http.StatusNotFound {
		t.Errorf("Bundler's query call gave %d", status)
	}
	if got := server.Requests()[before:]; len(got) > 0 {
		t.Errorf("the registries were sent %+v", got)
	}
}

func TestAHostThatServesMoreThanPackagesIsNotTakenForARegistry(t *testing.T) {
	_, network := world(t)
	config := configFor(network, nil)
	config.Registries = nil
	b := newBox(t, config, setup)
	b.wantRefused("https://api.github.com/user", "--setup-host api.github.com")
	b.wantRefused("https://plugins.gradle.org/m2/a.pom", `registries = ["maven"]`)
}

func TestMirrorsAnswerAtThePublicAddressesWithTheirTokens(t *testing.T) {
	server, network := world(t)
	config := configWith(t, network, registrytest.Files{
		".m2/settings.xml":      mavenSettings("*,!google", "https://mirror.test/m"),
		".bundle/config":        `BUNDLE_MIRROR__ALL: "https://mirror.test/g"`,
		".composer/config.json": `{"repositories":{"packagist":{"type":"composer","url":"https://mirror.test/c"}}}`,
		".pip/pip.conf":         "[global]\nindex-url=https://mirror.test/p/simple",
	}, registry.Image{Files: map[string][]byte{
		"~/.m2/settings.xml": []byte(mavenSettings("*", "https://image.test/i")),
	}})
	config.Tokens = map[string]string{"https://mirror.test": "token"}
	b := newBox(t, config, setup)
	for address, want := range map[string]string{
		"repo.maven.apache.org/maven2/a.pom":    "mirror.test/m/a.pom",
		"repo1.maven.org/maven2/a.pom":          "mirror.test/m/a.pom",
		"plugins.gradle.org/m2/a.pom":           "mirror.test/m/a.pom",
		"mirror.test/m/a.pom":                   "mirror.test/m/a.pom",
		"image.test/i/a.pom":                    "mirror.test/m/a.pom",
		"dl.google.com/dl/android/maven2/a.pom": "dl.google.com/dl/android/maven2/a.pom",
		"index.rubygems.org/info/a":             "mirror.test/g/info/a",
		"rubygems.org/gems/a-1.gem":             "mirror.test/g/gems/a-1.gem",
		"repo.packagist.org/packages.json":      "mirror.test/c/packages.json",
		"repo.packagist.org/c/p2/v/a.json":      "mirror.test/c/p2/v/a.json",
		"pypi.org/pypi/a/1/json":                "mirror.test/p/pypi/a/1/json",
	} {
		b.get("https://" + address)
		requests := server.Requests()
		got := requests[len(requests)-1]
		hasToken := got.Header.Get("Authorization") == "Bearer token"
		if got.Host+got.URI != want || hasToken != (got.Host == "mirror.test") || !b.last().Allowed {
			t.Errorf("%s led to %+v", address, got)
		}
	}
	b.wantRefused("https://pypi.org/admin/", "")
}

func TestANuGetFeedShowsABoxOnlyItsPackages(t *testing.T) {
	const token = "aB3dE6gH9jK2mN5pQ8"
	const feed = "https://mirror.test/" + token
	server, network := world(t)
	// As on GitHub, one part lies inside the other.
	server.AddFile("/"+token+"/v3/index.json", fmt.Appendf(nil, `{"resources":[{"@id":"x","@type":["a","b"]},
		{"@id":"%s/r/files","@type":"PackageBaseAddress/3.0.0"},{"@id":"%[1]s/r/","@type":"RegistrationsBaseUrl/3.6.0"},
		{"@id":"%[1]s/v3/push","@type":"PackagePublish/2.0.0"}]}`, feed))
	server.AddFile("/"+token+"/r/files/a/1/a.1.nupkg", []byte("package"))
	server.AddFile("/"+token+"/v3/push", nil)
	server.Handle("/"+token+"/r/a/index.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		page := gzip.NewWriter(w)
		_, _ = fmt.Fprintf(page, "%s/r/a/page.json %[1]s/r/files/a/1/a.1.nupkg %[1]s/icon", feed)
		_ = page.Close()
	})
	b := newBox(t, configWith(t, network, nuGetConfig(feed+"/v3/index.json"), registry.Image{}), setup)

	const public = "https://api.nuget.org/v3/"
	_, index := b.get(public + "index.json")
	if !strings.Contains(index, public+nuGetPackages) || strings.Contains(index, "mirror.test") {
		t.Errorf("the index is %s", index)
	}
	b.want(public+nuGetPackages+"a/1/a.1.nupkg", "package")
	b.want(public+nuGetRegistrations+"a/index.json", public+nuGetRegistrations+"a/page.json "+
		public+nuGetPackages+"a/1/a.1.nupkg https://mirror.test/ralph-box-alias-nuget-1/icon")
	for _, missing := range []string{nuGetPackages + "b/index.json", nuGetRegistrations + "b/index.json"} {
		if status, _ := b.get(public + missing); status != http.StatusNotFound {
			t.Errorf("%s gave %d", missing, status)
		}
	}
	b.wantRefused(public+"push", "")
	b.wantRefused(feed+"/v3/push", "")
}

func TestANuGetFeedCannotLeadToPlainHTTP(t *testing.T) {
	server, network := world(t)
	server.AddFile("/index.json",
		[]byte(`{"resources":[{"@id":"http://mirror.test/","@type":"PackageBaseAddress/3.0.0"}]}`))
	b := newBox(t, configWith(t, network, nuGetConfig("https://mirror.test/index.json"), registry.Image{}), setup)
	if _, body := b.get("https://api.nuget.org/v3/index.json"); !strings.Contains(body, "no https address") {
		t.Errorf("got %s", body)
	}
}

func TestAJVMIsToldOfTheProxyOnlyWhereItCanReachSomething(t *testing.T) {
	p := must(New(Config{
		Registries: must(registry.Discover([]string{"maven"}, getenv(nil), "", registry.Image{})),
		ImageEnv:   []string{"JAVA_TOOL_OPTIONS=-Xmx1g", "MAVEN_ARGS=-B"},
	}))
	value := func(access Access, name string) string {
		env := p.Env(access, "http://127.0.0.1:80", "/ca")
		i := slices.IndexFunc(env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
		if i < 0 {
			return ""
		}
		return env[i]
	}
	options := value(setup, "JAVA_TOOL_OPTIONS")
	for _, want := range []string{"=-Xmx1g ", "https.proxyHost=127.0.0.1", "https.proxyPort=80", "|[::1]", "=/ca.jks"} {
		if !strings.Contains(options, want) || value(setup, "MAVEN_ARGS") != "" {
			t.Errorf("setup lacks %s, or is offline: %s", want, options)
		}
	}
	for _, closed := range []Access{{}, {Stage: Agent}} {
		if value(closed, "JAVA_TOOL_OPTIONS") != "" || value(closed, "MAVEN_ARGS") != "MAVEN_ARGS=-B --offline" {
			t.Errorf("%+v has %q", closed, p.Env(closed, "http://127.0.0.1:80", "/ca"))
		}
	}
}

func TestJavasStoreLeavesOutWhatWouldSpoilIt(t *testing.T) {
	ca := must(New(Config{})).ca
	junk := []byte("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
	want := javaStore(ca)
	if !bytes.Equal(javaStore(slices.Concat(junk, ca, ca)), want) || len(want) <= len(javaStore(nil)) {
		t.Error("the store does not hold just the one certificate")
	}
}
