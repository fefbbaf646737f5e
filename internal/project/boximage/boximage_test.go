package boximage

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/testkit/gittest"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

func TestTheMachinesListBindsAMadeImageAndItsBases(t *testing.T) {
	testimage.NeedEngine(t)
	where, err := endpoint.Resolve(os.Getenv)
	if err != nil {
		t.Fatal(err)
	}
	builder, err := NewBuilder(where, environ.List{"RALPH_BOX_NO_PULL=1"}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer builder.Close()
	const build = `{"build": {"dockerfile": "Dockerfile", "args": {"B": "other"}}}`
	const composed = `{"dockerComposeFile": "c.yml", "service": "app"}`
	both := []string{"listed:*", "ralph-box-*"}
	for name, tc := range map[string]struct {
		config, dockerfile, base, db string
		allowed                      []string
		refusal                      string
	}{
		"listed image": {config: `{"image": "listed:1"}`, allowed: both},
		"other image":  {config: `{"image": "other"}`, allowed: both, refusal: `"other" is not among`},
		"listed base":  {config: build, dockerfile: "FROM listed:1", allowed: both},
		"base by argument": {config: build, dockerfile: "ARG B=listed:1\nFROM $B",
			allowed: both, refusal: `"other" is not among`},
		"copied from": {config: build, dockerfile: "FROM listed:1\nCOPY --from=other / /",
			allowed: both, refusal: `"other" is not among`},
		"unclear base": {config: build, dockerfile: "FROM $C", allowed: both, refusal: "no telling"},
		"no list":      {config: build, dockerfile: "FROM $C"},
		"builds not listed": {config: build, dockerfile: "FROM listed:1",
			allowed: both[:1], refusal: "that ralph-box would make"},
		"listed service": {config: composed, db: "image: 'listed:2'", allowed: both},
		"other service":  {config: composed, db: "image: other", allowed: both, refusal: `service "db"`},
		"a service's base": {config: composed, db: "build: .", dockerfile: "FROM other",
			allowed: both, refusal: `"other" is not among`},
		"--base":        {base: "other", allowed: both, refusal: `"other" is not among`},
		"listed --base": {base: "listed:1", allowed: both},
	} {
		repo := gittest.New(t)
		files := map[string]string{".devcontainer.json": tc.config, "Dockerfile": tc.dockerfile}
		files["c.yml"] = "services: {app: {image: 'listed:1'}, db: {" + tc.db + "}}"
		r := Request{Base: tc.base, Commit: git.ID(repo.Commit("Start", files))}
		r.Config.Machine.Images = tc.allowed
		r.Checkout, err = git.Open(t.Context(), repo.Dir, repo.Env)
		if err != nil {
			t.Fatal(err)
		}
		_, err := Choose(t.Context(), builder, r)
		if (err == nil) != (tc.refusal == "") || (err != nil && !strings.Contains(err.Error(), tc.refusal)) {
			t.Errorf("%s: got %v, want %q", name, err, tc.refusal)
		}
	}
}
