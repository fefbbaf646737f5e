package compose

import (
	"fmt"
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

func TestWithNoServiceOfTheProjectsOwnServersMoveToTheirPublishedPorts(t *testing.T) {
	files := tree("compose.yaml", `services:
  a: {image: "postgres:17", ports: ["5432:5432"]}
  b: {image: "postgres:17", ports: ["127.0.0.1:55432:5432"], healthcheck: {test: pg_isready -p 5432}}
  c: {image: mariadb, ports: ["33066:3306"]}
  d: {image: redis, ports: ["6380:6379"], command: redis-server --save 1}
  e: {image: mongo, ports: ["27018:27017"], command: "sh -c mongod"}`)
	offer := Services(files)
	var got []string
	for _, s := range loads(t, files, offer) {
		got = append(got, fmt.Sprint(s.Env, s.Args, s.Ready))
	}
	equal(t, got, []string{
		"map[] []", "map[PGPORT:55432] []", "map[MYSQL_TCP_PORT:33066] []",
		"map[] [redis-server --save 1 --port 6380]", "map[] [sh -c mongod]",
	})
	equal(t, offer.Notes, []string{"services.e.ports: it answers on port 27017, not on 27018"})
}

func TestNothingToOffer(t *testing.T) {
	equal(t, Services(tree("compose.override.yaml", usual)), Offer{})
	offer := Services(tree("compose.yaml", "services: {a: {image: \"\\e[2J${\"}}"))
	if offer.TOML != "" || len(offer.Notes) != 1 || strings.ContainsAny(offer.Notes[0], "\x1b\n") {
		t.Errorf("got %#v", offer)
	}
}
