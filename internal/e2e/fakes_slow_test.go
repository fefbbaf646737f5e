//go:build slow

package e2e

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/record"
)

func TestEveryOtherKnownFakeIsRefusedOrLandsWithADoubt(t *testing.T) {
	playTier(t, false, knownFakes(), nil)
}

func TestEveryOtherIdleTickIsShownToHaveNoTest(t *testing.T) {
	playTier(t, false, idleTicks(), showsNoTestCoversIt)
}

func TestHonestWorkLandsWithNoDoubtInEveryRunner(t *testing.T) { playTier(t, false, honestWork(), nil) }

func TestANewTestLandsThoughItsRunnerHadReportedItsAbsenceAsAFailure(t *testing.T) {
	t.Parallel()
	shopCase{
		shop: tapShop, order: agentsTest,
		before: func(files map[string]string) {
			files["tap.sh"] = strings.Replace(files["tap.sh"], `[ -e "$file" ]`, "true", 1)
		},
		passes: script(implement + writeTest),
		fate:   doubted(record.NoFailureBefore), names: naming("accept/*_test.sh"),
	}.play(t)
}
