package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// podService is a service's container. A pod cannot gain one later, so each
// starts with the pod, and holds only a guest until the service's turn comes.
type podService struct {
	pod      *pod
	name     string // the container's
	spec     boxSpec
	accounts *link.Accounts
	used     atomic.Bool
}

func (p *pod) findServices(ctx context.Context) error {
	c := p.cluster
	if p.spec.alone {
		return nil
	}
	for i, s := range c.group.Services {
		if s.Entrypoint == nil {
			return hint.Errorf("give it a `command`, such as `docker-entrypoint.sh postgres`",
				"service %s: a cluster does not tell what an image would run", s.Name)
		}
		spec, _, err := c.serviceSpec(ctx, s)
		if err != nil {
			return fmt.Errorf("service %s: %w", s.Name, err)
		}
		look, err := c.look(ctx, spec.image, spec.user)
		if err != nil {
			return fmt.Errorf("service %s: %w", s.Name, err)
		}
		name := fmt.Sprint("service-", i)
		p.services = append(p.services, &podService{pod: p, name: name, spec: spec, accounts: look.accounts})
	}
	return nil
}

func (p *pod) service(name string) (instance, error) {
	for _, s := range p.services {
		if s.spec.service == name && !s.used.Swap(true) {
			return s, nil
		}
	}
	return nil, fmt.Errorf("%w: it has ended, and a pod cannot start it again", ErrLost)
}

func (s *podService) start(ctx context.Context, connect func(io.ReadWriteCloser)) error {
	return s.pod.connect(ctx, s.name, connect)
}

func (s *podService) exit(ctx context.Context) (exitState, error) { return s.pod.exitOf(ctx, s.name) }

// It has no base, never becomes one, and goes with its pod.
func (*podService) restore(context.Context, *box) error         { return nil }
func (*podService) capture(context.Context, *box) error         { return errors.ErrUnsupported }
func (*podService) commit(context.Context, int) (string, error) { return "", errors.ErrUnsupported }
func (*podService) discard() error                              { return nil }
