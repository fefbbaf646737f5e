package devcontainer

import (
	"slices"
	"strings"
	"testing"
)

func TestTheNamedServiceIsTheImageUnderTheFilesSettings(t *testing.T) {
	c := mustRead(t, `{"dockerComposeFile": ["../compose.yml", "more.yml"], "service": "app",
		"runServices": ["db", "bad"],
		"workspaceFolder": "/workspaces/shop", "containerEnv": {"B": "file"}, "mounts": ["type=volume,target=/cache"]}`,
		"compose.yml", `services:
  app: {build: {dockerfile_inline: FROM a}, user: node, environment: {A: compose, B: compose}}
  db: {build: db}
  bad: {build: "https://example.invalid/x.git"}
  other: {image: other}`,
		".devcontainer/more.yml",
		`services: {app: {volumes: ["..:/workspaces", "bb:/bundle", "mm:/workspaces/shop/m"]}}`,
		"db/Dockerfile", "FROM postgres")
	equal(t, c.Build.Source+" in "+c.Build.Context, "FROM a in .")
	equal(t, len(c.Services), 1)
	equal(t, c.Services[0].Build.Dockerfile, "db/Dockerfile")
	if len(c.ServiceNotes) != 1 || !strings.Contains(c.ServiceNotes[0], "bad: not started, since the build context") {
		t.Errorf("got %q", c.ServiceNotes)
	}
	equal(t, c.Places(), Places{
		Workspaces: []string{"/workspaces/workspace", "/workspaces/shop"}, Folders: []string{"/bundle", "/cache"},
	})
	r, err := c.Apply(Image{User: "root", Env: []string{"A=image", "PATH=/bin"}})
	equal(t, err, nil)
	equal(t, append(r.Env, r.User), []string{"A=compose", "B=file", "PATH=/bin", "node"})
}

func TestAWorkspaceFolderBelowTheRootIsNoted(t *testing.T) {
	c := mustRead(t, `{"dockerComposeFile": "c.yml", "service": "a", "workspaceFolder": "/app/web"}`,
		".devcontainer/c.yml", `services: {a: {image: i, volumes: ["..:/app"]}}`)
	equal(t, c.Places().Workspaces, []string{"/app"})
	if !slices.ContainsFunc(c.Skipped, func(note string) bool { return strings.HasPrefix(note, "workspaceFolder:") }) {
		t.Errorf("got %q", c.Skipped)
	}
}

func TestAFeaturesListIsJoined(t *testing.T) {
	cleaned, err := mustRead(t, `{"image": "a", "features": {"f": {"packages": ["a", "b"]}}}`).Cleaned("i")
	equal(t, err, nil)
	equal(t, string(cleaned), `{"image":"i","features":{"f":{"packages":"a,b"}}}`)
}
