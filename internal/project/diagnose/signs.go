package diagnose

import "strconv"

// The only shapes of text that are taken from the output.
const (
	name       = `([A-Za-z0-9_][\w.+-]{0,60})`
	file       = `([\w.][\w./+-]{0,100})`
	module     = `((?:@[\w.-]{1,50}/)?\w[\w.-]{0,60})`
	version    = `(\d{1,4}(?:\.\d{1,4}){0,2})`
	constraint = `([\d.x*<>=!^~|, -]{1,60})`
	host       = `((?:[a-z0-9-]{1,63}\.){1,6}[a-z]{2,20})`

	shell = `(?:^|[ /])(?:ba|da|a)?sh: (?:(?:line )?\d+: )?`
	// A script puts its own name where the shell's would be.
	script = `: (?:line )?\d+: `
)

var signs = []sign{
	// Programs
	when(`(?:`+shell+`|`+script+`)(?:exec: )?`+name+`: (?:command )?not found`, Box.program),
	when(`env: (?:can't execute )?['‘]?`+name+`['’]?: No such file`, Box.program),
	when(`^make(?:\[\d+\])?: `+name+`: (?:No such file|Command not found)`, Box.program),
	when(`exec: "`+name+`": executable file not found`, Box.program),
	when(`spawn(?:Sync)? `+name+` ENOENT`, Box.program),
	when("error: linker `"+name+"` not found", Box.program),
	when(`JAVA_HOME (?:environment variable is not defined correctly|is not set)`, lacks("java")),
	when(`Could not find any Python installation`, lacks("python3")),

	// Headers and libraries
	when(`fatal error: '?`+file+`'?(?:: No such file| file not found)`, Box.library),
	when(`Package `+name+` was not found in the pkg-config search path`, Box.library),
	when(`\bld(?:\.\w+)?: (?:error: )?(?:cannot find|unable to find library) -l`+name, Box.library),
	when(`\b(lib[\w+-]{1,40}(?:\.\d+)?)\.so[.\d]*: cannot open shared object file`, Box.library),
	when(`(pg_config) executable not found`, Box.program),

	// Versions
	when(`requires go >= `+version+`\w* \(running go`, atLeast("go")),
	when(`notsup Required: \{.{0,80}"node":"`+constraint+`"`, needs("node")),
	when(`The engine "node" is incompatible with this module\. Expected version "`+constraint+`"`, needs("node")),
	when(`Your Node version is incompatible.*\s+Expected version: `+constraint, needs("node")),
	when(`Your pnpm version is incompatible.*\s+Expected version: `+constraint, needs("pnpm")),
	when(`defines "packageManager": "yarn@`+version, needs("yarn")),
	when(`ERR_PNPM_LOCKFILE_BREAKING_CHANGE`, Box.oldPnpmLock),
	when(`node: bad option: --|ERR_UNKNOWN_BUILTIN_MODULE`, Box.oldNode),
	when(`requires a different Python: [\d.]+ not in '`+constraint+`'`, needs("python")),
	when(`No interpreter found for Python `+constraint, needs("python")),
	when("incompatible with the project's Python requirement: `"+constraint+"`", needs("python")),
	when(`Python version [\d.]+ is not supported by the project \(`+constraint+`\)`, needs("python")),
	when("Required uv version `"+constraint+"`", needs("uv")),
	when(`requires rustc `+version, atLeast("rust")),
	when(`(?:release version (\d\d) not supported|invalid (?:source|target) release: (\d\d)\b)`, needs("java")),
	when(`Cannot find a Java installation.*languageVersion=(\d\d?)\b`, needs("java")),
	when(`more recent version of the Java Runtime \(class file version (\d\d)\.`, javaOfClass),
	when(`Your Ruby version is [\w.]+, but your Gemfile specified `+constraint, needs("ruby")),
	when(`^Requested SDK version: `+version, needs("dotnet")),
	when(`NETSDK1045: .{0,80}?targeting \.NET (\d\d?)\.`, needs("dotnet")),

	// Dependencies that nothing installed
	when(`module lookup disabled by GOPROXY=off`, uninstalled("go", "go mod download")),
	when(`Cannot find (?:module|package) '`+module+`['/]`, uninstalled("npm", "npm ci")),
	when(`code ENOTCACHED`, uninstalled("npm", "npm ci")),
	when(`No module named '?`+name, uninstalled("pypi", "uv sync")),
	when(`you're using offline mode \(--offline\)`, uninstalled("cargo", "cargo fetch")),
	when(`in offline mode and the artifact`, uninstalled("maven", "mvn dependency:go-offline")),
	when(`Bundler::GemNotFound`, uninstalled("rubygems", "bundle install")),
	when(`error NETSDK1004`, uninstalled("nuget", "dotnet restore")),

	// The project's own files
	when("The `npm ci` command can only install with an existing", always(
		"no package-lock.json is committed", "commit one, or use `npm install` in `setup`")),
	when("`npm ci` can only install packages when", always(
		"package-lock.json does not match package.json", "run `npm install`, and commit the lock file")),
	when(`Unsupported URL Type "(?:workspace|catalog):`, always(
		"the project is not one that npm can install", "use its own package manager, such as pnpm, in `setup`")),
	when(`missing go\.sum entry`, always("go.sum lacks an entry", "run `go mod tidy`, and commit go.sum")),
	when(`cd: (?:can't cd to `+file+`$|`+file+`: No such file)`, uncommitted),
	when(shell+`(\./[\w./-]{1,100}): (?:not found|No such file|cannot execute: required)`, unstartable),
	when(`env: ['‘]?\w+(?:\\r|\r)`, always("a script has CRLF line endings", "commit it with LF endings")),
	when(shell+`(\./[\w./-]{1,100}): Permission denied`, notExecutable),

	// What no box has
	when(`Could not open lock file /var/lib/(?:dpkg|apt)|Acquire \(13: Permission|are you root\?`, Box.needsRoot),
	when(`"no new privileges" flag is set`, Box.needsRoot),
	when(`EACCES: permission denied, \w+ '/(?:usr|opt)/`, always(
		"it writes to a system folder, and a box is never root",
		"install into the project, or name the tool in `toolchains` or `packages`")),
	when(`error: externally-managed-environment`, always(
		"pip may not install into the system's Python",
		"have `setup` run `python3 -m venv .venv`, and use .venv/bin/pip and .venv/bin/python")),
	when(`No names found, cannot describe anything`, always(
		"it asks git for a tag, and a box has none", "pass the version in with --env, or give the command a default")),
	when(`JavaScript heap out of memory`, always(
		"Node's heap is full", "put NODE_OPTIONS=--max-old-space-size=4096 before the command, and raise --memory")),
	when(`(?:Could not resolve host: |getaddrinfo \w+ |dial tcp: lookup )`+host, Box.unreachable),
	when(`Temporary failure in name resolution`, Box.unreachable),
	when(`(?:ECONNREFUSED |dial tcp )(?:127\.0\.0\.1|\[?::1\]?):(5432|3306|6379|27017)\b`, noServer),
}

