package checkdefs

import (
	"path"
	"strings"
)

// envFiles are what direnv's "use NAME" evaluates. Their contents are not followed.
var envFiles = map[string]string{
	"flake": "flake.nix flake.lock", "nix": "shell.nix default.nix", "devbox": "devbox.json",
	"devenv": "devenv.nix devenv.yaml devenv.lock devenv.local.nix", "guix": "guix.scm manifest.scm",
}

// useEnv follows direnv's "use", whose operand may be another folder or file.
func (f *finder) useEnv(kind string, args []string, sh *shell) {
	const why = "direnv evaluates it"
	dir := sh.dir
	for _, arg := range args {
		operand, _, _ := strings.Cut(strings.TrimPrefix(arg, "path:"), "#")
		switch p := abs(sh.dir, operand); {
		case envFiles[kind] == "":
		case f.stat(p).IsDir():
			dir = p
		case f.stat(p).IsFile():
			f.protect(p, why)
		}
	}
	for _, name := range strings.Fields(envFiles[kind]) {
		f.protect(path.Join(dir, name), why)
	}
}

// sourceEnv follows direnv's source_env, which runs a file in that file's own folder.
func (f *finder) sourceEnv(word string, sh *shell) {
	file := abs(sh.dir, word)
	if f.stat(file).IsDir() {
		file += "/.envrc"
	}
	there := sh.fork()
	there.dir = path.Dir(file)
	f.source(file, there)
}
