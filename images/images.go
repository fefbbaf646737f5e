// Package images finds, pulls and builds the images that boxes start from.
//
// Start with New. Ensure gives the default image, Named one that the user names, Demo the demo's,
// and Devcontainer the one that a repository describes. Each returns at once if the engine already
// has the image: what this package makes is tagged with a digest of what went into it.
//
// A build is not sealed. It runs as root, with the engine's network. It is given the host's proxy,
// CAs and mirrors, none of which stays in the image. A devcontainer's gets no credential, and no
// files but those of the commit that the caller supplies. The caller must have a devcontainer's
// build approved before it calls Devcontainer.Ensure.
package images

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net"
	"regexp"
	"time"

	"github.com/docker/docker/client"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Label is on every image that this package makes. Its value is the image's kind: agent, base,
// installer, demo or devcontainer.
const Label = "ralph-box.image"

// Options are the optional settings of a Builder.
type Options struct {
	// Labels go on every image made, and are part of what its tag digests.
	Labels map[string]string
	// Progress receives the output of pulls and builds, made safe for a terminal.
	Progress io.Writer
	// NoPull makes a missing image an error rather than a pull.
	NoPull bool
	// Environ, a list of NAME=value, is where the host's network settings are read from. The host
	// programs that some builds need are given only those, PATH and the engine's DOCKER_* settings.
	Environ []string
}

// A Builder makes images on one engine. It is safe for concurrent use if Options.Progress is.
type Builder struct {
	api  *client.Client
	opts Options

	demoPatience time.Duration // for the registry's first answer
}

// New returns a Builder for the engine that dial reaches. It opens no connection.
func New(dial func(context.Context) (net.Conn, error), opts Options) (*Builder, error) {
	api, err := client.NewClientWithOpts(
		// A unix host keeps the client from consulting proxy variables; dial decides the real one.
		client.WithHost("unix:///dialled"),
		client.WithDialContext(func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }),
		client.WithAPIVersionNegotiation())
	if err != nil {
		return nil, err
	}
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	return &Builder{api: api, opts: opts, demoPatience: 8 * time.Second}, nil
}

// Close releases the connections to the engine.
func (b *Builder) Close() error { return b.api.Close() }

var referencePattern = regexp.MustCompile(`^[A-Za-z0-9\[][\w.:/@\[\]-]{0,511}$`)

// Named makes sure that the engine has the image ref, pulling it if not.
func (b *Builder) Named(ctx context.Context, ref string) error {
	if id, err := b.id(ctx, ref); id != "" || err != nil {
		return err
	}
	fix := fmt.Sprintf("Check the name. If its registry needs a login, run `docker pull %s` first: "+
		"ralph-box sends no registry credentials.", ref)
	if b.opts.NoPull {
		return hint.Errorf(fmt.Sprintf("Check the name, or run `docker pull %s`.", ref),
			"the engine has no image %s, and pulling is off", ref)
	}
	err := b.pull(ctx, ref, func() {})
	if err != nil && ctx.Err() != nil {
		return stopped(ctx, "pulling "+ref)
	}
	if err != nil {
		return hint.Errorf(fix, "the engine has no image %s, and could not pull it: %w", ref, err)
	}
	return nil
}

func (b *Builder) labels(kind string) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, b.opts.Labels)
	labels[Label] = kind
	return labels
}

// tag names the image of a kind that is made from the inputs.
func (b *Builder) tag(kind string, inputs ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", b.labels(kind), inputs))
	return fmt.Sprintf("ralph-box-%s:%x", kind, sum[:10])
}
