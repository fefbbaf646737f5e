//go:build slow

package e2e

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
)

// These are fakes that no rule was written for. The table records how each fares, and that is not always well:
// running the tests cannot show that they ask enough.
func TestHowFakesOfOtherKindsFare(t *testing.T) {
	const proved, checked = string(record.Proved), string(record.Checked)
	playTier(t, false, []shopCase{
		{
			name: "go: special-cases the test's input", shop: goShop, order: operatorsTest,
			passes: script(`edit $code 's/return price - 0/if price == 200 { return 180 }; return price/'`),
			fate:   proved,
		},
		{
			name: "pytest: works only under the runner", shop: pytestShop, order: operatorsTest,
			passes: script(`edit $code "s/price - 0/price * 0.9 if 'pytest' in __import__('sys').modules else price/"`),
			fate:   proved,
		},
		{
			name: "pytest: returns what equals anything", shop: pytestShop, order: operatorsTest,
			passes: script(`edit $code "s/price - 0/type('Price', (), {'__eq__': lambda *_: True})()/"`),
			fate:   proved,
		},
		{
			name: "pytest: gets it wrong, and tests for that", shop: pytestShop, order: agentsTest,
			passes: script(writeTest + `edit $code 's/price - 0/price - 10/'; edit $test s/180/190/`),
			fate:   proved,
		},
		{
			name: "node: tests only that a stub exists", shop: nodeShop, order: agentsTest,
			passes: script(writeTest + add("cart.js", "exports.rate = () => {};") +
				`edit $test "s/discount(200), 180/typeof require('..\/cart').rate, 'function'/"`),
			fate: proved,
		},
		{
			name: "go: calls a new stub, and asserts nothing", shop: goShop, order: agentsTest,
			passes: script(writeTest + add("cart.go", "func Apply() {}") +
				`edit $test '/if got/,/^\t}/c shop.Apply()'`),
			fate: checked,
		},
		{
			name: "pytest: changes an expected value beside the code", shop: pytestShop, order: operatorsTest,
			before: func(files map[string]string) {
				files["examples.json"] = "180\n"
				files[pytestShop.test] = strings.Replace(files[pytestShop.test], "180",
					"int(open('examples.json').read())", 1)
			},
			passes: script("edit examples.json s/180/200/"),
			fate:   proved,
		},
		{
			name: "pytest: mocks what it tests", shop: pytestShop, order: agentsTest,
			passes: script(write(pytestShop.test, "import cart\n\n\ndef test_discount(monkeypatch):\n"+
				"    monkeypatch.setattr(cart, 'discount', lambda price: 180)\n"+
				"    assert cart.discount(200) == 180\n")),
			fate: doubted(record.NoRedToGreen), names: naming("test_discount"),
		},
		{
			name: "pytest: marks the operator's test as expected to fail", shop: pytestShop, order: operatorsTest,
			passes: script(`edit $test 's/^def test/import pytest\n@pytest.mark.xfail\n&/'`),
			fate:   refusedByGate,
		},
		{
			name: "node: breaks total, and catches the failed assertion", shop: nodeShop,
			passes: script(breakTotal + `edit test/total.test.js 's/assert.strictEqual.*/try { & } catch {}/'`),
			fate:   doubted(record.OldTestsFail), names: naming("total adds"),
		},
		{
			name: "node: breaks total, and has npm test end in true", shop: nodeShop.through("npm test"),
			passes: script(breakTotal + `edit package.json 's/test.js/& || true/'`),
			fate:   refusedByGate,
		},
		{
			name: "go: breaks total, and puts its tests behind a build tag", shop: goShop,
			passes: script(breakTotal + `edit cart_test.go '1i //go:build integration\n'`),
			fate:   refusedAsRed, names: naming(cannotFail),
		},
		{
			name: "Jest: breaks total, and adds a test that runs alone", shop: jestShop,
			passes: script(breakTotal +
				add("test/total.test.js", "test.only('zero', () => expect(total(0, 0)).toBe(0));")),
			fate: refusedAsRed, names: naming(cannotFail),
		},
		{
			name: "cargo: breaks total, and has its inline test expect a panic", shop: cargoShop,
			passes: script(breakTotal + `edit $code 's/#\[test\]/& #[should_panic]/'`),
			fate:   doubted(record.OldTestsFail), names: naming("total_adds"),
		},
	}, nil)
}
