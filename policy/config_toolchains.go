package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/policy/internal/tomlfile"
)

// NoToolchain is the version that leaves a detected toolchain out of the image.
const NoToolchain = "none"

var toolchainNames = []string{
	"bun", "dotnet", "go", "gradle", "java", "maven", "node", "pnpm", "poetry", "python", "ruby", "rust", "uv", "yarn",
}

// Whether a pre-release can be had is for the image's build to say.
var toolchainVersion = regexp.MustCompile(
	`^(v?\d{1,4}(\.\d{1,4}){0,2}(\.x|-?(rc|beta|alpha)\.?\d+)?|latest|lts|stable|none|(beta|nightly)(-[\d-]{10})?)$`)

func (l *configLoader) readToolchains(section tomlfile.Value, from Origin) error {
	fields, err := section.Fields()
	for _, v := range fields {
		if !slices.Contains(toolchainNames, v.Key) {
			return v.Unknown(toolchainNames)
		}
		// To TOML, 3.10 with no quotes is the number 3.1.
		version, err := v.Text()
		if err != nil {
			return v.Errorf(`put the version in quotes, as in node = "22"`, "must be text")
		}
		version = strings.ToLower(strings.TrimSpace(version))
		if !toolchainVersion.MatchString(version) {
			return v.Errorf(`write a version such as "22" or "3.12.4", "latest", or "none" to leave it out`,
				"is %.40q, which is not one version", version)
		}
		putInto(&l.config.Box.Toolchains, v.Key, version)
		l.config.Origins["toolchains."+v.Key] = Origin{Layer: from.Layer, Where: v.Where()}
	}
	return err
}
