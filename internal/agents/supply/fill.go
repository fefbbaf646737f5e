package supply

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/tail"
	"github.com/ralph-box/ralph-box/sandbox"
)

// obtain returns a whole volume of a kit, which gc leaves until the Supplier is closed.
func (s *Supplier) obtain(ctx context.Context, r recipe, plan *Plan) (sandbox.KitVolume, error) {
	id := r.id()
	use := s.Cache.lock(id, "use")
	if _, err := use.TryRLockContext(ctx, lockRetry); err != nil {
		return sandbox.KitVolume{}, err
	}
	s.held = append(s.held, use)
	if volume, ok := s.Cache.find(plan.volumes, id); ok {
		now := time.Now()
		return volume, os.Chtimes(s.Cache.kitDir(id), now, now)
	}

	filling := s.Cache.lock(id, "fill")
	defer filling.Close()
	if free, _ := filling.TryLock(); !free { // TryLockContext reports any error
		s.say("waiting for another run, which is fetching %s", r)
		if _, err := filling.TryLockContext(ctx, lockRetry); err != nil {
			return sandbox.KitVolume{}, err
		}
	}
	volumes, err := s.Cache.volumes(ctx, s.Engine)
	if volume, ok := s.Cache.find(volumes, id); ok || err != nil {
		return volume, err
	}
	dir := s.Cache.kitDir(id)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return sandbox.KitVolume{}, s.cannotWrite(err)
	}
	defer os.Remove(dir) // succeeds only if nothing was downloaded
	for _, a := range r.archives {
		if err := s.download(ctx, r, a, dir); err != nil {
			return sandbox.KitVolume{}, err
		}
	}
	return s.fill(ctx, r, plan.image)
}

// fill makes a new volume of a kit's archives, and marks it as whole last of all.
func (s *Supplier) fill(ctx context.Context, r recipe, img image) (sandbox.KitVolume, error) {
	keeper, err := s.Cache.keeper()
	if err != nil {
		return sandbox.KitVolume{}, err
	}
	id := r.id()
	volume := sandbox.KitVolume{
		Name: "ralph-box-" + id + "-" + strings.ToLower(rand.Text()[:8]), Keeper: keeper, Content: id,
	}
	s.say("putting %s on the engine", r)
	content, w := io.Pipe()
	unpacked := make(chan error, 1)
	go func() {
		err := writeKit(w, r, s.Cache.kitDir(id))
		w.CloseWithError(err)
		unpacked <- err
	}()
	fillErr := s.Engine.FillKit(ctx, volume, img.id, content)
	content.Close()
	// A closed pipe only says that the engine stopped reading, as it may at the stream's last block.
	err = <-unpacked
	if errors.Is(err, io.ErrClosedPipe) {
		err = nil
	}
	switch {
	case err != nil:
	case fillErr != nil:
		return volume, hint.Errorf("see that the engine has room for it (`ralph-box gc` may make some), and try again",
			"cannot put %s on the engine: %w", r, fillErr)
	default:
		err = os.WriteFile(s.Cache.marker(volume), nil, 0o600)
		if err == nil {
			return volume, nil
		}
		err = s.cannotWrite(err)
	}
	return volume, errors.Join(err, s.Engine.RemoveKit(volume))
}

// newEnoughNode fails, and says why, on a Node that gemini would crash on later.
const newEnoughNode = `case $(node --version) in v?.*|v1?.*) echo "the image's Node is $(node --version), ` +
	`and it needs 20 or later"; exit 1;; esac; `

// try sees a program start in an image, once for each pair.
func (s *Supplier) try(ctx context.Context, r recipe, img image) error {
	stamp := filepath.Join(s.Cache.kitDir(r.id()), "ran-"+img.key())
	if exists(stamp) {
		return nil
	}
	script := r.name + " --version"
	fix := "use an image with the libraries that it needs, such as one of Debian 12; on Alpine, " +
		"add libgcc and libstdc++"
	if r.node == imageNode {
		script = newEnoughNode + script
		fix = nodeFix
	}
	out := tail.New(600)
	command := sandbox.Command{Argv: []string{"sh", "-c", script}, Stdout: out, Stderr: out, Timeout: 2 * time.Minute}
	result, err := s.Engine.Try(ctx, img.id, command)
	if err != nil {
		return fmt.Errorf("trying %s in the image: %w", r, err)
	}
	if result.Ending != sandbox.Exited || result.Status != 0 {
		return hint.Errorf(fix, "%s cannot run in the image %s: it %s\n%s",
			r, img.ref, result, strings.TrimSpace(out.String()))
	}
	return os.WriteFile(stamp, nil, 0o600)
}
