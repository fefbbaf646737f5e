package strictjson

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

const sample = ` {"a":[1,-0.5e+3,true,false,null,{}],"b\u00e9":{"c":"x\n\"\\","d":[]},"e":0} `

func TestAmbiguousDocumentsAreRefused(t *testing.T) {
	for _, text := range []string{
		`{"a":1,"a":2}`, `{"a":1,"\u0061":2}`, `[{"x":{"a/":1,"b":1,"a\/":2}}]`, `{} {}`, "{}\x00", "\ufeff{}",
		"\"\xff\"", `{"a":1,}`,
		`{/**/}`, `NaN`, `01`, `1.`, "\"\n\"", `"\u12g4"`, ``,
		strings.Repeat("[", maxDepth+2) + strings.Repeat("]", maxDepth+2),
		"[" + strings.Repeat("0,", maxValues) + "0]", `{"` + strings.Repeat("k", maxKey) + `":1}`,
	} {
		if _, err := Parse([]byte(text)); err == nil {
			t.Errorf("%.40q was accepted", text)
		}
	}
}

func TestValuesAreFoundByDecodedKey(t *testing.T) {
	v, err := Parse([]byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	var items []string
	for item := range v.Get("a").Items() {
		items = append(items, string(item.Raw()))
	}
	if got := strings.Join(items, " "); got != "1 -0.5e+3 true false null {}" {
		t.Errorf("items = %s", got)
	}
	if got := v.Get("bé").Get("c").Text(); got != "x\n\"\\" || v.Get("A").Exists() {
		t.Errorf("text = %q, or a key matched in another case", got)
	}
}

func TestAKeyMayRecurInOtherObjects(t *testing.T) {
	for text, twice := range map[string]bool{
		`{"a":{"a":{"a":1}},"b":[{"a":1},{"a":2}]}`: false,
		`{"a":{"a":1},"a":2}`:                       true,
		`{"a":1,"b":{"a":1,"b":2},"\u0061":2}`:      true,
		`{"\ud800":1,"\ufffd":2}`:                   true, // half a pair is read as U+FFFD
		`{"":1,"":2}`:                               true,
	} {
		if _, err := Parse([]byte(text)); (err != nil) != twice {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func agrees(t *testing.T, text []byte) {
	v, err := Parse(text)
	valid := json.Valid(text) && utf8.Valid(text)
	switch {
	case err == nil && (!valid || !bytes.Equal(v.Raw(), bytes.TrimSpace(text))):
		t.Fatalf("%q was accepted", text)
	case err != nil && valid && strings.HasPrefix(err.Error(), "invalid"):
		t.Fatalf("%q: %v", text, err)
	}
}

func TestAgreesWithTheStandardParser(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		text := []byte(sample)
		for range 1 + random.IntN(2) {
			text[random.IntN(len(text))] = sample[random.IntN(len(sample))]
		}
		agrees(t, text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(agrees)
}
