package registry

import (
	"encoding/xml"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// NuGetIndex is the file in a NuGet registry's folder that says where its parts are.
const NuGetIndex = "index.json"

var (
	nuGetFiles = []string{
		"~/.nuget/NuGet/NuGet.Config", "~/.nuget/NuGet/NuGet.config", "~/.nuget/NuGet/nuget.config",
		"~/.config/NuGet/NuGet.Config",
	}
	nuGetPublic = regexp.MustCompile(`(?i)^https?://(api\.|www\.)?nuget\.org/`)
	webAddress  = regexp.MustCompile(`(?i)^https?://`)
)

type nuGetConfig struct {
	Sources  nuGetSection `xml:"packageSources"`
	Disabled nuGetSection `xml:"disabledPackageSources"`
}

type nuGetSection struct {
	Entries []nuGetEntry `xml:",any"`
}

type nuGetEntry struct {
	XMLName  xml.Name
	Key      string `xml:"key,attr"`
	Value    string `xml:"value,attr"`
	Protocol string `xml:"protocolVersion,attr"`
}

// added returns the entries after the last <clear/>.
func (s nuGetSection) added() (entries []nuGetEntry) {
	for _, entry := range s.Entries {
		switch entry.XMLName.Local {
		case "clear":
			entries = nil
		case "add":
			entries = append(entries, entry)
		}
	}
	return entries
}

// feeds returns the sources that are turned on, and are not folders.
func (c nuGetConfig) feeds() []nuGetEntry {
	return slices.DeleteFunc(c.Sources.added(), func(source nuGetEntry) bool {
		disables := func(e nuGetEntry) bool {
			return strings.EqualFold(e.Key, source.Key) && strings.EqualFold(e.Value, "true")
		}
		return !webAddress.MatchString(source.Value) || slices.ContainsFunc(c.Disabled.added(), disables)
	})
}

// findNuGet returns the folders of the feeds in the first file that has any.
func findNuGet(s settings) ([]found, error) {
	for _, file := range nuGetFiles {
		var config nuGetConfig
		if err := readXML(s, file, &config); err != nil {
			return nil, err
		}
		feeds := config.feeds()
		if len(feeds) == 0 {
			continue
		}
		var all []found
		replaced := true
		for _, feed := range feeds {
			address, _, _ := strings.Cut(feed.Value, "?")
			folder, hasIndex := strings.CutSuffix(address, "/"+NuGetIndex)
			if nuGetPublic.MatchString(address) {
				replaced = false
			} else if hasIndex || feed.Protocol == "3" {
				all = append(all, found{value: folder + "/", source: file})
			}
		}
		if replaced && len(all) == 0 {
			return nil, hint.Errorf("use the feed's version 3 address, which ends in /"+NuGetIndex,
				"%s names only version 2 feeds, which cannot be read without queries", s.label+file)
		}
		return firstReplaces(all, replaced, nuGet), nil
	}
	return nil, nil
}