// weakSigns are warnings, which count only if nothing else explains a failure.
var weakSigns = []sign{
	when(`EBADENGINE +required: \{.{0,80}node: '`+constraint+`'`, needs("node")),
	when(`FileNotFoundError: \[Errno 2\] No such file or directory: '`+name+`'`, Box.knownProgram),
}

func always(text, fix string) func(Box, []string) Cause {
	return func(Box, []string) Cause { return Cause{text, fix} }
}

func lacks(program string) func(Box, []string) Cause {
	return func(b Box, _ []string) Cause { return b.program([]string{program}) }
}

func needs(toolchain string) func(Box, []string) Cause {
	return func(b Box, groups []string) Cause { return b.version(toolchain, groups[0]) }
}

func atLeast(toolchain string) func(Box, []string) Cause {
	return func(b Box, groups []string) Cause { return b.version(toolchain, ">="+groups[0]) }
}

func javaOfClass(b Box, groups []string) Cause {
	const java0 = 44 // so Java 21 writes class files of version 65
	class, _ := strconv.Atoi(groups[0])
	return b.version("java", ">="+strconv.Itoa(max(class-java0, 8)))
}

func uncommitted(_ Box, groups []string) Cause {
	return Cause{"the commit has no folder " + groups[0], "correct the path, or commit the folder"}
}

func unstartable(_ Box, groups []string) Cause {
	return Cause{
		groups[0] + " is not in the commit, or its #! line names no program in the box",
		"commit it, with LF line endings",
	}
}

func notExecutable(_ Box, groups []string) Cause {
	return Cause{groups[0] + " is not executable", "run `git update-index --chmod=+x " + groups[0] + "`, and commit"}
}

func noServer(_ Box, groups []string) Cause {
	servers := map[string]string{"5432": "PostgreSQL", "3306": "MySQL", "6379": "Redis", "27017": "MongoDB"}
	return Cause{
		"it needs " + servers[groups[0]] + ", and nothing listens on port " + groups[0],
		"add it under [[services]] in " + projectFile,
	}
}
