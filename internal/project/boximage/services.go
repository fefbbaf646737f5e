package boximage

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/service"
	"github.com/ralph-box/ralph-box/policy"
)

// namesServices reports whether the project's own file lists services, which then replace a devcontainer's.
func namesServices(cfg policy.Config) bool {
	return slices.ContainsFunc(cfg.Box.Services, func(s policy.Service) bool {
		return cfg.Origins["services."+s.Name].Layer == policy.FromProject
	})
}

// addServices adds the configuration's services. A devcontainer's replaces the user's own of the same name,
// as any project's does.
func (c *Choice) addServices(cfg policy.Config, files fs.FS) error {
	for _, configured := range cfg.Box.Services {
		replaced := slices.ContainsFunc(c.composed, func(s service.Spec) bool {
			return s.Name == configured.Name || slices.Contains(s.Hosts, configured.Alias)
		})
		if replaced {
			continue
		}
		s := service.FromConfig(configured)
		if err := load(&s, files); err != nil {
			return hint.Errorf("correct the service's `files`, which are read from your commit",
				"service %s: %w", s.Name, err)
		}
		c.Group.Services = append(slices.Clip(c.Group.Services), s)
	}
	return nil
}

func load(s *service.Spec, files fs.FS) error {
	if files == nil {
		return nil
	}
	absent, err := s.Load(files)
	if len(absent) > 0 {
		return fmt.Errorf("%q is not in the commit", absent[0])
	}
	return err
}

// checkComposed holds the images of a devcontainer's services to the machine's list.
func (c *Choice) checkComposed() error {
	for _, s := range c.composed {
		if err := c.machine.CheckImage(s.Image); err != nil {
			return fmt.Errorf("the service %q (%s): %w", s.Name, c.Source, err)
		}
	}
	return nil
}

// EnsureServices pulls the images of the services. Call it after Ensure, which builds some.
func (c *Choice) EnsureServices(ctx context.Context) error {
	for _, s := range c.Group.Services {
		if err := c.pull(ctx, s.Image); err != nil {
			return fmt.Errorf("service %s: %w", s.Name, err)
		}
	}
	return nil
}
