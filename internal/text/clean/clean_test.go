package clean

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	mdtext "github.com/yuin/goldmark/text"
)

const secret = "hunter2-key/9"

var cleaner = New(secret, "key/9-and-more", "", "1")

type pair struct{ in, want string }

func chunked(c *Cleaner, s string, size func() int) string {
	var b strings.Builder
	w := c.Writer(&b)
	for s != "" {
		n := min(size(), len(s))
		_, _ = io.WriteString(w, s[:n])
		s = s[n:]
	}
	_ = w.Close()
	return b.String()
}

// expect checks each case whole, and in chunks of every size.
func expect(t *testing.T, c *Cleaner, cases []pair) {
	t.Helper()
	for _, p := range cases {
		for size := 1; size <= len(p.in); size++ {
			if got := chunked(c, p.in, func() int { return size }); got != p.want {
				t.Errorf("%q in chunks of %d: got %q, want %q", p.in, size, got, p.want)
				break
			}
		}
	}
}

func TestOrdinaryTextIsUntouched(t *testing.T) {
	for _, s := range []string{
		"a\tb\n\nc", "naïve 日本語 한국어 שלום 🙂", "std::vec::Vec x[1] ## Title [a]", "hunter2-key/ 1",
	} {
		expect(t, cleaner, []pair{{s, s}})
	}
}

func TestTerminalEscapesAreRemoved(t *testing.T) {
	expect(t, nil, []pair{
		{"\x1b[1;31mred\x1b[0m", "red"},
		{"a\x1b]52;c;Y2xpcA==\ab", "ab"},
		{"\x1b]8;;https://x.invalid\x1b\\link\x1b]8;;\x1b\\", "link"},
		{"a\x1bP+q\x1b\\b\x1bcc\x1b(Bd", "abcd"},
		{"a\u009b2Jb\u009d0;t\u009cc", "abc"},
		{"a\x1b]never ends\nnext", "a\nnext"},
		{"a\x1b[1\nb\x1b", "a\nb"},
		{"\x1b\x1b[m[2J", "[2J"},
	})
}

func TestNothingCanBeOverwritten(t *testing.T) {
	expect(t, nil, []pair{
		{"FAIL\rPASS", "FAIL\nPASS"},
		{"a\r\n\r\nb\r\r\n", "a\n\nb\n"},
		{"\r10%\r\x1b[K20%\r\x1b[K\n", "10%\n20%\n"},
		{"no\b\bok\x00\a\x7f\v\f", "nook"},
		{"a\u2028b\u0085c", "a\nb\nc"},
	})
}

func TestInvisibleCharactersAreRemoved(t *testing.T) {
	expect(t, nil, []pair{
		{"a\u202eb\u2066c\u200fd\u061ce", "abcde"},
		{"\ufeffa\u200bb\u00adc\U000e0041d\ufe0fe\u3164f\u034fg", "abcdefg"},
	})
}

func TestInvalidUTF8IsRepaired(t *testing.T) {
	expect(t, nil, []pair{{"a\x9b2J\xe2\x80", "a\ufffd2J\ufffd\ufffd"}, {"\xe2\x00\x80\xae", "\ufffd\ufffd\ufffd"}})
}

func TestCICommandsAreBroken(t *testing.T) {
	expect(t, nil, []pair{
		{"::set-output name=a::b", ": :set-output name=a::b"},
		{"x\n \t\u00a0::error::y\n:\n::a", "x\n \t\u00a0: :error::y\n:\n: :a"},
		{"x\r::add-mask::y", "x\n: :add-mask::y"},
		{":\x1b[m:\u200bgroup::", ": :group::"},
		{"a ##[error]b ###[c", "a ## [error]b ### [c"},
		{"##VSO[task.complete]", "##VSO [task.complete]"},
		{"a##team\x00city[buildStatus]", "a##teamcity [buildStatus]"},
		{"\x1b[0Ksection_start:1:a\r\x1b[0Kb section_end:", "section_start :1:a\nb section_end :"},
	})
}

