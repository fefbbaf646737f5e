// Package ralphbox holds the files that the ralph-box binary carries with it.
package ralphbox

import "embed"

// Dockerfile is the recipe of the default agent image.
//
//go:embed Dockerfile.agent
var Dockerfile string

// Install holds, under images/install, the scripts that Dockerfile copies from its context.
//
//go:embed images/install
var Install embed.FS

// Guest holds the source of the program that runs as process 1 of every box
// and, under guests/, any builds of it that were made before this binary.
//
//go:embed guests cmd/ralph-box-guest/*.go internal/guest/*.go internal/guest/link/*.go
var Guest embed.FS
