//go:build kubernetes

package sandbox

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/testcluster"
)

func init() { underTest = onCluster }

var onCluster = testEngine{
	connect: func(t *testing.T, cfg *Config) {
		cfg.Cluster = &Cluster{
			Kubeconfig: []string{testcluster.User(t)}, Namespace: testcluster.Namespace,
			HelperImage: testcluster.Helper(t),
		}
	},
	offer: func(t *testing.T, image string) { testcluster.Load(t, image) },
}

// conformance is what every backend must pass. On Docker these run as the tests that they are,
// and on a cluster under TestConformance.
var conformance = []func(*testing.T){
	TestABoxIsSealedAndGreenOnlyIfItsCheckIs,
	TestABaseHoldsAllThatSetupDid,
	TestAKitAndAServiceAreThereForTheAgent,
	TestTheGuestIsOutOfReachFromInside,
	TestOnlyACommandThatWasGivenARouteHasOne,
	TestTheWorktreeKeepsOnlyIgnoredFilesAndOnlyUntilARollback,
	TestAnAgentOnATerminalHasItsRouteAndItsWorkComesOut,
}

func runAll(t *testing.T, tests []func(*testing.T)) {
	t.Parallel()
	for _, test := range tests {
		name := runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".")+1:], test)
	}
}

func TestConformance(t *testing.T) { runAll(t, conformance) }
