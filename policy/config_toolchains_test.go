package policy

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
)

func TestToolchainsAreChosenOneByOneAndStored(t *testing.T) {
	c := inputs{
		user:    `toolchains = { node = "20", go = "1.25" }`,
		project: "devcontainer = false\n[toolchains]\nnode = ' V22 '\nruby = 'none'",
	}.loads(t, "toolchains.node=v22 from box.toml:3", "toolchains.go=1.25 from config.toml:1", "devcontainer=false")
	data, err := json.Marshal(c)
	var saved Config
	if err != nil || json.Unmarshal(data, &saved) != nil {
		t.Fatal("the configuration was not stored", err)
	}
	for _, c := range []Config{c, inputs{saved: &saved}.loads(t)} {
		want := map[string]string{"node": "v22", "go": "1.25", "ruby": NoToolchain}
		if !maps.Equal(c.Box.Toolchains, want) || !c.Box.NoDevcontainer {
			t.Errorf("got %+v", c.Box)
		}
		shown := []string{"devcontainer=false", "toolchains.node=v22", "toolchains.ruby=none"}
		if got := spelt(c.ProjectChoices()); !slices.Equal(got, shown) {
			t.Errorf("the operator is shown %q", got)
		}
	}
}

func TestBadToolchainsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`toolchains = { python = 3.10 }`:     "must be text",
		`toolchains = { nodejs = "22" }`:     "nodejs",
		`toolchains = { node = ">=18" }`:     "not one version",
		`toolchains = { node = "22; evil" }`: "not one version",
		`toolchains = { node = "" }`:         "not one version",
		`toolchains = ["node"]`:              "toolchains",
	} {
		inputs{project: text}.isRefused(t, want)
	}
}

func TestTheDevcontainerIsUsedUnlessTurnedOff(t *testing.T) {
	var released Config
	if err := json.Unmarshal([]byte(`{"version": 1, "box": {"image": ""}}`), &released); err != nil {
		t.Fatal(err)
	}
	for _, c := range []Config{released, inputs{}.loads(t),
		inputs{project: "devcontainer = false", flags: "devcontainer"}.loads(t, "devcontainer=true")} {
		if c.Box.NoDevcontainer {
			t.Error("the devcontainer is off")
		}
	}
}
