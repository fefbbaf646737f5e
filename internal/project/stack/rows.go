package stack

import "regexp"

// A row is what is known of one stack.
type row struct {
	name, title string
	manifests   []string       // file names, of which one marks a folder as a part; the first is preferred
	sources     []string       // the extensions of its source files
	tests       *regexp.Regexp // the paths of those that hold tests
	registry    string
	tools       []string // the toolchains that every part needs
	image       string   // to name instead, if the default image has no toolchain for it
	// helps says that scripts often call it. A manifest at the root then brings the toolchain, however little it holds.
	helps bool
	// confirms reports whether a folder with a manifest is truly a part. Nil means always.
	confirms func(folder) bool
	// covers reports whether a part's commands take in a part of the same stack that lies below it. Nil means always.
	covers func(above, below *part) bool
	// plan works out a part's commands. A stack without one is only known by name.
	plan func(*part)
}

var rows = []*row{
	{name: "go", title: "Go", manifests: []string{"go.work", "go.mod"}, sources: []string{".go"},
		tests: pattern(`_test\.go$`), registry: "go", tools: []string{"go"}, helps: true,
		covers: goCovers, plan: planGo},
	{name: "node", title: "JavaScript", manifests: []string{"package.json", "pnpm-workspace.yaml"},
		sources: []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro"},
		tests:   pattern(`[._](test|spec)\.\w+$`), registry: "npm", tools: []string{"node"}, helps: true,
		covers: nodeCovers, plan: planNode},
	{name: "python", title: "Python", manifests: pythonManifests, sources: []string{".py"},
		tests: pattern(`(^|/)(test_[^/]*|[^/]*_tests?|tests?|tests?/.*)\.py$`), registry: "pypi",
		tools: []string{"python"}, helps: true, confirms: isPython, covers: pythonCovers, plan: planPython},
	{name: "rust", title: "Rust", manifests: []string{"Cargo.toml"}, sources: []string{".rs"},
		tests: pattern(`\.rs$`), registry: "cargo", tools: []string{"rust"}, helps: true,
		covers: rustCovers, plan: planRust},
	{name: "java", title: "Java", manifests: javaManifests, sources: []string{".java", ".kt", ".groovy"},
		tests: pattern(`(^|/)(test|\w+Test)/`), registry: "maven", tools: []string{"java"}, covers: javaCovers,
		plan: planJava},
	{name: "ruby", title: "Ruby", manifests: []string{"Gemfile", "gems.rb"}, sources: []string{".rb"},
		tests: pattern(`(_(test|spec)|(^|/)(test|spec)_[^/]*)\.rb$`), registry: "rubygems", tools: []string{"ruby"},
		covers: hasOwnTests, plan: planRuby},
	{name: "dotnet", title: ".NET", manifests: dotnetManifests, sources: []string{".cs", ".fs", ".vb"},
		tests: pattern(`(?i)(test|spec)s?[./]`), registry: "nuget", tools: []string{"dotnet"}, covers: isSolution,
		plan: planDotnet},
	{name: "php", title: "PHP", manifests: []string{"composer.json"}, sources: []string{".php"},
		tests: pattern(`Test\.php$`), registry: "packagist", image: "composer:2", covers: hasOwnTests, plan: planPHP},
	{name: "elixir", title: "Elixir", manifests: []string{"mix.exs"}, sources: []string{".ex", ".exs"},
		tests: pattern(`_test\.exs$`), image: "elixir:latest", plan: planElixir},

	{name: "c", title: "C or C++", manifests: []string{"CMakeLists.txt", "meson.build", "configure.ac"},
		sources: []string{".c", ".cc", ".cpp", ".cxx"}, plan: planC},
	{name: "swift", title: "Swift", manifests: []string{"Package.swift"}, sources: []string{".swift"},
		image: "swift:latest"},
	{name: "dart", title: "Dart", manifests: []string{"pubspec.yaml"}, sources: []string{".dart"},
		image: "dart:stable"},
	{name: "haskell", title: "Haskell", manifests: []string{"stack.yaml", "cabal.project", "*.cabal"},
		sources: []string{".hs"}, image: "haskell:latest"},
	{name: "erlang", title: "Erlang", manifests: []string{"rebar.config"}, sources: []string{".erl"},
		image: "erlang:latest"},
	{name: "clojure", title: "Clojure", manifests: []string{"deps.edn", "project.clj"},
		sources: []string{".clj", ".cljs", ".cljc"}, image: "clojure:latest"},
	{name: "scala", title: "Scala", manifests: []string{"build.sbt", "build.mill"}, sources: []string{".scala"}},
	{name: "zig", title: "Zig", manifests: []string{"build.zig"}, sources: []string{".zig"}},
	{name: "ocaml", title: "OCaml", manifests: []string{"dune-project"}, sources: []string{".ml"}},
	{name: "deno", title: "Deno", manifests: []string{"deno.json", "deno.jsonc"}},
}

// hasOwnTests takes what lies below a tested project for its plug-ins. Below any other, it is a project of its own.
func hasOwnTests(above, _ *part) bool { return above.has("test", "tests", "spec") }

// otherSources are of languages that have no row, or need no manifest. They can still be the main one.
var otherSources = map[string]string{
	".lua": "Lua", ".pl": "Perl", ".pm": "Perl", ".r": "R", ".jl": "Julia", ".nim": "Nim", ".cr": "Crystal",
	".m": "Objective-C or MATLAB", ".f90": "Fortran", ".sol": "Solidity", ".gd": "GDScript",
	".el": "Emacs Lisp", ".vim": "Vim script", ".gleam": "Gleam", ".cob": "COBOL", ".cbl": "COBOL",
}
