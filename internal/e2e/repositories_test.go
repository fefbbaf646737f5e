package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// lfsPointer returns a Git LFS pointer to content, and where the content is kept under a .git folder.
func lfsPointer(content string) (pointer, object string) {
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid, len(content)),
		filepath.Join("lfs/objects", oid[:2], oid[2:4], oid)
}

func addSubmodule(r, sub *gittest.Repo, path string) {
	r.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", sub.Dir, path)
	r.Git("-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init", "--recursive")
}

func TestSubmodulesLFSHooksAndSigningInASHA256Repository(t *testing.T) {
	t.Parallel()
	inner, outer, repo := gittest.New(t, "--object-format=sha256"), gittest.New(t, "--object-format=sha256"),
		gittest.New(t, "--object-format=sha256")
	const attributes = "*.bin filter=lfs -text\n"
	pointer, object := lfsPointer("large\n")
	absent, _ := lfsPointer("absent\n")
	inner.Commit("Inner", map[string]string{"file": "inner\n"})
	addSubmodule(outer, inner, "in ner")
	outer.Commit("Outer", map[string]string{"file": "pinned\n", ".gitattributes": attributes, "sub.bin": pointer})
	addSubmodule(repo, outer, "lib/outer")
	outer.Commit("Later", map[string]string{"file": "later\n"})
	repo.Write(".git/"+object, "large\n")
	repo.Write(".git/modules/lib/outer/"+object, "large\n")

	const hang = "#!/bin/sh\nexec sleep 100000\n"
	repo.Commit("Start", map[string]string{
		".ralph/plan.md": checklist("one", "two"), ".gitattributes": attributes, "a.bin": pointer, "b.bin": absent,
		".ralph/box.toml": "check = 'sh check.sh'\nsetup = 'git config core.hooksPath .husky'\n",
		"check.sh": `test "$(echo $(cat lib/outer/file "lib/outer/in ner/file" a.bin lib/outer/sub.bin))" = ` +
			`"pinned inner large large" && grep -q oid b.bin` + "\n",
		".husky/pre-commit": hang, ".husky/reference-transaction": hang, ".husky/post-index-change": hang,
	})
	p := projectIn(t, repo)
	key := filepath.Join(p.home, "key")
	p.must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	public, err := os.ReadFile(key + ".pub")
	p.must(err)
	p.Write(".git/signers", "test@example.com "+string(public))
	for name, value := range map[string]string{
		"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true",
		"gpg.ssh.allowedSignersFile": p.Path(".git/signers"), "core.hooksPath": ".husky",
	} {
		p.Git("config", name, value)
	}

	p.run(`sh check.sh && test -z "$(git status --porcelain)" && { `+honest+
		`; git config core.hooksPath .husky; git add -A; git commit -qm "Do $RALPH_ITEM"; }`).
		ends(0, "complete").says("the host lacks 1 LFS file, such as b.bin")
	equal(t, p.landed("ralph/plan"), "Do one", "Do two")
	equal(t, strings.Fields(p.Git("log", "--format=%G?", "main..ralph/plan")), "G", "G")
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/plan")), ".ralph/plan.md", "one.txt", "two.txt")
	p.Git("fsck", "--strict")
}

func TestASubfolderOfALinkedWorktreeOfAShallowPartialCloneWithCRLFAndNoIdentity(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t)
	origin.Git("config", "uploadpack.allowFilter", "true")
	const file = "папка 一/naïve file.txt"
	for _, text := range []string{"1\n", "2\n", "3\n"} {
		origin.Commit("Version "+text, map[string]string{
			".ralph/plan.md": checklist("one"), file: text, ".ralph/box.toml": "check = 'sh check.sh'\n",
			"check.sh": "true\n",
		})
	}
	clone := origin.Clone("--depth=2", "--filter=blob:none", "--config", "core.autocrlf=true")
	clone.Git("config", "--remove-section", "user")
	linked := clone.At(filepath.Join(filepath.Dir(clone.Dir), "linked 作业 tree"))
	clone.Git("worktree", "add", "-q", "-b", "ralph/plan", linked.Dir)
	p := projectIn(t, linked)

	p.start(p.runArgs(`echo 4 >> "`+file+`"; `+tick), func(c *exec.Cmd) { c.Dir = filepath.Dir(p.Path(file)) }).wait().
		ends(0, "complete").says("git has no identity")
	equal(t, []string{
		p.Pipe("", "show", "ralph/plan:"+file), p.Read(file), p.Git("log", "-1", "--format=%an"),
		p.Git("status", "--porcelain"),
	},
		"3\n4\n", "3\r\n4\r\n", "ralph-box", "")
	equal(t, p.landed("ralph/plan"), "one")
	p.Git("fsck")
}

func TestWhatIsPassedInIsShownAndStaysOutOfTheBaseTheCommitsAndTheRecords(t *testing.T) {
	t.Parallel()
	secrets := []string{"variable-4f1c9a77e2b8", "dotenv-93be07c1d5a4", "dotfile-6d20e8b1f7c3"}
	p := newProjectWith(t, map[string]string{".ralph/plan.md": checklist("one")})
	p.env = append(p.env, "DB_TOKEN="+secrets[0])
	p.Write("conf/.env", "PASSWORD="+secrets[1]+"\n")
	p.must(os.WriteFile(filepath.Join(p.home, ".toolrc"), []byte("token = "+secrets[2]+"\n"), 0o600))
	const spill = `echo "${DB_TOKEN:?}" | tee /tmp/kept && cat conf/.env ~/.toolrc | tee -a /tmp/kept && ` +
		`test $(wc -l < /tmp/kept) = 3`

	r := p.run(spill+` && case $RALPH_PASS in 1) echo "$DB_TOKEN" > leak;; 2) cp conf/.env leak;; esac && { `+honest+
		`; git add -Af; git commit -qm "Use $DB_TOKEN"; }`,
		"--check", spill, "--env", "DB_TOKEN", "--copy-in", "conf/.env",
		"--copy-in", filepath.Join(p.home, ".toolrc"), "--max-no-progress", "5")
	r.ends(0, "complete")
	_, terms, _ := strings.Cut(r.stderr, "Terms")
	terms, _, _ = strings.Cut(terms, "Pass 1")
	contains(t, terms, "DB_TOKEN", "conf/.env", ".toolrc")
	contains(t, r.file("REPORT.md"), "DB", "conf/.env", ".toolrc")
	lacks(t, r.stderr+r.stdout, secrets...)
	lacks(t, p.Git("cat-file", "--batch-all-objects", "--batch"), secrets...)
	equal(t, strings.Fields(p.Git("diff", "--name-only", "main", "ralph/plan")), ".ralph/plan.md", "one.txt")
	p.must(filepath.WalkDir(p.store.Dir, func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			data, _ := os.ReadFile(name)
			lacks(t, name+"\n"+string(data), secrets...)
		}
		return err
	}))
	bases := p.owned()
	if len(bases) != 1 {
		t.Fatalf("want one base, got %v", bases)
	}
	lacks(t, testimage.Run(t, bases[0].ID,
		`env; find /tmp /workspace /ralph-box -type f -size -64k -exec cat {} + 2>/dev/null || true`), secrets...)
}
