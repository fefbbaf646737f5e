package devcontainer

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
)

// Places are the paths that a devcontainer's mounts would make, and that its variables and commands count on.
type Places struct {
	Workspaces []string // other names of Workspace
	Folders    []string // where a volume would be
}

// Places lists them, but for any inside a workspace.
func (c *Config) Places() Places {
	inWorkspace := func(name string) bool {
		return slices.ContainsFunc(append([]string{Workspace}, c.workspaces...), func(workspace string) bool {
			return strings.HasPrefix(name+"/", workspace+"/") || strings.HasPrefix(workspace, name+"/")
		})
	}
	return Places{Workspaces: c.workspaces, Folders: slices.DeleteFunc(slices.Clone(c.volumes), inWorkspace)}
}

func (c *Config) addWorkspace(name string) {
	name = path.Clean(name)
	known := slices.ContainsFunc(append([]string{Workspace}, c.workspaces...), func(workspace string) bool {
		return strings.HasPrefix(name+"/", workspace+"/")
	})
	if path.IsAbs(name) && name != "/" && !known {
		c.workspaces = append(c.workspaces, name)
	}
}

// mount is an entry of "mounts": an object, or a string as for `docker run --mount`.
type mount struct{ Type, Target string }

func (m *mount) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		type object mount
		return json.Unmarshal(data, (*object)(m))
	}
	for field := range strings.SplitSeq(text, ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(field), "="); name {
		case "type":
			m.Type = value
		case "target", "dst", "destination":
			m.Target = value
		}
	}
	return nil
}

func (c *Config) readPlaces(doc document, skipped notes) {
	vars := variables{notes: notes{}} // the mounts have a note of their own
	folder := path.Clean(vars.expand(doc.WorkspaceFolder))
	c.addWorkspace(folder)
	if doc.WorkspaceFolder != "" && folder != Workspace && !slices.Contains(c.workspaces, folder) {
		skipped.add("workspaceFolder", "commands run at the repository's root, which is "+Workspace)
	}
	for _, m := range doc.Mounts {
		if target := vars.expand(m.Target); m.Type != "bind" && path.IsAbs(target) {
			c.volumes = append(c.volumes, path.Clean(target))
		}
	}
}
