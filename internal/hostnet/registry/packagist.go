package registry

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

var composerFiles = []string{"~/.config/composer/config.json", "~/.composer/config.json"}

// findPackagist returns the Composer repositories in the first file that has any.
func findPackagist(s settings) ([]found, error) {
	for _, file := range composerFiles {
		var config struct{ Repositories composerRepositories }
		if err := readAs(s, file, "JSON", json.Unmarshal, &config); err != nil {
			return nil, err
		}
		var all []found
		replaced := false
		for _, r := range config.Repositories {
			address := strings.TrimSuffix(strings.Replace(r.URL, "https?://", "https://", 1), "packages.json")
			isRegistry := r.Type == "composer" && webAddress.MatchString(address)
			forPackagist := r.Name == "packagist" || r.Name == "packagist.org"
			switch {
			case strings.HasSuffix(strings.TrimRight(address, "/"), "packagist.org"):
			case forPackagist && isRegistry:
				all = slices.Insert(all, 0, found{value: address, source: file})
				replaced = true
			case forPackagist: // it is turned off
				replaced = true
			case isRegistry:
				all = append(all, found{value: address, source: file})
			}
		}
		if len(all) > 0 {
			return firstReplaces(all, replaced, packagist), nil
		}
	}
	return nil, nil
}

type composerRepository struct{ Name, Type, URL string }

// composerRepositories are a list, or an object by name. In either, {"NAME": false} turns one off.
type composerRepositories []composerRepository

func (all *composerRepositories) UnmarshalJSON(data []byte) error {
	var list []json.RawMessage
	if json.Unmarshal(data, &list) != nil {
		list = []json.RawMessage{data}
	}
	for _, entry := range list {
		var one composerRepository
		if json.Unmarshal(entry, &one) == nil && one.Type != "" {
			*all = append(*all, one)
			continue
		}
		var byName map[string]json.RawMessage
		if err := json.Unmarshal(entry, &byName); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			var named composerRepository
			_ = json.Unmarshal(byName[name], &named) // false has no address
			named.Name = name
			*all = append(*all, named)
		}
	}
	return nil
}
