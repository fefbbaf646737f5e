// Command gen compiles the guest for each architecture named, into ./guests,
// where the next build of ralph-box embeds it.
package main

import (
	"context"
	"log"
	"os"
	"path/filepath"

	"github.com/ralph-box/ralph-box/internal/atomicfile"
	"github.com/ralph-box/ralph-box/internal/guest/guestbin"
)

func main() {
	for _, arch := range os.Args[1:] {
		if err := refresh(arch); err != nil {
			log.Fatal(err)
		}
	}
}

func refresh(arch string) error {
	path := filepath.Join("guests", guestbin.Name(arch))
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	data, err := guestbin.Compile(context.Background(), arch)
	if err != nil {
		return err
	}
	stale, err := filepath.Glob("guests/linux-" + arch + "-*")
	if err != nil {
		return err
	}
	for _, old := range stale {
		if err := os.Remove(old); err != nil {
			return err
		}
	}
	return atomicfile.Write(path, data, 0o644)
}
