package hostimage

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

var (
	required = strings.Fields("sh cat chmod cp env grep ls mkdir mv rm sed sleep")
	// Taken where the host has them.
	optional = strings.Fields(`[ base64 basename chown cmp comm cut date dd df diff dirname du echo expr false find
		head id kill ln mkfifo mktemp nohup od paste printenv printf pwd readlink realpath rmdir seq setsid sha256sum
		sort stat sync tail tee test timeout touch tr true truncate uname uniq wc whoami xargs yes`)
	gitHelpers = strings.Fields(`git git-receive-pack git-upload-archive git-upload-pack git-sh-i18n
		git-sh-i18n--envsubst git-sh-setup git-submodule`)
)

var etc = map[string]string{
	"/etc/passwd": "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/nonexistent:/bin/false\n" +
		"agent:x:1000:1000::/ralph-box/var/home:/bin/sh\n",
	"/etc/group":         "root:x:0:\nnogroup:x:65534:\nagent:x:1000:\n",
	"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}

// collect lists the image's files without reading the host's.
func collect(ctx context.Context, spec Spec) (tree, error) {
	t := newTree()
	for name, data := range etc {
		t.addData(name, File{Data: data})
	}
	// The loader needs its cache to find libraries outside its built-in folders; musl has none.
	_ = t.addHostFile("/etc/ld.so.cache", "/etc/ld.so.cache")

	programs := slices.Concat(required, spec.Programs)
	if !spec.NoGit {
		programs = append(programs, "git")
	}
	for _, name := range slices.Concat(programs, optional) {
		found := lookPath(name, spec.SearchPath)
		if found == "" && slices.Contains(programs, name) {
			return nil, hint.Errorf("Install it, or name an image with --image.",
				"cannot assemble an image from this host: it has no %s", name)
		}
		if found == "" {
			continue
		}
		if err := t.addProgram(ctx, found, "/usr/bin/"+filepath.Base(name)); err != nil {
			return nil, err
		}
		if name == "git" {
			if err := t.addGitHelpers(ctx, found, slices.Contains(programs, "curl")); err != nil {
				return nil, err
			}
		}
	}
	for _, folder := range spec.Folders {
		if err := t.addFolder(folder); err != nil {
			return nil, err
		}
	}
	for name, file := range spec.Files {
		t.addData(name, file)
	}
	return t, nil
}

// lookPath finds a compiled program. Scripts are passed over: those on a PATH are mostly version
// managers' shims, which do nothing away from their host.
func lookPath(name, searchPath string) string {
	candidates := []string{name}
	if !filepath.IsAbs(name) {
		candidates = nil
		for _, dir := range slices.Concat([]string{"/usr/bin", "/bin"}, filepath.SplitList(searchPath)) {
			if filepath.IsAbs(dir) {
				candidates = append(candidates, filepath.Join(dir, name))
			}
		}
	}
	for _, candidate := range candidates {
		if _, compiled := loaderOf(candidate); compiled {
			return candidate
		}
	}
	return ""
}

// loaderOf returns the dynamic loader that a program names, or "" for a static one.
func loaderOf(program string) (loader string, compiled bool) {
	f, err := elf.Open(program)
	if err != nil {
		return "", false
	}
	defer f.Close()
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(segment.Open())
			return strings.TrimRight(string(name), "\x00"), true
		}
	}
	return "", true
}

// addProgram puts a program at its real path, since it may find its libraries relative to itself,
// and makes it reachable as name.
func (t tree) addProgram(ctx context.Context, program, name string) error {
	real, err := filepath.EvalSymlinks(program)
	if err != nil {
		return err
	}
	if inImage(real) != inImage(name) {
		t.addData(name, File{Link: real})
	}
	if err := t.addHostFile(real, real); err != nil {
		return err
	}
	loader, _ := loaderOf(real)
	if loader == "" {
		return nil
	}
	listing, err := output(ctx, loader, "--list", real)
	if err != nil {
		return fmt.Errorf("listing the libraries of %s: %w", program, err)
	}
	for _, word := range append(strings.Fields(listing), loader) {
		if filepath.IsAbs(word) {
			if err := t.addHostFile(word, word); err != nil {
				return err
			}
		}
	}
	return nil
}

// addGitHelpers adds what git runs for local work. Its HTTP helper is small only beside curl,
// whose libraries it shares.
func (t tree) addGitHelpers(ctx context.Context, git string, http bool) error {
	dir, err := output(ctx, git, "--exec-path")
	if err != nil {
		return fmt.Errorf("asking git for its helpers: %w", err)
	}
	helpers := gitHelpers
	if http {
		helpers = slices.Concat(helpers, []string{"git-remote-http", "git-remote-https"})
	}
	for _, name := range helpers {
		helper := filepath.Join(dir, name)
		if _, err := os.Stat(helper); err != nil {
			continue
		}
		if err := t.addProgram(ctx, helper, helper); err != nil {
			return err
		}
	}
	templates := filepath.Join(dir, "../../share/git-core/templates")
	for _, name := range []string{"hooks", "info"} {
		t.addDir(filepath.Join(templates, name), 0o755)
	}
	return nil
}

func output(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{}
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}
