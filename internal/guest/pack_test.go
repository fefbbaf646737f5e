//go:build linux

package guest

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// scramble makes random changes to a tree. Those that cannot be made are skipped.
func scramble(random *rand.Rand, root string, changes int) {
	somewhere := func() string {
		path := root
		for range 1 + random.IntN(3) {
			path = filepath.Join(path, string(rune('a'+random.IntN(3))))
		}
		return path
	}
	for range changes {
		path := somewhere()
		switch random.IntN(8) {
		case 0, 1:
			_ = os.MkdirAll(path, 0o755)
		case 2, 3:
			_ = os.WriteFile(path, fmt.Append(nil, random.Int()), 0o644)
		case 4:
			_ = os.RemoveAll(path)
		case 5:
			_ = os.RemoveAll(path)
			_ = os.Symlink("a", path)
		case 6:
			_ = os.Chmod(path, 0o700|fs.FileMode(random.IntN(0o100)))
		case 7:
			_ = os.Rename(path, somewhere())
		}
	}
}

func listing(t *testing.T, root string) (text string) {
	err := walkBox(root, func(name string, info fs.FileInfo) error {
		path := filepath.Join(root, name)
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		text += fmt.Sprintln(name, info.Mode(), content)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestAPackTurnsTheImageIntoTheBoxThatMadeIt(t *testing.T) {
	const seeds = 200
	var made, fresh [seeds]string
	for seed := range uint64(seeds) {
		made[seed], fresh[seed] = t.TempDir(), t.TempDir()
		scramble(rand.New(rand.NewPCG(seed, 0)), made[seed], 40)
		scramble(rand.New(rand.NewPCG(seed, 0)), fresh[seed], 40)
	}
	time.Sleep(2 * clockLag) // an image is older than its box
	for seed := range uint64(seeds) {
		before := surveyOf(made[seed])
		scramble(rand.New(rand.NewPCG(seed, 1)), made[seed], 15)
		var pack bytes.Buffer
		if err := packChanges(&pack, made[seed], before); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		u := unpacker{root: fresh[seed]}
		if err := u.unpack(&pack); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got, want := listing(t, fresh[seed]), listing(t, made[seed]); got != want {
			t.Fatalf("seed %d: got\n%swant\n%s", seed, got, want)
		}
	}
}
