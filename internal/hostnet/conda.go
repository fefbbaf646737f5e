package hostnet

import (
	"net/url"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ralph-box/ralph-box/internal/hint"
)

const (
	channel      = "conda-forge"
	defaultAlias = "https://conda.anaconda.org"
)

// condarc is what is read of a .condarc or .mambarc.
type condarc struct {
	ChannelAlias     string              `yaml:"channel_alias"`
	CustomChannels   map[string]string   `yaml:"custom_channels"`
	MirroredChannels map[string][]string `yaml:"mirrored_channels"`
	SSLVerify        string              `yaml:"ssl_verify"` // a path, true or false
}

// condaFiles lists the settings files, strongest first.
func (h Host) condaFiles() []string {
	files := []string{h.getenv("MAMBARC"), h.getenv("CONDARC"), "~/.mambarc", "~/.condarc", "~/.conda/.condarc"}
	for i, file := range files {
		files[i] = h.locate(file)
	}
	return files
}

func readCondarc(path string) (condarc, error) {
	var settings condarc
	if yaml.Unmarshal(readFile(path), &settings) != nil { // its error may quote a password
		return condarc{}, hint.Errorf("correct it, or move it away", "%s is not a valid conda settings file", path)
	}
	return settings, nil
}

// CondaForge returns the URL of the conda-forge channel, with no slash at its end. As in mamba, a
// setting for this one channel wins over an alias for all of them.
func (h Host) CondaForge() (*url.URL, error) {
	type setting struct{ source, address string }
	var mirrored, custom, aliases []setting
	add := func(to *[]setting, source, base, suffix string) {
		if base != "" {
			*to = append(*to, setting{source, strings.TrimRight(base, "/") + suffix})
		}
	}
	for _, name := range []string{"MAMBA_CHANNEL_ALIAS", "CONDA_CHANNEL_ALIAS"} {
		add(&aliases, name, h.getenv(name), "/"+channel)
	}
	for _, file := range h.condaFiles() {
		settings, err := readCondarc(file)
		if err != nil {
			return nil, err
		}
		for _, mirror := range settings.MirroredChannels[channel] {
			add(&mirrored, file, mirror, "")
		}
		add(&custom, file, settings.CustomChannels[channel], "/"+channel)
		add(&aliases, file, settings.ChannelAlias, "/"+channel)
	}
	add(&aliases, "the default", defaultAlias, "/"+channel)

	first := slices.Concat(mirrored, custom, aliases)[0]
	return parseMirror(os.Expand(first.address, h.getenv), "the conda channel in "+first.source)
}

// parseMirror never quotes address, which may hold a password.
func parseMirror(address, what string) (*url.URL, error) {
	u, err := url.Parse(address)
	isWeb := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !isWeb || u.Host == "" || strings.Contains(address, " ") {
		return nil, hint.Errorf("write it as https://host/folder, with %-escapes for any odd character in a password",
			"%s is not an http or https URL", what)
	}
	return u, nil
}
