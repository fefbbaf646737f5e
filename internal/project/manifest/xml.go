package manifest

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// An element is a piece of XML of any shape.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Children   []element  `xml:",any"`
	Text       string     `xml:",chardata"`
}

func (e element) is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, e.XMLName.Local) })
}

// field returns an attribute's value, or else a child's text. MSBuild takes either, in any case.
func (e element) field(name string) string {
	for _, attribute := range e.Attributes {
		if strings.EqualFold(attribute.Name.Local, name) {
			return strings.TrimSpace(attribute.Value)
		}
	}
	return e.child(name)
}

func (e element) child(name string) string {
	for _, child := range e.Children {
		if child.XMLName.Local == name {
			return strings.TrimSpace(child.Text)
		}
	}
	return ""
}

// eachElement visits every element below the root.
func eachElement(data []byte, visit func(element)) error {
	var root element
	if err := textfile.UnmarshalXML(data, &root); err != nil {
		return err
	}
	for pending := root.Children; len(pending) > 0; pending = pending[1:] {
		visit(pending[0])
		pending = append(pending, pending[0].Children...)
	}
	return nil
}

// parsePOM lists whatever names an artifact: dependencies, plugins, extensions, processors and the parent.
func parsePOM(data []byte) (all []Dependency, err error) {
	err = eachElement(data, func(e element) {
		if artifact := e.child("artifactId"); artifact != "" && !e.is("exclusion") {
			name := cmp.Or(e.child("groupId"), "org.apache.maven.plugins") + ":" + artifact
			all = append(all, Dependency{"maven", name, e.child("version"), e.child("systemPath")})
		}
	})
	return all, err
}

// parseMSBuild reads a .NET project, a file that projects share, or packages.config.
func parseMSBuild(data []byte) (all []Dependency, err error) {
	err = eachElement(data, func(e element) {
		if e.is("PackageReference", "PackageVersion", "GlobalPackageReference", "PackageDownload", "package") {
			version := cmp.Or(e.field("VersionOverride"), e.field("Version"))
			for name := range strings.SplitSeq(cmp.Or(e.field("Include"), e.field("id")), ";") {
				all = append(all, Dependency{Kind: "nuget", Name: strings.TrimSpace(name), Version: version})
			}
		}
	})
	return all, err
}
