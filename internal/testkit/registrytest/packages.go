package registrytest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
)

// Files maps a path inside a package to its content.
type Files map[string]string

// release is one version in an index.
type release struct{ version, file, digest string }

// list adds a release to the index at path, which render writes.
func (s *Server) list(path string, r release, contentType string, render func(base string, all []release) string) {
	s.mu.Lock()
	s.versions[path] = append(s.versions[path], r)
	all := slices.Clone(s.versions[path])
	s.mu.Unlock()
	s.Handle(path, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Cache-Control", "max-age=600")
		_, _ = fmt.Fprint(w, render(baseURL(r), all))
	})
}

func baseURL(r *http.Request) string {
	if r.TLS != nil {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func join(all []release, separator string, line func(release) string) string {
	var lines []string
	for _, r := range all {
		lines = append(lines, line(r))
	}
	return strings.Join(lines, separator)
}

// AddModule adds a Go module, whose path must be lower case, and returns its lines for go.sum.
// A go.mod is made if files has none.
func (s *Server) AddModule(module, version string, files Files) (goSum string) {
	files = files.with("go.mod", "module "+module+"\n")
	prefix := module + "@" + version + "/"
	at := "/" + module + "/@v/"
	info := fmt.Appendf(nil, `{"Version":%q,"Time":"2020-01-01T00:00:00Z"}`, version)
	s.AddFile(at+version+".info", info)
	s.AddFile("/"+module+"/@latest", info)
	s.AddFile(at+version+".mod", []byte(files["go.mod"]))
	s.AddFile(at+version+".zip", files.zip(prefix))
	s.list(at+"list", release{version: version}, "text/plain", func(_ string, all []release) string {
		return join(all, "\n", func(r release) string { return r.version })
	})
	modHash := Files{"go.mod": files["go.mod"]}.goHash("")
	return fmt.Sprintf("%s %s %s\n%[1]s %[2]s/go.mod %[4]s\n", module, version, files.goHash(prefix), modHash)
}

// AddNPM adds an npm package with no dependencies, and returns its integrity for a lock file.
// Its tarball is at /NAME/-/BASENAME-VERSION.tgz. A package.json is made if files has none.
func (s *Server) AddNPM(name, version string, files Files) (integrity string) {
	tarball := files.with("package.json", fmt.Sprintf(`{"name":%q,"version":%q}`, name, version)).tgz("package/")
	sum := sha512.Sum512(tarball)
	added := release{
		version: version,
		file:    "/" + name + "/-/" + path.Base(name) + "-" + version + ".tgz",
		digest:  "sha512-" + base64.StdEncoding.EncodeToString(sum[:]),
	}
	s.AddFile(added.file, tarball)
	s.list("/"+name, added, "application/json", func(base string, all []release) string {
		versions := join(all, ",", func(r release) string {
			const entry = `%q:{"name":%q,"version":%[1]q,"dist":{"tarball":%[3]q,"integrity":%[4]q}}`
			return fmt.Sprintf(entry, r.version, name, base+r.file, r.digest)
		})
		return fmt.Sprintf(`{"name":%q,"dist-tags":{"latest":%q},"versions":{%s}}`, name, version, versions)
	})
	return added.digest
}

// AddWheel adds a pure Python package, whose name must be one lower-case word.
func (s *Server) AddWheel(name, version string, files Files) {
	info := name + "-" + version + ".dist-info/"
	files = files.with(info+"METADATA", "Metadata-Version: 2.1\nName: "+name+"\nVersion: "+version+"\n").
		with(info+"WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
	listed := info + "RECORD,,\n"
	for _, file := range files.names() {
		sum := sha256.Sum256([]byte(files[file]))
		listed += fmt.Sprintf("%s,sha256=%s,%d\n", file, base64.RawURLEncoding.EncodeToString(sum[:]), len(files[file]))
	}
	wheel := files.with(info+"RECORD", listed).zip("")
	file := "/packages/" + name + "-" + version + "-py3-none-any.whl"
	added := release{version, file, fmt.Sprintf("%x", sha256.Sum256(wheel))}
	s.AddFile(added.file, wheel)
	s.list("/simple/"+name+"/", added, "text/html", func(_ string, all []release) string {
		return "<!DOCTYPE html>\n" + join(all, "\n", func(r release) string {
			return fmt.Sprintf(`<a href="../..%s#sha256=%s">%s</a>`, r.file, r.digest, path.Base(r.file))
		})
	})

	// Poetry reads the same as JSON, and then the release's own page.
	entry := func(base string, r release) string {
		const fields = `{"filename":%q,"url":%q,"packagetype":"bdist_wheel","yanked":false,` +
			`"hashes":{"sha256":%q},"digests":{"sha256":%[3]q}}`
		return fmt.Sprintf(fields, path.Base(r.file), base+r.file, r.digest)
	}
	s.mu.Lock()
	page, all := s.handlers["/simple/"+name+"/"], slices.Clone(s.versions["/simple/"+name+"/"])
	s.mu.Unlock()
	s.Handle("/simple/"+name+"/", func(w http.ResponseWriter, r *http.Request) {
		const asJSON = "application/vnd.pypi.simple.v1+json"
		if r.Header.Get("Accept") != asJSON {
			page(w, r)
			return
		}
		w.Header().Set("Content-Type", asJSON)
		_, _ = fmt.Fprintf(w, `{"meta":{"api-version":"1.0"},"name":%q,"versions":[%s],"files":[%s]}`, name,
			join(all, ",", func(r release) string { return `"` + r.version + `"` }),
			join(all, ",", func(r release) string { return entry("../..", r) }))
	})
	s.AddFile("/pypi/"+name+"/"+version+"/json", fmt.Appendf(nil,
		`{"info":{"name":%q,"version":%q,"summary":"","requires_dist":[],"requires_python":null,"yanked":false},`+
			`"urls":[%s]}`, name, version, entry("https://pypi.org", added)))
}

// AddCrate adds a crate with no dependencies, whose name must be lower case and
// four letters or more. A Cargo.toml is made if files has none.
func (s *Server) AddCrate(name, version string, files Files) {
	manifest := fmt.Sprintf("[package]\nname = %q\nversion = %q\n", name, version)
	crate := files.with("Cargo.toml", manifest).tgz(name + "-" + version + "/")
	added := release{version, "/crates/" + name + "/" + version + "/download", fmt.Sprintf("%x", sha256.Sum256(crate))}
	s.AddFile(added.file, crate)
	s.Handle("/config.json", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"dl":%q}`, baseURL(r)+"/crates")
	})
	s.list("/"+name[:2]+"/"+name[2:4]+"/"+name, added, "text/plain", func(_ string, all []release) string {
		return join(all, "\n", func(r release) string {
			const entry = `{"name":%q,"vers":%q,"deps":[],"cksum":%q,"features":{},"yanked":false}`
			return fmt.Sprintf(entry, name, r.version, r.digest)
		})
	})
}

// with returns a copy that has name, unless f has it already.
func (f Files) with(name, content string) Files {
	all := Files{name: content}
	maps.Copy(all, f)
	return all
}

func (f Files) names() []string { return slices.Sorted(maps.Keys(f)) }

func (f Files) goHash(prefix string) string {
	summary := sha256.New()
	for _, name := range f.names() {
		_, _ = fmt.Fprintf(summary, "%x  %s\n", sha256.Sum256([]byte(f[name])), prefix+name)
	}
	return "h1:" + base64.StdEncoding.EncodeToString(summary.Sum(nil))
}

// Archives are written to memory, which cannot fail.

func (f Files) zip(prefix string) []byte {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, name := range f.names() {
		w, _ := archive.Create(prefix + name)
		_, _ = w.Write([]byte(f[name]))
	}
	_ = archive.Close()
	return buffer.Bytes()
}

func (f Files) tgz(prefix string) []byte {
	var buffer bytes.Buffer
	compressed := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(compressed)
	f.writeTo(archive, prefix)
	_ = archive.Close()
	_ = compressed.Close()
	return buffer.Bytes()
}

func (f Files) writeTo(archive *tar.Writer, prefix string) {
	for _, name := range f.names() {
		_ = archive.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(f[name]))})
		_, _ = archive.Write([]byte(f[name]))
	}
}
