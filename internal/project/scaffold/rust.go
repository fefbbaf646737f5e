package scaffold

import (
	"cmp"

	"github.com/pelletier/go-toml/v2"
)

type cargoManifest struct {
	Package   cargoPackage
	Workspace *struct{ Package cargoPackage }
}

type cargoPackage struct {
	RustVersion any `toml:"rust-version"` // text, or a table that refers to the workspace's
}

func (m cargoManifest) rustVersion() string {
	version, ok := m.Package.RustVersion.(string)
	if !ok && m.Workspace != nil {
		version, _ = m.Workspace.Package.RustVersion.(string)
	}
	return version
}

func (d *detector) rust() {
	if !d.has("Cargo.toml") {
		return
	}
	d.Stacks = append(d.Stacks, "rust")
	d.Registries = append(d.Registries, "cargo")
	var manifest cargoManifest
	d.readTOML("Cargo.toml", &manifest)
	pinned := cmp.Or(d.rustChannel("rust-toolchain.toml"), d.rustChannel("rust-toolchain"))
	d.toolchain("rust", pinned, manifest.rustVersion())
	if d.has("Cargo.lock") {
		d.setup("cargo fetch --locked")
	} else {
		d.setup("cargo fetch")
	}
	if manifest.Workspace != nil {
		d.check("cargo test --offline --workspace")
	} else {
		d.check("cargo test --offline")
	}
}

// rustChannel reads a toolchain file, which holds either TOML or the channel alone.
func (d *detector) rustChannel(name string) string {
	var file struct{ Toolchain struct{ Channel string } }
	if toml.Unmarshal([]byte(d.read(name)), &file) != nil {
		return d.firstWord(name)
	}
	return file.Toolchain.Channel
}
