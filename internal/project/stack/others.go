package stack

import "strings"

func planPHP(p *part) {
	manifest := p.read("composer.json")
	// The image has few extensions, and most of those that a project lists are for only some of its tests.
	const options = " --no-interaction '--ignore-platform-req=ext-*'"
	p.setup = []string{"composer update" + options}
	if p.has("composer.lock") {
		p.setup = []string{"composer install" + options}
	}
	switch {
	case p.has("artisan"):
		if p.has(".env.example") && !p.has(".env") {
			p.setup = append(p.setup, "cp .env.example .env", "php artisan key:generate")
		}
		p.check = []string{"php artisan test"}
	case strings.Contains(manifest, `"pestphp/pest"`):
		p.check = []string{"vendor/bin/pest"}
	case strings.Contains(manifest, `"phpunit/phpunit"`):
		p.check = []string{"vendor/bin/phpunit"}
	case strings.Contains(manifest, `"symfony/phpunit-bridge"`):
		p.setup = append(p.setup, "vendor/bin/simple-phpunit install")
		p.check = []string{"vendor/bin/simple-phpunit"}
	default:
		p.noteNoTests()
	}
}

func planElixir(p *part) {
	p.setup = []string{"mix local.hex --force", "mix local.rebar --force", "mix deps.get"}
	p.check = []string{"mix test"}
	p.note("ralph-box has no route to Hex, and only you can open one: run with " +
		"--setup-host repo.hex.pm --setup-host builds.hex.pm.")
}

var cmakeHasTests = pattern(`(?i)enable_testing|include\s*\(\s*CTest`)

// planC has commands only for a build that says how it is tested. Its libraries are for the operator to list.
func planC(p *part) {
	p.packages = []string{"build-essential", "pkg-config"}
	switch {
	case p.has("pyproject.toml", "setup.py", "Cargo.toml", "binding.gyp"):
		p.servesAnother = true
		return
	case p.manifest == "CMakeLists.txt" && cmakeHasTests.MatchString(p.read(p.manifest)):
		p.packages = append(p.packages, "cmake")
		p.check = []string{
			"cmake -S . -B ~/build", "cmake --build ~/build --parallel 2",
			"ctest --test-dir ~/build --output-on-failure --no-tests=error",
		}
	}
	p.note("List the libraries that %s needs under packages in box.toml.", p.path(p.manifest))
}

var compilesC = pattern(`\$[({](CC|CXX)[)}]|\.(c|cc|cpp|o)\b`)

func makefile(f folder) string { return f.read(f.first("GNUmakefile", "makefile", "Makefile")) }

func makeCompiles(f folder) bool { return compilesC.MatchString(makefile(f)) }

// makeCheck is the last resort, since a Makefile's targets often call tools that the image lacks.
func makeCheck(f folder) string {
	for _, target := range []string{"check", "test"} {
		rule := pattern(`^(?:[\w./-]+[ \t]+)*` + target + `(?:[ \t]+[\w./-]+)*[ \t]*::?(?:[^:=]|$)`)
		if rule.MatchString(makefile(f)) {
			return "make " + target
		}
	}
	return ""
}
