//go:build linux

// Command ralph-box-guest is process 1 of every box. With arguments, it seals
// and links a pod, or is the HTTP client of the demo's and the selftest's agents.
package main

import (
	"os"

	"github.com/ralph-box/ralph-box/internal/guest"
	"github.com/ralph-box/ralph-box/internal/guest/link"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == link.PodVerbs {
		os.Exit(guest.Pod(os.Args[2:]))
	}
	if len(os.Args) > 1 && os.Getpid() != 1 {
		os.Exit(guest.Client(os.Args[1:]))
	}
	os.Exit(guest.Main())
}
