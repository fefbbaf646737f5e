package registrytest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"time"
)

// AddMavenFolder serves a Maven repository that lies in dir, at URL/maven2.
func (s *Server) AddMavenFolder(dir string) {
	s.Handle("/maven2/*", func(w http.ResponseWriter, r *http.Request) {
		name, wantsSum := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/maven2/"), ".sha1")
		data, err := fs.ReadFile(os.DirFS(dir), name)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		if wantsSum {
			data = fmt.Appendf(nil, "%x", sha1.Sum(data))
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	})
}

// AddGem adds a gem with no dependencies. If files has ext/extconf.rb, installing it builds that.
func (s *Server) AddGem(name, version string, files Files) {
	var extensions string
	if files["ext/extconf.rb"] != "" {
		extensions = "ext/extconf.rb"
	}
	spec := fmt.Sprintf(`--- !ruby/object:Gem::Specification
name: %s
version: !ruby/object:Gem::Version
  version: %s
platform: ruby
authors: [test]
summary: test
date: 2020-01-01 00:00:00.000000000 Z
dependencies: []
require_paths: [lib]
extensions: [%s]
files: [%s]
specification_version: 4
`, name, version, extensions, strings.Join(files.names(), ", "))
	var metadata, gem bytes.Buffer
	compressed := gzip.NewWriter(&metadata)
	_, _ = compressed.Write([]byte(spec))
	_ = compressed.Close()
	archive := tar.NewWriter(&gem)
	Files{"metadata.gz": metadata.String(), "data.tar.gz": string(files.tgz(""))}.writeTo(archive, "")
	_ = archive.Close()

	info := fmt.Sprintf("---\n%s |checksum:%x\n", version, sha256.Sum256(gem.Bytes()))
	s.AddFile("/gems/"+name+"-"+version+".gem", gem.Bytes())
	s.AddFile("/info/"+name, []byte(info))
	listed := release{version, name, fmt.Sprintf("%x", md5.Sum([]byte(info)))}
	s.list("/versions", listed, "text/plain", func(_ string, all []release) string {
		line := func(r release) string { return r.file + " " + r.version + " " + r.digest }
		return "created_at: 2020-01-01T00:00:00Z\n---\n" + join(all, "\n", line) + "\n"
	})
}

// AddNuGet adds a package with no dependencies to the feed at URL/v3/index.json, which is laid out as the public one.
func (s *Server) AddNuGet(name, version string, files Files) {
	id := strings.ToLower(name)
	spec := fmt.Sprintf(`<package><metadata><id>%s</id><version>%s</version>`+
		`<authors>test</authors><description>test</description></metadata></package>`, name, version)
	added := release{version: version, file: fmt.Sprintf("/v3-flatcontainer/%s/%s/%[1]s.%[2]s.nupkg", id, version)}
	s.AddFile(added.file, files.with(name+".nuspec", spec).zip(""))
	s.Handle("/v3/index.json", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"version":"3.0.0","resources":[`+
			`{"@id":"%s/v3-flatcontainer/","@type":"PackageBaseAddress/3.0.0"},`+
			`{"@id":"%[1]s/v3/registration/","@type":"RegistrationsBaseUrl/3.6.0"},`+
			`{"@id":"%[1]s/api/v2/package","@type":"PackagePublish/2.0.0"}]}`, baseURL(r))
	})
	s.list("/v3-flatcontainer/"+id+"/index.json", added, "application/json", func(_ string, all []release) string {
		return `{"versions":[` + join(all, ",", func(r release) string { return `"` + r.version + `"` }) + `]}`
	})
	s.list("/v3/registration/"+id+"/index.json", added, "application/json", func(base string, all []release) string {
		items := join(all, ",", func(r release) string {
			const item = `{"catalogEntry":{"id":%q,"version":%q,"listed":true},"packageContent":%q}`
			return fmt.Sprintf(item, name, r.version, base+r.file)
		})
		return fmt.Sprintf(`{"items":[{"lower":%q,"upper":%q,"items":[%s]}]}`, all[0].version, version, items)
	})
}

// AddComposer adds a PHP package. As with the public registry, its archive is GitHub's, so the server must answer
// as api.github.com and codeload.github.com too.
func (s *Server) AddComposer(name, version string, files Files) {
	archive := files.zip("package/")
	commit := fmt.Sprintf("%x", sha1.Sum(archive))
	added := release{version, "/repos/" + name + "/zipball/" + commit, commit}
	stored := "/" + name + "/legacy.zip/" + commit
	s.AddFile(stored, archive)
	s.Handle(added.file, http.RedirectHandler("https://codeload.github.com"+stored, http.StatusFound).ServeHTTP)
	s.AddFile("/packages.json", []byte(`{"packages":[],"metadata-url":"/p2/%package%.json",`+
		`"notify-batch":"https://packagist.org/downloads/"}`))
	s.list("/p2/"+name+".json", added, "application/json", func(_ string, all []release) string {
		return fmt.Sprintf(`{"packages":{%q:[%s]}}`, name, join(all, ",", func(r release) string {
			const entry = `{"name":%q,"version":%q,"dist":{"type":"zip","url":%q,"reference":%q}}`
			return fmt.Sprintf(entry, name, r.version, "https://api.github.com"+r.file, r.digest)
		}))
	})
}
