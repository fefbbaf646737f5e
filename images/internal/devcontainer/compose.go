package devcontainer

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/ralph-box/ralph-box/internal/project/compose"
	"github.com/ralph-box/ralph-box/internal/project/repofile"
	"github.com/ralph-box/ralph-box/internal/project/service"
)

// Service is one of the Compose services beside the box. Its Image is "" if it has a Build.
type Service struct {
	service.Spec
	Build *Build
}

// readCompose takes the image from the Compose service that the file names, and the others as services.
func (c *Config) readCompose(files fs.FS, doc document, vars variables) error {
	if doc.Service == "" {
		return errors.New(`it has a "dockerComposeFile", and names no "service"`)
	}
	var names []string
	for _, name := range doc.ComposeFiles {
		names = append(names, repofile.Join(path.Dir(c.Path), vars.expand(name)))
	}
	project, err := compose.Load(files, names)
	if err != nil {
		return err
	}
	plan, err := project.Around(vars.expand(doc.Service), doc.RunServices)
	if err != nil {
		return err
	}
	box := plan.Box
	c.Compose = true
	c.Image = box.Image
	c.Hosts = box.Hosts
	c.beneath = Image{User: box.User, Env: box.Env}
	c.Build, err = composeBuild(files, box.Build, vars.notes)
	if err != nil {
		return fmt.Errorf("services.%s: %w", box.Name, err)
	}
	for _, note := range plan.BoxNotes {
		vars.notes[note] = true
	}
	c.takeMounts(box, vars.notes)

	c.ServiceNotes = plan.ServiceNotes
	for _, s := range plan.Services {
		build, err := composeBuild(files, s.Build, vars.notes)
		if err != nil {
			c.ServiceNotes = append(c.ServiceNotes, fmt.Sprintf("services.%s: not started, since %v", s.Name, err))
			continue
		}
		c.Services = append(c.Services, Service{s.Spec, build})
	}
	return nil
}

// takeMounts keeps the places of the box's volumes. Of the repository's files, the box has only the workspace.
func (c *Config) takeMounts(box *compose.Service, notes notes) {
	if box.Workspace != "" {
		c.addWorkspace(box.Workspace)
	}
	for _, m := range box.Mounts {
		if m.Source == "" {
			c.volumes = append(c.volumes, m.Target)
		} else {
			notes.add("services."+box.Name+".volumes", m.Source+" is under "+Workspace+", not at "+m.Target)
		}
	}
	for _, f := range box.Files {
		notes.add("services."+box.Name, f.Path+" is not made: a box gets no secret or config")
	}
	slices.Sort(c.volumes)
}

func composeBuild(files fs.FS, b *compose.Build, notes notes) (*Build, error) {
	if b == nil {
		return nil, nil
	}
	return newBuild(files, *b, notes)
}
