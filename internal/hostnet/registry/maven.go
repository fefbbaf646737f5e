package registry

import (
	"regexp"
	"slices"
	"strings"
)

const mavenFile = "~/.m2/settings.xml"

// mavenPublic gives the public repositories the names by which a mirror's mirrorOf may choose them.
var mavenPublic = []struct {
	id      string
	folders []string
}{
	{"central", []string{mavenCentral, mavenCentralOld}},
	{"gradle-plugins", []string{gradlePlugins}},
	{"google", []string{googleMaven, googleMavenOld}},
}

type mavenSettings struct {
	Mirrors  []mavenMirror  `xml:"mirrors>mirror"`
	Profiles []mavenProfile `xml:"profiles>profile"`
	Active   []string       `xml:"activeProfiles>activeProfile"`
}

type mavenMirror struct {
	URL     string `xml:"url"`
	Of      string `xml:"mirrorOf"`
	Blocked bool   `xml:"blocked"`
}

type mavenProfile struct {
	ID           string            `xml:"id"`
	ByDefault    bool              `xml:"activation>activeByDefault"`
	Repositories []mavenRepository `xml:"repositories>repository"`
	ForPlugins   []mavenRepository `xml:"pluginRepositories>pluginRepository"`
}

type mavenRepository struct {
	ID  string `xml:"id"`
	URL string `xml:"url"`
}

var mavenVariable = regexp.MustCompile(`^\$\{env\.(\w+)\}$`)

// findMaven returns the mirrors and the repositories of active profiles. The one in place of Maven Central is first.
func findMaven(s settings) ([]found, error) {
	var config mavenSettings
	if err := readXML(s, mavenFile, &config); err != nil {
		return nil, err
	}
	config.Mirrors = slices.DeleteFunc(config.Mirrors, func(m mavenMirror) bool { return m.Blocked })
	var all []found
	add := func(address string, replaces []string) {
		address = strings.TrimSpace(address)
		if name := mavenVariable.FindStringSubmatch(address); name != nil {
			address = s.getenv(name[1])
		}
		i := slices.IndexFunc(all, func(f found) bool { return f.value == address })
		switch {
		case address == "" || strings.HasPrefix(address, "file:"):
		case i >= 0:
			all[i].replaces = append(all[i].replaces, replaces...)
		case slices.Contains(replaces, mavenCentral):
			all = append(all, found{value: address, source: mavenFile, role: Primary, replaces: replaces})
		default:
			all = append(all, found{value: address, source: mavenFile, role: Secondary, replaces: replaces})
		}
	}
	repositories := config.activeRepositories()
	for _, public := range mavenPublic {
		var address string
		if i := slices.IndexFunc(repositories, func(r mavenRepository) bool { return r.ID == public.id }); i >= 0 {
			address = repositories[i].URL
		}
		add(config.addressOf(mavenRepository{public.id, address}), slices.Clone(public.folders))
	}
	for _, repository := range repositories {
		add(config.addressOf(repository), nil)
	}
	return all, nil
}

func (c mavenSettings) activeRepositories() (all []mavenRepository) {
	for _, profile := range c.Profiles {
		named := func(id string) bool { return strings.TrimSpace(id) == strings.TrimSpace(profile.ID) }
		if profile.ByDefault || slices.ContainsFunc(c.Active, named) {
			all = slices.Concat(all, profile.Repositories, profile.ForPlugins)
		}
	}
	for i := range all {
		all[i].ID = strings.TrimSpace(all[i].ID)
	}
	return all
}

// addressOf returns the address of a repository's mirror, else its own. As in Maven, a mirror of that one
// repository comes before any with a list or a pattern.
func (c mavenSettings) addressOf(r mavenRepository) string {
	i := slices.IndexFunc(c.Mirrors, func(m mavenMirror) bool { return strings.TrimSpace(m.Of) == r.ID })
	if i < 0 {
		i = slices.IndexFunc(c.Mirrors, func(m mavenMirror) bool { return m.covers(r.ID) })
	}
	if i < 0 {
		return r.URL
	}
	return c.Mirrors[i].URL
}

func (m mavenMirror) covers(id string) bool {
	words := strings.Fields(strings.ReplaceAll(m.Of, ",", " "))
	chooses := func(word string) bool { return word == id || word == "*" || word == "external:*" }
	return slices.ContainsFunc(words, chooses) && !slices.Contains(words, "!"+id)
}
