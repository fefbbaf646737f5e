package compose

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/project/service"
	"github.com/ralph-box/ralph-box/policy"
)

// loads returns the services that a run would take from the offer.
func loads(t *testing.T, files fs.FS, offer Offer) []policy.Service {
	t.Helper()
	cfg, err := policy.Load(policy.Sources{Project: policy.File{Name: "box.toml", Data: []byte(offer.TOML)}})
	if err != nil {
		t.Fatalf("%v\n%s", err, offer.TOML)
	}
	for _, configured := range cfg.Box.Services {
		s := service.FromConfig(configured)
		if absent, err := s.Load(files); absent != nil || err != nil {
			t.Errorf("%q, %v\n%s", absent, err, offer.TOML)
		}
	}
	return cfg.Box.Services
}

func TestTheOfferIsAConfigurationThatLoads(t *testing.T) {
	files := tree("docker-compose.yml", `services:
  web: {build: ., depends_on: [DB]}
  front: {image: nginx, depends_on: [web]}
  DB:
    image: postgres:17
    user: root
    command: [-c, fsync=off]
    environment: {PGDATA: /data/pg, POSTGRES_PASSWORD: "it's \"${SECRET:-a}\"\n"}
    ports: ["5433:5432"]
    volumes: ["data:/data", "other:/other", "./init.sql:/docker-entrypoint-initdb.d/1.sql", "./untracked:/u"]
    healthcheck: {test: [CMD, pg_isready, -d, my db]}
  search: {image: opensearch, entrypoint: [run, a b], command: [c], environment: [discovery.type=single-node]}
  blank: {image: "redis:${TAG}"}
  "\e[2J": {image: a}`, "docker-compose.override.yml", "services: {search: {user: '7'}}", "init.sql", "")
	equal(t, Services(files).TOML, "") // the last name is none that Compose takes
	files["docker-compose.yml"].Data = []byte(strings.Split(string(files["docker-compose.yml"].Data), `  "\e`)[0])
	offer := Services(files)
	equal(t, offer.File, "docker-compose.yml")
	equal(t, loads(t, files, offer), []policy.Service{
		{
			Name: "db", Alias: "db", Image: "postgres:17", Args: []string{"-c", "fsync=off"},
			Env:   map[string]string{"PGDATA": "/data/pg", "POSTGRES_PASSWORD": "it's \"a\"\n"},
			Files: map[string]string{"/data": "", "/docker-entrypoint-initdb.d/1.sql": "init.sql"},
			Ready: "pg_isready -d 'my db'",
		},
		{
			Name: "search", Alias: "search", Image: "opensearch", User: "7", Command: "run 'a b' c",
			Env: map[string]string{"discovery.type": "single-node"},
		},
	})
	Plan{BoxNotes: offer.Notes}.says(t, "web: not started, since it is built", "front: not started, since it depends",
		"it answers on port 5432, not on 5433", `blank: not started, since its name, or its image "redis:"`, "${TAG}:")
}

func TestNothingToOffer(t *testing.T) {
	equal(t, Services(tree("compose.override.yaml", usual)), Offer{})
	offer := Services(tree("compose.yaml", "services: {a: {image: \"\\e[2J${\"}}"))
	if offer.TOML != "" || len(offer.Notes) != 1 || strings.ContainsAny(offer.Notes[0], "\x1b\n") {
		t.Errorf("got %#v", offer)
	}
}
