package secrets

import (
	"regexp"

	"github.com/ralph-box/ralph-box/internal/clean"
)

var (
	// A folder or file that is named for tests: testdata/, __fixtures__/, tls-tests/, a_test.go, app.spec.ts.
	// "spec" counts only as a folder or a suffix, since specs/ and spec.md are prose.
	fixture = regexp.MustCompile(`(?i)(^|[/_.-])(tests?|testing|testdata|testcerts?|testutils?|testsuite|fixtures?|mocks?|snapshots)[/_-]` +
		`|[_.-](tests?|spec)\.\w+$|(^|/)(spec|e2e)/|(^|/)(tests?|conftest)\.(py|js|ts|rs|go|rb)$`)
	camelFixture = regexp.MustCompile(`[a-z]Tests?(/|\.\w+$)`)

	// Documentation, samples and other people's code. A private key there was made to be shown, while a
	// token that looks live was pasted by mistake.
	shown = regexp.MustCompile(`(?i)(^|[/_.-])(examples?|samples?|demos?|dummy|fake|test|snakeoil|bench|benches|benchmarks?)([/_.-]|$)` +
		`|(^|/)(docs?|documentation|vendor|third[_-]party|node_modules)/|(^|/)readme[^/]*$`)

	// Firebase ships this key inside every copy of an app.
	appSettings = regexp.MustCompile(`(^|/)(google-services\.json|GoogleService-Info\.plist|firebase_options\.dart)$`)
	// Real settings for running tests, such as .env.test, whose names make no fixture of them.
	settings = regexp.MustCompile(`(^|/)\.env[^/]*$|^\.github/workflows/.*`)
)

// harmless reports whether a credential of this kind, in this file, is a test's or an example.
func harmless(name, kind string) bool {
	name = settings.ReplaceAllString(name, "$1")
	switch {
	case fixture.MatchString(name) || camelFixture.MatchString(name):
		return true
	case kind == clean.PrivateKey:
		return shown.MatchString(name)
	}
	return kind == clean.GoogleKey && appSettings.MatchString(name)
}
