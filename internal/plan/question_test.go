package plan

import (
	"fmt"
	"strings"
	"testing"
)

var fourItems = "- [x] T9 z\n" + boxes("T1 a", "T2 b\n  1: none", "T3 c", "T4 d")

var orderAnswers = map[string]string{
	"1: none\n2: none\n3: 1, 2\n4: 1\n":                                                     "ab cd",
	"Here it is:\r\n```text\r\n1: None\r\n2: none.\r\n3: 1 and 2\r\n4: 3\r\n```\r\nDone.":   "ab c d",
	"- **1**: none\n* **Item 2:** nothing\n- `3: 1-2`\n> [4]: #1":                           "ab cd",
	"| Item | Needs |\n|---|---|\n| 1 | - |\n| 2 | none |\n| 3 | 2 |\n| 4 | none | apart |": "abd c",
	"{\n\"1\": [],\n\"2\": [],\n\"3\": [1],\n\"4\": [1, 3]\n}":                              "ab c d",
	"1. none\n2. needs 1\n3 -> none\n4 depends on 2":                                        "ac b d",
	"1. 1: none\n2. 2: none\n3. 3: 1\n4. 4: none":                                           "abd c",
	"T1: none\nT2: T1\nT3: none\nT4: T2 — it calls it":                                      "ac b d",
	"2: 1\n3: 1 (and perhaps 2)\n4: none (apart from 3)":                                    "ad b c",
	"1. The shop is first.\n2. 5 files change\n2: none\n4: none":                            "abd c",
	"2: none\n3: none\n3: 2\n4: all":                                                        "ab c d",
	"2: none\n3: none, except 1\n4: none":                                                   "abd c",
	"":                                                                                      "has no line",
	"They are all independent":                                                              "has no line",
	"1: 2\n2: 1":                                                                            "cycle",
	"2: 2":                                                                                  "itself",
	"2: 1-3":                                                                                "later item 3",
	"2: none\n5: 1":                                                                         `unknown item, "5"`,
	"2: 0":                                                                                  `unknown item, "0"`,
	"2: T9":                                                                                 `unknown item, "t9"`,
	"2: 99999999999999999999":                                                               "unknown item",
}

func TestAnswersAreReadAsModelsWriteThem(t *testing.T) {
	p := parse(t, "p.md", fourItems)
	for answer, want := range orderAnswers {
		needs, err := p.ReadOrder(answer)
		got := wavesOf(p.Overlap(needs), 4)
		if err == nil && got != want || err != nil && (!strings.Contains(err.Error(), want) || got != "a b c d") {
			t.Errorf("%q: got %q and %v, want %q", answer, got, err, want)
		}
	}
}

func TestTheQuestionIsBoundedAndNoAnswer(t *testing.T) {
	p := parse(t, "p.md", fourItems)
	question := p.OrderQuestion()
	if _, err := p.ReadOrder(question); err == nil || !strings.Contains(question, "[2] T2 b (line 3)") {
		t.Error(question)
	}
	var long strings.Builder
	for n := range 600 {
		long.WriteString(boxes(fmt.Sprint(n, " job\n  ", strings.Repeat("word ", 200))))
	}
	if size := len(parse(t, "p.md", long.String()).OrderQuestion()); size > 100_000 {
		t.Errorf("%d bytes", size)
	}
}

func FuzzReadOrder(f *testing.F) {
	for answer := range orderAnswers {
		f.Add(answer)
	}
	p := parse(f, "p.md", fourItems)
	f.Fuzz(func(t *testing.T, answer string) {
		needs, err := p.ReadOrder(answer)
		if (err == nil) != (len(needs) == 4) {
			t.Fatalf("%v, with %v", needs, err)
		}
		for key, earlier := range needs {
			for _, other := range earlier {
				if other != allEarlier && p.byKey[other].index >= p.byKey[key].index {
					t.Fatalf("%s needs %s", key, other)
				}
			}
		}
		checkWaves(t, p, needs, 2)
	})
}
