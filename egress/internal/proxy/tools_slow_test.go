//go:build slow

package proxy

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/registrytest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// These run the host's own programs against the public names. Whole runs, in internal/e2e, have a mirror.

// installed returns the real path of a program on PATH.
func installed(t *testing.T, program string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("%s is not installed", program)
	}
	return must(filepath.EvalSymlinks(path))
}

func (p *project) wantAsked(host, pathEnd string) {
	p.t.Helper()
	for _, d := range p.all() {
		if d.Host == host && strings.HasSuffix(d.Path, pathEnd) && d.Status == http.StatusOK {
			return
		}
	}
	p.t.Errorf("%s was not read from %s: %+v", pathEnd, host, p.all())
}

func TestRealMaven(t *testing.T) {
	installed(t, "mvn")
	server, network := world(t)
	server.AddMavenFolder(testimage.MavenRepository(t))
	p := newProject(t, configFor(network, nil), registrytest.Files{
		"pom.xml": "<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId><parent>" +
			"<groupId>org.junit</groupId><artifactId>junit-bom</artifactId><version>5.9.2</version></parent></project>",
	})
	mvn := []string{"MAVEN_OPTS=-Duser.home=" + p.home, "mvn", "-B", "validate"}
	p.run(setup, "env", mvn...)
	p.wantAsked("repo.maven.apache.org", "junit-bom-5.9.2.pom")
	p.run(Access{}, "env", mvn...)
}

func TestRealGradleWrapper(t *testing.T) {
	home := filepath.Dir(filepath.Dir(installed(t, "gradle")))
	var release bytes.Buffer
	archive := zip.NewWriter(&release)
	must(0, fs.WalkDir(os.DirFS(home), ".", func(name string, entry fs.DirEntry, err error) error {
		inArchive := filepath.Join("gradle-1", name)
		if err == nil && entry.IsDir() {
			must(archive.Create(inArchive + "/"))
		} else if err == nil {
			w := must(archive.CreateHeader(&zip.FileHeader{Name: inArchive}))
			must(w.Write(must(os.ReadFile(filepath.Join(home, name)))))
		}
		return err
	}))
	must(0, archive.Close())
	server, network := world(t)
	server.AddFile("/stored.zip", release.Bytes())
	server.Handle("/distributions/gradle-1-bin.zip", redirect("https://storage.test/stored.zip"))
	server.AddFile("/m2/p/p.gradle.plugin/1/p.gradle.plugin-1.pom", []byte("<project>"+
		"<modelVersion>4.0.0</modelVersion><groupId>p</groupId><artifactId>p.gradle.plugin</artifactId>"+
		"<version>1</version><packaging>pom</packaging></project>"))
	p := newProject(t, configFor(network, nil), registrytest.Files{"settings.gradle": ""})
	gradle := func(program string, args ...string) []string {
		return append([]string{"GRADLE_USER_HOME=" + p.home, program, "--no-daemon"}, args...)
	}
	p.run(setup, "env", gradle("gradle", "--offline", "wrapper", "--no-validate-url",
		"--gradle-distribution-url", "https://services.gradle.org/distributions/gradle-1-bin.zip")...)
	write(t, p.dir, registrytest.Files{"build.gradle": `plugins { id "p" version "1" apply false }`})
	p.run(setup, "env", gradle("./gradlew", "help")...)
	p.wantAsked("services.gradle.org", "gradle-1-bin.zip")
	p.wantAsked("plugins.gradle.org", "p.gradle.plugin-1.pom")
	p.run(Access{}, "env", gradle("./gradlew", "--offline", "help")...)
}

func TestRealBundler(t *testing.T) {
	installed(t, "bundle")
	server, network := world(t)
	server.AddGem("greet", "1.0.0", registrytest.Files{"lib/greet.rb": ""})
	p := newProject(t, configFor(network, nil), registrytest.Files{
		"Gemfile": "source 'https://rubygems.org'\ngem 'greet'\n",
	})
	p.run(setup, "env", "BUNDLE_PATH=gems", "bundle", "install")
	p.wantAsked("rubygems.org", "greet-1.0.0.gem")
	p.run(Access{}, "env", "BUNDLE_PATH=gems", "bundle", "exec", "ruby", "-e", "require 'greet'")
}

func TestRealDotnet(t *testing.T) {
	major, _, _ := strings.Cut(tool(t, "env", "DOTNET_CLI_TELEMETRY_OPTOUT=1", "dotnet", "--version"), ".")
	server, network := world(t)
	server.AddNuGet("Greet", "1.0.0", nil)
	p := newProject(t, configFor(network, nil), registrytest.Files{
		"app.csproj": `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup><TargetFramework>net` + major +
			`.0</TargetFramework><TreatWarningsAsErrors>true</TreatWarningsAsErrors></PropertyGroup></Project>`,
	})
	p.run(setup, "dotnet", "add", "package", "Greet")
	p.wantAsked("api.nuget.org", "greet.1.0.0.nupkg")
	p.run(Access{}, "dotnet", "restore", "--force", "--disable-build-servers")
}

func TestRealComposer(t *testing.T) {
	installed(t, "composer")
	server, network := world(t)
	server.AddComposer("acme/greet", "1.0.0", registrytest.Files{"greet.php": "<?php // greet"})
	p := newProject(t, configFor(network, nil), registrytest.Files{"composer.json": `{"require":{"acme/greet":"^1"}}`})
	for _, access := range []Access{setup, {}} { // the second install is from its cache
		must(0, os.RemoveAll(filepath.Join(p.dir, "vendor")))
		if out, err := p.try(access, "composer", "install", "--no-interaction"); err != nil {
			t.Fatalf("%v\n%s\n%+v", err, out, p.all())
		}
		p.wantIn("vendor/acme/greet/greet.php", "// greet")
	}
	for _, d := range p.all() {
		if d.Fix != "" {
			t.Errorf("the operator would be told to allow %+v", d)
		}
	}
}
