//go:build !crashpoints

// Package crashpoint lets the end-to-end tests kill a run between two writes.
// It does nothing, except in a build with the tag crashpoints. No release is built so.
package crashpoint

import (
	"time"

	"github.com/ralph-box/ralph-box/internal/git"
)

// At marks a place between two writes of a landing.
func At(string) {}

// Watch marks the places between the writes that git makes for a landing.
func Watch(*git.Checkout) {}

// Patience is how long to wait for an engine that was lost.
func Patience(usual time.Duration) time.Duration { return usual }
