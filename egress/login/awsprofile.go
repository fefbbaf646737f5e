package login

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// AWSRegion is the region in the current AWS profile, or "".
// It needs no AWS CLI, which the user of an API key may lack.
func AWSRegion(h Host) string {
	profile := cmp.Or(h.Get("AWS_PROFILE"), "default")
	return cmp.Or(
		h.profileRegion("AWS_SHARED_CREDENTIALS_FILE", "credentials", profile),
		h.profileRegion("AWS_CONFIG_FILE", "config", profile))
}

func (h Host) profileRegion(variable, file, profile string) string {
	home := h.Get("HOME")
	name := cmp.Or(h.Get(variable), "~/.aws/"+file)
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = filepath.Join(home, rest)
	}
	if !filepath.IsAbs(name) { // it would be the repository's
		return ""
	}
	data, _ := os.ReadFile(name) // a file that is missing names no region
	inProfile := false
	for line := range strings.Lines(string(textfile.ByMark(data))) {
		line, _, _ = strings.Cut(strings.ReplaceAll(line, ";", "#"), "#")
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			title := strings.Join(strings.Fields(strings.Trim(strings.ReplaceAll(line, `"`, ""), "[]")), " ")
			inProfile = slices.Contains([]string{profile, "profile " + profile}, title)
		}
		if key, value, _ := strings.Cut(line, "="); inProfile && strings.TrimSpace(key) == "region" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
