package secrets

import (
	"regexp"

	"github.com/ralph-box/ralph-box/internal/text/clean"
)

var (
	// A folder or file that is named for tests: testdata/, __fixtures__/, tls-tests/, a_test.go, app.spec.ts.
	// "spec" counts only as a folder or a suffix, since specs/ and spec.md are prose.
	fixture = regexp.MustCompile(`(?i)(^|[/_.-])(tests?|testing|testdata|testcerts?|testutils?|` +
		`testsuite|fixtures?|mocks?|snapshots)[/_-]` +
		`|[_.-](tests?|spec)\.\w+$|(^|/)(spec|e2e)/|(^|/)(tests?|conftest)\.(py|js|ts|rs|go|rb)$`)
	camelFixture = regexp.MustCompile(`[a-z]Tests?(/|\.\w+$)`)

	// Documentation, samples and other people's code. A private key there was made to be shown, while a
	// token that looks live was pasted by mistake, unless the text calls it an example.
	shown = regexp.MustCompile(`(?i)(^|[/_.-])(examples?|samples?|demos?|dummy|fake|test|snakeoil|` +
		`bench|benches|benchmarks?)([/_.-]|$)` +
		`|(^|/)(docs?|documentation|vendor|third[_-]party|node_modules)/|(^|/)readme[^/]*$`)

	// A key for localhost, or in a folder of helpers such as httptest/.
	forTests = regexp.MustCompile(`(?i)localhost|test/`)
	notTest  = regexp.MustCompile(`(?i)(la|con|at|pro|grea|fas)test/`)

	label      = regexp.MustCompile(`(?i)sample|dummy|fake|mock|example($|[^.]|\.\s)`) // but not example.com
	passphrase = regexp.MustCompile(`^-----BEGIN ENCRYPTED |Proc-Type: 4,ENCRYPTED`)

	// Firebase ships this key inside every copy of an app.
	appSettings = regexp.MustCompile(`(^|/)(google-services\.json|GoogleService-Info\.plist|firebase_options\.dart)$`)
	// Real settings for running tests, such as .env.test, and what prompts point at, such as
	// specs/test-plan.md. Their names make no fixture of them.
	settings = regexp.MustCompile(`(^|/)\.env[^/]*$|^\.github/workflows/.*|^(?:specs|\.ralph)/.*\.md$`)
)

// A sighting is a finding, and what the text around it says of it.
type sighting struct {
	clean.Finding
	labelled  bool // the words just before it call it an example
	encrypted bool // a private key under a passphrase
}

func sight(f clean.Finding, data []byte, at int) sighting {
	const near = 80
	return sighting{
		Finding:   f,
		labelled:  label.Match(data[max(0, at-near):at]),
		encrypted: f.Kind == clean.PrivateKey && passphrase.Match(data[at:min(len(data), at+near)]),
	}
}

// harmlessIn reports whether the credential, in this file, is a test's, an example, or of no use to a reader.
func (s sighting) harmlessIn(name string) bool {
	name = settings.ReplaceAllString(name, "$1")
	switch {
	case fixture.MatchString(name) || camelFixture.MatchString(name):
		return true
	case s.Kind == clean.PrivateKey:
		madeToShow := s.labelled || shown.MatchString(name) || forTests.MatchString(notTest.ReplaceAllString(name, ""))
		return madeToShow || s.encrypted
	case s.labelled && shown.MatchString(name):
		return true
	}
	return s.Kind == clean.GoogleKey && appSettings.MatchString(name)
}
