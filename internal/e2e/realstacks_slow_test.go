//go:build realagents && slow

package e2e

import "testing"

func TestRealImageRunsTheOtherStacksFromInitToALandedCommit(t *testing.T) {
	runStacks(t, "gradle", "dotnet", "poetry", "uv", "pip", "rust")
}
