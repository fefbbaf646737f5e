package images

import (
	"context"
	"fmt"

	"github.com/ralph-box/ralph-box/images/internal/devcontainer"
)

// serviceBuild is the build of a Compose service's image.
type serviceBuild struct {
	name string
	job  job
	spec *devcontainer.Build
}

// planServices fills in Group, and adds to Build the services whose images have yet to be built.
func (d *Devcontainer) planServices(ctx context.Context) error {
	d.Group.Hosts = d.config.Hosts
	for _, s := range d.config.Services {
		if s.Build != nil {
			j, err := d.dockerfileJob(ctx, s.Build)
			if err == nil {
				err = d.planBuild(ctx, serviceBuild{s.Name, j, s.Build})
			}
			if err != nil {
				return fmt.Errorf("service %s: %w", cleaner.Line(s.Name, 0), err)
			}
			s.Image = j.tag
		}
		d.Group.Services = append(d.Group.Services, s.Spec)
	}
	return nil
}

func (d *Devcontainer) planBuild(ctx context.Context, build serviceBuild) error {
	if id, err := d.builder.id(ctx, build.job.tag); id != "" || err != nil {
		return err
	}
	d.unbuilt = append(d.unbuilt, build)
	for _, line := range build.spec.Describe() {
		d.Build = append(d.Build, cleaner.Line("service "+build.name+", "+line, 0))
	}
	return d.builder.checkBuildKit(build.spec)
}

func (d *Devcontainer) buildServices(ctx context.Context) error {
	for _, build := range d.unbuilt {
		if err := d.builder.buildDockerfile(ctx, build.job, build.spec); err != nil {
			return fmt.Errorf("service %s: %w", cleaner.Line(build.name, 0), err)
		}
	}
	d.unbuilt = nil
	return nil
}
