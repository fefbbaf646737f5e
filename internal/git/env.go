package git

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// fixedOptions apply to every git process, whatever its configuration says.
var fixedOptions = []string{
	"--no-pager",
	"-c", "core.hooksPath=/dev/null",
	"-c", "core.fsmonitor=", // before 2.36, "false" would name a program
	"-c", "core.useReplaceRefs=false",
	"-c", "gc.auto=0",
	"-c", "maintenance.auto=false",
	"-c", "submodule.recurse=false",
	"-c", "credential.interactive=false",
	"-c", "i18n.commitEncoding=UTF-8",
	"-c", "core.fsync=committed,reference,pack-metadata",
	"-c", "core.fsyncMethod=fsync",
	"-c", "core.filesRefLockTimeout=1000",
	// Stream large blobs, and map little of a pack at a time.
	"-c", "core.bigFileThreshold=2m",
	"-c", "core.packedGitWindowSize=4m",
	"-c", "core.packedGitLimit=16m",
	"-c", "core.deltaBaseCacheLimit=8m",
	"-c", "pack.threads=1",
}

var fixedEnv = []string{
	"LC_ALL=C",
	"GIT_OPTIONAL_LOCKS=0",
	"GIT_NO_REPLACE_OBJECTS=1",
	"GIT_GRAFT_FILE=/dev/null/none",
	"GIT_TERMINAL_PROMPT=0",
	"GCM_INTERACTIVE=never",
	"SSH_ASKPASS_REQUIRE=never",
}

// keptGitVars are the prefixes of the GIT_ variables that describe the user or
// the machine. The rest could point git at another repository.
var keptGitVars = []string{
	"GIT_CONFIG_GLOBAL=", "GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM=",
	"GIT_CONFIG_COUNT=", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_",
	"GIT_AUTHOR_NAME=", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=", "GIT_COMMITTER_EMAIL=",
	"GIT_SSH", "GIT_SSL_", "GIT_HTTP_", "GIT_PROXY_", "GIT_ASKPASS=", "GIT_ALLOW_PROTOCOL=",
	"GIT_EXEC_PATH=", "GIT_CEILING_DIRECTORIES=", "GIT_DISCOVERY_ACROSS_FILESYSTEM=",
}

var modelVars = []string{
	"ANTHROPIC_", "CLAUDE_", "OPENAI_", "AZURE_OPENAI_", "CODEX_", "GEMINI_", "AWS_BEARER_TOKEN_BEDROCK=",
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}

// userEnv keeps what the user's credential helpers and signers may need.
func userEnv(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		redirectsGit := strings.HasPrefix(v, "GIT_") && !hasAnyPrefix(v, keptGitVars...)
		forModel := hasAnyPrefix(v, modelVars...) || strings.HasSuffix(name, "_API_KEY")
		return redirectsGit || forModel
	})
}

// isolatedEnv hides the user's and the system's configuration.
func isolatedEnv(environ []string) []string {
	env := slices.DeleteFunc(slices.Clone(environ), func(v string) bool {
		return !hasAnyPrefix(v, "PATH=", "TMPDIR=", "GIT_EXEC_PATH=", "LD_LIBRARY_PATH=", "DEVELOPER_DIR=")
	})
	return append(env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_ATTR_NOSYSTEM=1")
}

// The releases of git 2 that matter.
const (
	oldestGit    = 30
	fsyncGit     = 36 // core.fsync
	mergeTreeGit = 38 // merge-tree --write-tree
)

const installFix = "install git 2.30 or later"

// findGit searches environ's PATH. It skips relative entries, which could name
// a file of the repository.
func findGit(environ []string) (string, error) {
	var search string
	for _, v := range environ {
		if value, ok := strings.CutPrefix(v, "PATH="); ok {
			search = value
		}
	}
	for _, dir := range filepath.SplitList(search) {
		if bin, err := exec.LookPath(filepath.Join(dir, "git")); err == nil && filepath.IsAbs(dir) {
			return bin, nil
		}
	}
	return "", hint.Errorf(installFix, "git was not found on the PATH")
}

// Version returns the version of git, or an error if it is missing or too old.
func Version(ctx context.Context, environ []string) (string, error) {
	bin, err := findGit(environ)
	if err != nil {
		return "", err
	}
	out, err := runner{bin: bin, dir: "/", env: isolatedEnv(environ)}.output(ctx, "version")
	if err != nil {
		return "", hint.Errorf(installFix, "%s does not run: %w", bin, err)
	}
	version := strings.TrimPrefix(out, "git version ")
	if olderThan(version, oldestGit) {
		return "", hint.Errorf(installFix, "git %s is too old", version)
	}
	return version, nil
}

// olderThan reports whether version comes before git 2.release, or cannot be read.
func olderThan(version string, release int) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err != nil || major < 2 || (major == 2 && minor < release)
}

// withoutDrivers turns off every filter and merge driver that the user has
// configured, since a .gitattributes file can call any of them by name.
func (r runner) withoutDrivers(ctx context.Context) (runner, error) {
	const drivers = `^(filter\..*\.(clean|smudge|process|required)|merge\..*\.driver)$`
	out, err := r.optional(ctx, "config", "-z", "--name-only", "--get-regexp", drivers)
	for _, key := range fields(out, "\x00") {
		if strings.HasSuffix(key, ".required") || strings.HasSuffix(key, ".driver") {
			r = r.withConfig(key, "false") // a merge driver that fails makes a conflict
		} else {
			r = r.withConfig(key, "")
		}
	}
	return r, err
}
