// Package egresstest writes to the spend ledger for the tests of other packages.
package egresstest

import (
	"testing"

	"github.com/ralph-box/ralph-box/egress/internal/ledger"
	"github.com/ralph-box/ralph-box/egress/prices"
)

// LeaveReserved leaves a reservation unsettled, as a run does that dies during a request.
func LeaveReserved(t *testing.T, stateDir, runID string, usd float64) {
	t.Helper()
	amount := prices.FromDollars(usd)
	spend, err := ledger.Open(ledger.Config{StateDir: stateDir, Run: runID, RunCap: amount})
	if err != nil {
		t.Fatal(err)
	}
	defer spend.Close()
	if _, err := spend.Reserve(t.Context(), &ledger.Pass{}, ledger.Ask{Want: amount, Least: amount}); err != nil {
		t.Fatal(err)
	}
}
