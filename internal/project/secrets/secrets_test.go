package secrets

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
)

// Spelt in parts, so that no scanner takes this file for a leak.
const (
	token = "gh" + "p_Qz7Rk2Vb5Wn3Tp6MQz7Rk2Vb5Wn3Tp6MQz7R"
	pem   = "-----BEGIN " +
		"PRIVATE KEY-----\nQz7Rk2Vb5Wn3Tp6MQz7Rk2Vb5Wn3Tp6MQz7Rk2Vb5Wn3Tp6M\n-----END PRIVATE KEY-----\n"
	ownKey = "a key of no known shape"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func survey(t *testing.T, repo *gittest.Repo, fork string, allowed ...string) Survey {
	t.Helper()
	checkout, head := must(git.Open(t.Context(), repo.Dir, repo.Env)), git.ID(repo.Git("rev-parse", "HEAD"))
	scanner := New([]string{ownKey}, func(name string) bool { return slices.Contains(allowed, name) })
	extras := must(checkout.Extras(t.Context(), head))
	return must(scanner.Survey(t.Context(), checkout.Contents(), head, git.ID(repo.Git("rev-parse", fork)), extras))
}

func paths(found []Finding) (list []string) {
	for _, f := range found {
		list = append(list, f.Path)
	}
	slices.Sort(list)
	return list
}

func TestWhereACredentialCounts(t *testing.T) {
	counts := map[string]string{
		"config.yml": token, "deploy/id_rsa": pem, "README.md": token, ".env.test": token, ".env.example": token,
		"specs/test-plan.md": token, "latest/a": token, ".github/workflows/test.yml": token,
		"testdata/own": ownKey, "named/own": ownKey,
		"latest/key": pem, "tls.yml": "host: example.com\n" + pem, "run.sh": "# For example:\n" + token,
		"utf16.txt": "\xff\xfe" + strings.Join(strings.Split(token, ""), "\x00") + "\x00",
		"big.bin":   strings.Repeat("\x00", windowSize-10) + token,
	}
	files := map[string]string{
		"testdata/a": token, "a_test.go": token, "src/app.spec.ts": token,
		"src/FooTest.java": pem, "examples/key.pem": pem,
		"docs/tls.md": pem, "docs/aws.md": "AKIA" + "IOSFODNN7EXAMPLE", "named/key": pem,
		"httptest/a.key": pem, "localhost.key": pem, "dev.swift": "let sampleKey = \n" + pem,
		"docs/api.md": "For example:\n" + token,
		"sign.key":    strings.Replace(pem, "BEGIN ", "BEGIN ENCRYPTED ", 1),
	}
	var want []string
	for name, text := range counts {
		files[name], want = text, append(want, name)
	}
	slices.Sort(want)
	repo := gittest.New(t)
	repo.Commit("Start", files)
	s := survey(t, repo, "HEAD", "named/key", "named/own")
	if !slices.Equal(paths(s.Refused), want) ||
		!slices.Equal(paths(s.Allowed), []string{"named/key"}) || s.Fixtures != 11 {
		t.Errorf("refused %v, allowed %v, %d fixtures", s.Refused, s.Allowed, s.Fixtures)
	}
	if err := s.Refusal(); strings.Contains(err.Error()+hint.Fix(err), "Qz7R") {
		t.Errorf("a value is shown: %v", err)
	}
}

func TestSubmodulesMessagesAndTheForkAreRead(t *testing.T) {
	inner, repo := gittest.New(t), gittest.New(t)
	inner.Commit("Start", map[string]string{"key": pem})
	repo.Git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", inner.Dir, "lib")
	repo.Commit("Use "+token, nil)
	if got := paths(survey(t, repo, "HEAD").Refused); !slices.Equal(got, []string{"", "lib/key"}) {
		t.Errorf("refused %q", got)
	}
	repo = gittest.New(t)
	fork := repo.Commit("Start", map[string]string{"a": token})
	repo.Commit("Take it out", map[string]string{"a": ""})
	if err := survey(t, repo, fork).Refusal(); !strings.Contains(hint.Fix(err), "--update") {
		t.Errorf("got %v", err)
	}
}

// Whatever the shape of a history, a pack made with its cut holds no credential, and one with none is not cut.
func TestNoHistoryThatIsGivenHoldsACredential(t *testing.T) {
	seeds := 12
	if testing.Short() {
		seeds = 4
	}
	for seed := range uint64(seeds) {
		random, repo := rand.New(rand.NewPCG(seed, 1)), gittest.New(t)
		const commits = 12
		var stream strings.Builder
		for n := 1; n <= commits; n++ {
			message, text := "Work", fmt.Sprint(n)
			if seed > 0 && n < commits && random.IntN(5) == 0 {
				*[]*string{&message, &text, &text}[random.IntN(3)] = token
			}
			fmt.Fprintf(&stream,
				"commit refs/heads/main\nmark :%d\ncommitter a <a@example.com> %[1]d +0000\ndata %d\n%s\n",
				n, len(message), message)
			if n > 2 {
				fmt.Fprintf(&stream, "from :%d\n", n-1-random.IntN(2))
				if random.IntN(2) == 0 {
					fmt.Fprintf(&stream, "merge :%d\n", 1+random.IntN(n-1))
				}
			}
			if n == commits || random.IntN(2) == 0 {
				stream.WriteString("deleteall\n")
			}
			fmt.Fprintf(&stream, "M 100644 inline f%d\ndata %d\n%s\n", random.IntN(3), len(text), text)
		}
		repo.Pipe(stream.String(), "fast-import", "--quiet")
		ctx, head := t.Context(), git.ID(repo.Git("rev-parse", "HEAD"))
		checkout := must(git.Open(ctx, repo.Dir, repo.Env))
		private := must(git.CreatePrivate(ctx, t.TempDir(), checkout))
		if err := private.Fetch(ctx, checkout, head); err != nil {
			t.Fatal(err)
		}
		h := must(New(nil, func(string) bool { return false }).History(ctx, private.Contents(), head))
		var pack bytes.Buffer
		if err := private.Pack(ctx, &pack, head, "", h.Cut...); err != nil {
			t.Fatal(err)
		}
		box := gittest.New(t)
		box.Pipe(pack.String(), "index-pack", "--stdin")
		objects := box.Git("cat-file", "--batch-all-objects", "--batch")
		held := strings.Contains(repo.Git("log", "--patch", "-m", "--root"), token)
		if strings.Contains(objects, token) || strings.Count(objects, "\ncommitter ") != len(h.Given) ||
			held != (len(h.Cut) > 0) {
			t.Errorf("seed %d: %+v", seed, h)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte("a\n"+token), uint16(3))
	f.Add([]byte("\xff\xfe\x00"), uint16(0))
	f.Fuzz(func(t *testing.T, data []byte, edge uint16) {
		// The run's own key is found across the edge of a window, whatever follows it.
		gap := strings.NewReader(strings.Repeat(" ", windowSize-int(edge)%64) + ownKey)
		found := must(newReader([]string{ownKey}).read(t.Context(), io.MultiReader(gap, bytes.NewReader(data))))
		if !slices.ContainsFunc(found, func(f sighting) bool { return f.Kind == OwnKey && f.Line == 1 }) {
			t.Errorf("found %v", found)
		}
		must(newReader(nil).read(t.Context(), bytes.NewReader(data)))
	})
}
