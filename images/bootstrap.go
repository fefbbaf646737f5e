package images

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostimage"
)

const (
	kindBase = "base"
	// basePackages covers BOX_TOOLS of Dockerfile.agent, whose first step then needs no network.
	basePackages = "bash ca-certificates curl git make poppler-utils procps ripgrep"
	// publicSources takes a mirror's URL out of a bootstrapped base.
	publicSources = `echo "deb http://deb.debian.org/debian ` + debianSuite + ` main" >"$1/etc/apt/sources.list"`
)

// adminPath is where debootstrap and the programs that it runs are, which a user's PATH may lack.
var adminPath = []string{"/usr/sbin", "/sbin"}

func (b *Builder) bootstrapTag(packages string) string {
	return b.tag(kindBase, debianSuite, basePackages, packages)
}

// bootstrap makes a base image from Debian's packages with the host's mmdebstrap or debootstrap.
// Both verify the archive's signatures.
func (b *Builder) bootstrap(ctx context.Context, packages string) error {
	dirs := slices.Concat(b.searchPath(), adminPath)
	mmdebstrap := lookPath("mmdebstrap", dirs)
	debootstrap := lookPath("debootstrap", dirs)
	hasTool := mmdebstrap != "" || (debootstrap != "" && os.Geteuid() == 0)
	if runtime.GOOS != "linux" || !hasTool {
		return hint.Errorf("On Debian or Ubuntu, run `sudo apt-get install mmdebstrap uidmap debian-archive-keyring`.",
			"a bootstrap needs a Linux host with mmdebstrap, or with debootstrap and root")
	}
	if err := b.sameArchitecture(ctx); err != nil {
		return err
	}
	network, err := proxyNetwork(b.host().BootstrapProxy())
	if err != nil {
		return err
	}
	network.debian, err = b.host().DebianMirror()
	if err != nil {
		return err
	}
	if network.debian != nil && mmdebstrap == "" {
		return hint.Errorf("Install mmdebstrap.", "debootstrap would leave the mirror's URL in the image")
	}
	j := job{
		tag: b.bootstrapTag(packages), kind: kindBase, title: "a base from Debian's packages",
		fix: "Check the package names, that this host reaches Debian's archive, " +
			"and that debian-archive-keyring and uidmap are installed.",
	}
	log := b.log("Building "+j.title, network.secrets()...)
	defer log.Close()
	env := append(b.hostVariables("TMPDIR"), "PATH="+strings.Join(dirs, ":"), "LC_ALL=C")
	for name, value := range network.proxyVariables() {
		env = append(env, name+"="+value)
	}
	include := "--include=" + strings.Join(strings.Fields(basePackages+" "+packages), ",")

	rootfs := func(w io.Writer) error {
		if mmdebstrap == "" {
			return runDebootstrap(ctx, env, log, w, debootstrap, include)
		}
		cmd := command(ctx, env, log, mmdebstrap, "--variant=minbase", "--format=tar", include,
			"--dpkgopt=path-exclude=/usr/share/locale/*", "--dpkgopt=path-exclude=/usr/share/doc/*",
			"--dpkgopt=path-include=/usr/share/doc/*/copyright")
		if network.debian == nil {
			cmd.Args = append(cmd.Args, debianSuite, "-")
		} else { // the mirror is read from standard input, where no other user sees it
			cmd.Args = append(cmd.Args, "--customize-hook="+publicSources, debianSuite, "-", "-")
			cmd.Stdin = strings.NewReader("deb " + network.debian.String() + " " + debianSuite + " main\n")
		}
		cmd.Stdout = w
		return cmd.Run()
	}
	return b.outcome(ctx, j, log, b.importWhole(ctx, j.tag, rootfs))
}

// importWhole imports a root filesystem only once it is complete: the engine takes a stream that
// stops between two files for a whole one.
func (b *Builder) importWhole(ctx context.Context, tag string, rootfs func(io.Writer) error) error {
	spool, err := os.CreateTemp("", "ralph-box-base-")
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return err
	}
	if err := rootfs(spool); err != nil {
		return err
	}
	if _, err := spool.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return store{b}.Import(ctx, tag, spool, hostimage.Changes(hostimage.Spec{Labels: b.labels(kindBase)}))
}

func runDebootstrap(ctx context.Context, env []string, log, w io.Writer, program, include string) error {
	scratch, err := os.MkdirTemp("", "ralph-box-base-")
	if err != nil {
		return err
	}
	// A debootstrap that was killed leaves the host's /proc and /sys mounted in the folder.
	defer func() {
		_ = command(context.WithoutCancel(ctx), env, log, "rm", "-rf", "--one-file-system", scratch).Run()
	}()
	root := filepath.Join(scratch, "root")
	install := command(ctx, env, log, program, "--variant=minbase", "--force-check-gpg", include, debianSuite, root)
	if err := install.Run(); err != nil {
		return err
	}
	cmd := command(ctx, env, log, "tar", "-c", "-C", root, "--one-file-system", "--numeric-owner",
		"--exclude=./var/cache/apt/archives/*.deb", "--exclude=./var/lib/apt/lists/*_*",
		"--exclude=./etc/resolv.conf", "--exclude=./etc/hostname", ".")
	cmd.Stdout = w
	return cmd.Run()
}
