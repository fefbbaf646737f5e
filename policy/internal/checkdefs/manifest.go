package checkdefs

import (
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// Package is the part of a package.json or pnpm-workspace.yaml that a check depends on.
type Package struct {
	Scripts []string // reached, whether or not they exist
	file    string
	members []string // workspace directories that must stay listed
	named   bool     // the check selects it by name
}

// Changed says which of that part differs between two versions of the file, or returns "".
// An absent file is nil.
func (p *Package) Changed(before, after []byte) string {
	was, _ := parseManifest(p.file, before)
	now, ok := parseManifest(p.file, after)
	if !ok && after != nil {
		return "its syntax, which is no longer valid"
	}
	for _, name := range p.Scripts {
		a, had := was.scripts[name]
		if b, has := now.scripts[name]; a != b || had != has {
			return fmt.Sprintf("the script %q", name)
		}
	}
	for _, dir := range p.members {
		if was.hasMember(dir) && !now.hasMember(dir) {
			return fmt.Sprintf("the workspace %q", dir)
		}
	}
	if p.named && was.name != now.name {
		return "the package's name"
	}
	for _, name := range p.Scripts {
		if strings.Contains(was.scripts[name], "npm_package_config") && !reflect.DeepEqual(was.config, now.config) {
			return `"config"`
		}
	}
	return ""
}

type manifest struct {
	name       string
	scripts    map[string]string
	config     map[string]json.RawMessage
	workspaces []string
}

func parseManifest(file string, data []byte) (m manifest, ok bool) {
	data = textfile.TrimMark(data)
	if path.Ext(file) == ".yaml" {
		var doc struct{ Packages []string }
		err := yaml.Unmarshal(data, &doc)
		return manifest{workspaces: doc.Packages}, err == nil
	}
	// Maps, because decoding into a struct would take "Scripts" for "scripts", and npm does not.
	var top, nested map[string]json.RawMessage
	if json.Unmarshal(data, &top) != nil {
		return m, false
	}
	// A field that is missing or of the wrong type stays empty.
	_ = json.Unmarshal(top["name"], &m.name)
	_ = json.Unmarshal(top["scripts"], &m.scripts)
	_ = json.Unmarshal(top["config"], &m.config)
	list := top["workspaces"]
	if json.Unmarshal(list, &nested) == nil {
		list = nested["packages"]
	}
	_ = json.Unmarshal(list, &m.workspaces)
	return m, true
}

func (m manifest) hasMember(dir string) bool {
	member := false
	for _, pattern := range m.workspaces {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		if len(pattern) > 256 || strings.Count(pattern, "*")+strings.Count(pattern, "{") > 8 {
			return false // too costly to match
		}
		if ok, _ := doublestar.Match(path.Clean(pattern), dir); ok && excludes {
			return false
		} else if ok {
			member = true
		}
	}
	return member
}
