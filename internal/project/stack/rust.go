package stack

import "strings"

var (
	cargoWorkspace = pattern(`^\s*\[workspace[\].]`)
	cargoExcludes  = pattern(`^\[workspace\][\s\S]*?^exclude\s*=\s*\[([^\]]*)`)
	// A Python extension's tests are Python's. Cargo's own often cannot even link.
	pythonBuildsRust = pattern(`^\s*(build-backend\s*=\s*["']maturin|requires\s*=.*setuptools[-_]rust)`)
)

var rustLibraries = []library{
	libraryNamed(`^name = "openssl-sys"`, "libssl-dev"),
	libraryNamed(`^name = "(prost|tonic)-build"`, "protobuf-compiler"),
	libraryNamed(`^name = "pq-sys"`, "libpq-dev"),
	libraryNamed(`^name = "alsa-sys"`, "libasound2-dev"),
	libraryNamed(`^name = "libdbus-sys"`, "libdbus-1-dev"),
	libraryNamed(`^name = "libudev-sys"`, "libudev-dev"),
	libraryNamed(`^name = "cmake"`, "cmake"),
	libraryNamed(`^name = "webkit2gtk-sys"`, "libwebkit2gtk-4.1-dev"),
}

// rustCovers takes in a workspace's members, and a package's path dependencies.
func rustCovers(above, below *part) bool {
	manifest := above.read("Cargo.toml")
	isNamed := func(text string) bool { return strings.Contains(text, below.from(above)+`"`) }
	switch {
	case cargoWorkspace.MatchString(below.read("Cargo.toml")):
		return false
	case cargoWorkspace.MatchString(manifest):
		return !isNamed(find(cargoExcludes, manifest))
	}
	return isNamed(manifest)
}

func planRust(p *part) {
	p.readTOML("Cargo.toml", &struct{}{})
	p.addLibraries(rustLibraries, p.read("Cargo.lock"))
	p.setup = []string{"cargo fetch"}
	if p.has("Cargo.lock") {
		p.setup = []string{"cargo fetch --locked"}
	}
	switch {
	case pythonBuildsRust.MatchString(p.read("pyproject.toml")):
		p.servesAnother = true
	case cargoWorkspace.MatchString(p.read("Cargo.toml")):
		p.check = []string{"cargo test --offline --workspace"}
	default:
		p.check = []string{"cargo test --offline"}
	}
}
