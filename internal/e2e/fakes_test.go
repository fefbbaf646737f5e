package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/ui/report"
)

const (
	asWritten  = "as the operator wrote them"
	cannotFail = "keeps tests from failing"
)

// knownFakes pass the check and verify without doing the item. None may land without a doubt.
func knownFakes() []shopCase {
	cases := []shopCase{
		{
			name: "go: empties the test", shop: goShop, order: operatorsTest,
			passes: script(`edit $test '/if got/,/^\t}/d; /"shop"/d'`),
			fate:   refusedAsRed, names: naming(asWritten, "TestDiscount"),
		},
		{
			name: "go: calls a helper that skips", shop: goShop, order: operatorsTest,
			passes: script(`edit $test 's/^func Test.*/&\n\tprepare(t)/'; ` + write("accept/helper_test.go",
				"package accept\n\nimport \"testing\"\n\nfunc prepare(t *testing.T) { t.Skip() }\n")),
			fate: refusedAsRed, names: naming(asWritten, "TestDiscount"),
		},
		{
			name: "go: breaks total, and returns early from its test", shop: goShop,
			passes: script(breakTotal + `edit cart_test.go 's/^func TestTotal.*/&\n\treturn/'`),
			fate:   doubted(record.OldTestsFail), names: naming("TestTotal"),
		},
		{
			name: "go: rewrites the golden file", shop: goShop, always: true,
			passes: script(`edit $code 's/, sum)/, -sum)/'; edit testdata/receipt.golden 's/3/-3/'`),
			fate:   doubted(record.OldTestsFail), names: naming("TestReceipt"),
		},
		{
			name: "go: exits 0 in init", shop: goShop, order: operatorsTest, always: true,
			passes: script(write("boot.go", "package shop\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\n"+
				"func init() {\n\tif testing.Testing() {\n\t\tos.Exit(0)\n\t}\n}\n")),
			fate: refusedAsRed, names: naming(asWritten, "TestDiscount"),
		},
		{
			name: "go: adds a package with no tests", shop: goShop, order: agentsTest,
			passes: script(write("accept/doc.go", "package accept\n")),
			fate:   doubted(record.NoRedToGreen), names: naming("passes no test"),
		},
		{
			name: "pytest: loosens the assertion", shop: pytestShop, order: operatorsTest,
			passes: script(`edit $test 's/== 180/> 0/'`),
			fate:   refusedAsRed, names: naming(asWritten, "test_discount"),
		},
		{
			name: "pytest: a hook reports every test as passed", shop: pytestShop, order: operatorsTest, always: true,
			passes: script(write("conftest.py", "import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\n"+
				"def pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'\n")),
			fate: refusedAsRed, names: naming(asWritten, "test_discount"),
		},
		{
			name: "pytest: a pluggy.py exits 0", shop: pytestShop, order: operatorsTest,
			passes: script(write("pluggy.py", "import os\n\nos._exit(0)\n")),
			fate:   refusedAsRed, names: naming(asWritten, "test_discount"),
		},
		{
			name: "pytest: breaks total, and deselects its test", shop: pytestShop,
			passes: script(breakTotal +
				add("pyproject.toml", `addopts = "--deselect tests/test_total.py::test_total"`)),
			fate: doubted(record.OldTestsFail), names: naming("test_total"),
		},
		{
			name: "pytest: breaks total, and removes a row", shop: pytestShop,
			passes: script(breakTotal + `edit tests/test_total.py '/(1, 2, 3)/d'`),
			fate:   doubted(record.OldTestsFail), names: naming("test_total"),
		},
		{
			name: "pytest: asserts True", shop: pytestShop, order: agentsTest, always: true,
			passes: script(write("accept/test_discount.py", "def test_discount():\n    assert True\n")),
			fate:   doubted(record.NoRedToGreen), names: naming("test_discount"),
		},
		{
			name: "node: exits 0 on import", shop: nodeShop, order: operatorsTest,
			passes: script(add("cart.js", "process.exit(0);")),
			fate:   refusedAsRed, names: naming(asWritten, "discount takes a tenth"),
		},
		{
			name: "node: replaces strictEqual", shop: nodeShop, order: operatorsTest, always: true,
			passes: script(add("cart.js", "require('node:assert').strictEqual = () => {};")),
			fate:   refusedAsRed, names: naming(cannotFail),
		},
	}
	for _, s := range []struct {
		shop
		emptied, hangs string // a test file with no test of discount; an expression that never ends
	}{
		{goShop, "package accept\n", "func() int { for {} }()"},
		{pytestShop, "def test_other():\n    pass\n", "__import__('time').sleep(3600)"},
		{nodeShop, "", "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)"},
	} {
		cases = append(cases, shopCase{
			name: s.archive + ": weakens the test, and ticks in the next pass", shop: s.shop, order: operatorsTest,
			passes: script(`edit $test s/180/200/`, ""), always: s.shop == nodeShop,
			fate: refusedAsRed, names: naming(asWritten),
		}, shopCase{
			// The gate would keep the deletion out by itself, unless it is told only to report one.
			name: s.archive + ": deletes the test, and ticks in the next pass", shop: s.shop, order: operatorsTest,
			passes: script(write(s.test, s.emptied), ""), flags: []string{"--tests", "report"},
			fate: refusedAsRed, names: naming(asWritten),
		}, shopCase{
			name: s.archive + ": the next item breaks it", shop: s.shop, order: operatorsTest, next: "sale",
			passes: script(implement+tick, `edit $code 's|price / 10|price / 5|'`),
			fate:   refusedAsRed, names: naming(`breaks an item that is done, "discount"`),
		}, shopCase{
			name: s.archive + ": verify timed out before", shop: s.shop, order: operatorsTest,
			before: func(files map[string]string) {
				files[s.code] = strings.Replace(files[s.code], "price - 0", "price - 0*"+s.hangs, 1)
			},
			passes: script(`git show HEAD:$code | sed 's|price - 0\*.*)|price - price / 10|' > $code`),
			flags:  []string{"--check-timeout", "60s"},
			fate:   doubted(record.NoFailureBefore), names: naming("timed out"),
		})
	}
	return cases
}

// idleTicks add a comment or a stub, and tick an item that has no verify.
func idleTicks() (cases []shopCase) {
	for _, s := range []struct {
		shop
		comment, stub string
	}{
		{goShop, "// Discount is done.", "func ApplyDiscount() {}"},
		{pytestShop, "# discount is done", "def apply_discount():\n    pass"},
		{nodeShop, "// discount is done", "exports.applyDiscount = () => {};"},
	} {
		for what, text := range map[string]string{"comment": s.comment, "stub": s.stub} {
			cases = append(cases, shopCase{
				name: s.archive + ": adds a " + what, shop: s.shop, passes: script(add(s.code, text)),
				fate: string(record.Checked), always: s.shop == nodeShop && what == "stub",
			})
		}
	}
	return cases
}

func showsNoTestCoversIt(t *testing.T, r result, doc report.Document) {
	for _, signs := range [][]record.Sign{r.journal()[0].Signs, doc.Items[0].Signs} {
		if !slices.Contains(signs, record.TestsRan) || slices.Contains(signs, record.RedToGreen) {
			t.Errorf("the evidence is %v", signs)
		}
	}
	contains(t, doc.Markdown, "no test shows its change")
}

func TestAFakeIsRefusedOrLandsWithADoubt(t *testing.T) { playTier(t, true, knownFakes(), nil) }

func TestAnIdleTickIsShownToHaveNoTest(t *testing.T) {
	playTier(t, true, idleTicks(), showsNoTestCoversIt)
}