func TestKnownSecretsAreHidden(t *testing.T) {
	expect(t, cleaner, []pair{
		{"k=" + secret + "\n", "k=[redacted]\n"},
		{secret + secret, "[redacted][redacted]"},
		{"hun\x1b[31mter2\u200b-k\bey/9!", "[redacted]!"},
		{"hunter2-key/9-and-more.", "[redacted]."},
		{"hunter2-key%2F9 aHVudGVyMi1rZXkvOQ==", "[redacted] [redacted]=="},
		{"##" + secret, "## [redacted]"},
	})
	expect(t, New("first line\r\nsecond \"line\"\n"), []pair{
		{"first line\nsecond \"line\"", "[redacted]\n[redacted]"},
		{`first line\r\nsecond \"line\"`, "[redacted]"},
	})
}

func TestCompleteLinesAreNotHeldBack(t *testing.T) {
	var b strings.Builder
	_, _ = io.WriteString(cleaner.Writer(&b), "hunter2\n\x1b]open\nwait hunter2")
	if got, want := b.String(), "hunter2\n\nwait "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMemoryIsBounded(t *testing.T) {
	for _, unit := range []string{"x", " ", "h", "\x1b]", "\x1b[1", "\xff", secret} {
		s := cleaner.Writer(io.Discard).(*stream)
		_, _ = s.Write([]byte(unit))
		_, _ = s.Write(bytes.Repeat([]byte(unit[len(unit)-1:]), 2<<20))
		n := cap(s.a) + cap(s.b) + cap(s.secrets.held) + cap(s.controls.partial) + cap(s.commands.tail)
		if n > 16*block {
			t.Errorf("%q: holds %d bytes", unit, n)
		}
	}
	if got := cleaner.Text("\x1b]" + strings.Repeat("x", 2*maxSequence) + "end"); !strings.HasSuffix(got, "end") {
		t.Error("an unterminated escape hid the rest of the line")
	}
}

func TestWriteErrorsAreReturned(t *testing.T) {
	r, dst := io.Pipe()
	_ = r.Close()
	w := cleaner.Writer(dst)
	if _, err := w.Write([]byte("a\n")); !errors.Is(err, io.ErrClosedPipe) || !errors.Is(w.Close(), io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestLine(t *testing.T) {
	for _, c := range []struct {
		in    string
		limit int
		want  string
	}{
		{" a\n\tb \x1b[m c ", 0, "a b c"},
		{"日本語です", 5, "日本語です"},
		{"日本語です", 4, "日本語…"},
		{"ab", 1, "…"},
		{"k " + secret, 8, "k [reda…"},
		{"\n::error::x", 0, ": :error::x"},
	} {
		if got := cleaner.Line(c.in, c.limit); got != c.want {
			t.Errorf("Line(%q, %d) = %q, want %q", c.in, c.limit, got, c.want)
		}
	}
	if got := New("open sesame").Line("open\nsesame", 0); got != Redacted {
		t.Errorf("joining lines spelled the secret: %q", got)
	}
}

var (
	liveCommand = regexp.MustCompile(`(?im)^[\s\pZ]*::|##(vso|teamcity)?\[|(?-i:section_(start|end):)`)
	liveProse   = regexp.MustCompile(`(?im)^\s*(ralph-run|signed-off-by|co-authored-by):|\[skip ci\]|(^|\s)@\w|` +
		`\b(fixes|closes):?\s+#\d`)
	liveMarkup = regexp.MustCompile(`!\[|<[a-zA-Z/!]`)
)

// outsideCode blanks each @ that a Markdown parser finds in code.
func outsideCode(markdown string) string {
	source := []byte(markdown)
	if !strings.Contains(markdown, "@") {
		return markdown
	}
	blank := func(s mdtext.Segment) {
		copy(source[s.Start:s.Stop], bytes.ReplaceAll(source[s.Start:s.Stop], []byte("@"), []byte("x")))
	}
	document := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(mdtext.NewReader([]byte(markdown)))
	_ = ast.Walk(document, func(n ast.Node, _ bool) (ast.WalkStatus, error) {
		if text, ok := n.(*ast.Text); ok && n.Parent().Kind() == ast.KindCodeSpan {
			blank(text.Segment)
		}
		for i := 0; n.Kind() == ast.KindFencedCodeBlock && i < n.Lines().Len(); i++ {
			blank(n.Lines().At(i))
		}
		return ast.WalkContinue, nil
	})
	return string(source)
}

func checkProperties(t *testing.T, in string, seed uint64) {
	t.Helper()
	text := cleaner.Text(in)
	rng := rand.New(rand.NewPCG(seed, 0))
	if got := chunked(cleaner, in, func() int { return 1 + rng.IntN(7) }); got != text {
		t.Fatalf("%q: %q in chunks, %q whole", in, got, text)
	}
	if again := cleaner.Text(text); again != text {
		t.Fatalf("%q: %q became %q", in, text, again)
	}
	message, markdown := cleaner.Message(in), cleaner.Markdown(in)
	for _, out := range []string{text, cleaner.Line(in, 20), message, markdown} {
		hidden := strings.ContainsFunc(out, func(r rune) bool {
			return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf)
		})
		if hidden || !utf8.ValidString(out) || strings.Contains(out, secret) || liveCommand.MatchString(out) {
			t.Fatalf("%q: %q is not inert", in, out)
		}
	}
	if liveProse.MatchString(message) || liveProse.MatchString(outsideCode(markdown)) ||
		liveMarkup.MatchString(markdown) {
		t.Fatalf("%q: a forge would act on %q or %q", in, message, markdown)
	}
}

var pieces = []string{
	"\x1b", "[", "]", "m", "\a", "\r", "\n", " ", ":", "::", "##", "vso", "hunter2-", "key/9",
	"-and-more", "\xe2", "\x80", "\xae", "\u200b", "\u00a0",
	"section_", "end", "Fixes", "#1", "@", "a", "!", "<", "Signed-off-by", "Ralph-Run",
	"skip ci", "```", "---", "é", "\n- ", "`", " @a/b",
}

func TestRandomInputComesOutInert(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var b strings.Builder
		for range rng.IntN(16) {
			b.WriteString(pieces[rng.IntN(len(pieces))])
		}
		checkProperties(t, b.String(), rng.Uint64())
	}
}

func FuzzCleaner(f *testing.F) {
	f.Add(strings.Join(pieces, ""), uint64(1))
	f.Add("::a\n##[b] hunter2\x1b[m-key/9", uint64(2))
	f.Add("Fixes #1 @a [skip ci]\nCo-authored-by: x\n![a](b) <b>\n```\n", uint64(3))
	f.Add("- `a @b/c` x `y @d/e`\n- ` @f/g` ", uint64(4))
	f.Fuzz(checkProperties)
}

func BenchmarkWriter(b *testing.B) {
	for name, unit := range map[string]string{
		"log":     "ok  \texample/pkg/server\t0.012s: the quick brown fox jumps over the lazy dog\n",
		"yes":     "y\n",
		"endless": "x",
		"colour":  "\x1b[32m✓\x1b[0m 日本語 passes\n",
	} {
		b.Run(name, func(b *testing.B) {
			data, w := bytes.Repeat([]byte(unit), 1<<20/len(unit)), cleaner.Writer(io.Discard)
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				_, _ = w.Write(data)
			}
		})
	}
}

func TestASecretThatIsAddedIsHiddenInAnOpenStream(t *testing.T) {
	var out strings.Builder
	c := New("first-secret")
	w := c.Writer(&out)
	_, _ = w.Write([]byte("a first-sec"))
	c.Add("a-later-and-longer-secret")
	_, _ = w.Write([]byte("ret, a-later-and-longer-secret\n"))
	if got := out.String(); got != "a [redacted], [redacted]\n" {
		t.Errorf("got %q", got)
	}
}
