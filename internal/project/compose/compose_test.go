package compose

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/service"
)

// tree makes a file system of name, content pairs. Content that begins "-> " is a symbolic link.
func tree(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for pair := range slices.Chunk(pairs, 2) {
		files[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
		if target, ok := strings.CutPrefix(pair[1], "-> "); ok {
			files[pair[0]] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return files
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func tryPlan(files fs.FS, run []string, names ...string) (Plan, error) {
	p, err := Load(files, names)
	if err != nil {
		return Plan{}, err
	}
	return p.Around("app", run)
}

// planOf reads dev/c.yml, in which app is the box.
func planOf(t *testing.T, text string, more ...string) Plan {
	t.Helper()
	plan, err := tryPlan(tree(append(more, "dev/c.yml", text)...), nil, "dev/c.yml")
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func (p Plan) names() (names []string) {
	for _, s := range p.Services {
		names = append(names, s.Name)
	}
	return names
}

func (p Plan) says(t *testing.T, wanted ...string) {
	t.Helper()
	notes := strings.Join(slices.Concat(p.BoxNotes, p.ServiceNotes), "\n")
	for _, want := range wanted {
		if !strings.Contains(notes, want) {
			t.Errorf("no %q in:\n%s", want, notes)
		}
	}
}

const usual = `version: "3.8"
services:
  app:
    build: {context: .., dockerfile: dev/Dockerfile, target: dev, args: {V: 3.10.1, FROM_FILE: , FROM_HOST: }}
    volumes: ["../..:/workspaces:cached"]
    network_mode: service:db
    user: "${UID}:${GID}"
    links: ["db:linked"]
  db:
    image: postgres:${PG:-16}
    container_name: the_db
    networks: {default: {aliases: [database, "not a name"]}}
    command: -c 'work_mem=4 MB'
    env_file: [db.env, {path: local.env, required: false}]
    environment: {B: over, PRICE: $$5}
    healthcheck: {test: pg_isready -U $$POSTGRES_USER}
    volumes: ["data:/var/lib/postgresql", "./init:/docker-entrypoint-initdb.d:ro"]
    secrets: [password]
    configs: [{source: inline, target: /etc/inline}]
volumes: {data: }
secrets: {password: {file: ./password}}
configs: {inline: {content: "v=${PG}"}}
`

var usualFiles = []string{
	"dev/.env", "PG=17\nFROM_FILE=yes", "dev/db.env", "A=${PG}\nB=under\nC='${A}'\nD=\"${A} x\"",
	"dev/init/1.sql", "one", "dev/init/.gitkeep", "", "dev/password", "word",
}

func TestTheUsualShape(t *testing.T) {
	plan := planOf(t, usual, usualFiles...)
	equal(t, plan.Box.Build, &Build{
		Context: ".", Dockerfile: "dev/Dockerfile", Target: "dev",
		Args: map[string]string{"V": "3.10.1", "FROM_FILE": "yes"},
	})
	equal(t, plan.Box.Workspace, "/workspaces/workspace")
	equal(t, plan.Box.User, "")
	db := plan.Services[0].Spec
	db.Mounts = nil
	equal(t, db, service.Spec{
		Name: "db", Hosts: []string{"database", "db", "linked", "the_db"}, Image: "postgres:17",
		Env:  []string{"A=17", "B=over", "C=${A}", "D=17 x", "PRICE=$5"},
		Args: []string{"-c", "work_mem=4 MB"}, Ready: service.Shell("pg_isready -U $POSTGRES_USER"),
		Files: []service.File{
			{Path: "/var/lib/postgresql", Folder: true},
			{Path: "/docker-entrypoint-initdb.d", Folder: true},
			{Path: "/docker-entrypoint-initdb.d/1.sql", Data: []byte("one")},
			{Path: "/run/secrets/password", Data: []byte("word")},
			{Path: "/etc/inline", Data: []byte("v=17")},
		},
	})
	equal(t, plan.ServiceNotes, nil)
	plan.says(t, "${UID}: no host variable", "${FROM_HOST}:")
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	want := planOf(t, usual, usualFiles...)
	utf16 := func(text string) string {
		return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
	}
	forms := []func(string) string{
		func(text string) string { return text },
		func(text string) string { return "\ufeff" + text },
		func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		func(text string) string { return "# note\n\n" + strings.ReplaceAll(text, "\n", "\n# note\n") },
		utf16,
	}
	random := rand.New(rand.NewPCG(1, 2))
	saved := func(text string) string { return forms[random.IntN(len(forms))](text) }
	for range 25 {
		files := slices.Clone(usualFiles)
		files[1] = saved(files[1])
		files[3] = saved(files[3])
		equal(t, planOf(t, saved(usual), files...), want)
	}
}

func TestOverridesExtendsAndInclude(t *testing.T) {
	plan, err := tryPlan(tree(
		"compose.yml", `include: [parts/cache.yml]
services:
  app: {image: old, environment: [A=1, B=1], depends_on: [gone]}
  db: {extends: {file: shared/base.yml, service: postgres}, environment: {OWN: own}}
  gone: {image: x, profiles: [never]}`,
		"dev/over.yml", `services:
  app: {image: new, environment: {B: 2}, depends_on: !reset [], volumes: [".:/src"]}
  cache: {user: "7"}`,
		"dev/empty.yml", "# nothing yet\n",
		"shared/base.yml", `services:
  root: {image: postgres, environment: {OWN: base, COST: $$1}, volumes: ["./a.sql:/a.sql"], ports: ["1:2"]}
  postgres: {extends: root, env_file: db.env, healthcheck: {test: [CMD, ready], interval: 5s}}`,
		"shared/db.env", "FILE=shared", "shared/a.sql", "a",
		"parts/cache.yml", `services: {cache: {image: "redis:${V}", volumes: ["./r.conf:/r.conf"]}}`,
		"parts/.env", "V=7", "parts/r.conf", "r",
	), nil, "compose.yml", "dev/over.yml", "dev/empty.yml")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, fmt.Sprintln(plan.Box.Image, plan.Box.Env, plan.Box.Workspace), "new [A=1 B=2] /src\n")
	equal(t, plan.names(), []string{"cache", "db"})
	cache, db := plan.Services[0], plan.Services[1]
	equal(t, fmt.Sprintln(cache.Image, cache.User, cache.Mounts), "redis:7 7 [{parts/r.conf /r.conf}]\n")
	equal(t, fmt.Sprintln(db.Image, db.Env, db.Ready, db.Mounts),
		"postgres [COST=$1 FILE=shared OWN=own] [ready] [{shared/a.sql /a.sql}]\n")
}

func TestWhichServicesStartAndInWhatOrder(t *testing.T) {
	files := tree("c.yml", `services:
  app: {image: a, depends_on: [db]}
  db: {image: b, depends_on: {store: {condition: service_healthy}}}
  store: {image: c, profiles: [held]}
  extra: {image: d, network_mode: "service:app"}
  debug: {image: e, profiles: [held]}
  one: {image: f, depends_on: [two], profiles: [circle]}
  two: {image: g, depends_on: [one], profiles: [circle]}`)
	for _, c := range []struct {
		run  []string
		want string
	}{
		{nil, "db[store] store[] extra[]?"},
		{[]string{}, "db[store] store[]"},
		{[]string{"debug", "one"}, "db[store] store[] debug[]? one[]? two[]?"},
	} {
		plan, err := tryPlan(files, c.run, "c.yml")
		equal(t, err, nil)
		var got []string
		for _, s := range plan.Services {
			got = append(got, fmt.Sprint(s.Name, s.After)+map[bool]string{true: "?"}[s.MayEnd])
		}
		equal(t, strings.Join(got, " "), c.want)
	}
}

func TestServicesThatCannotRunAreLeftOutWithTheReason(t *testing.T) {
	plan := planOf(t, `services:
  app: {build: ., image: mine, depends_on: {migrate: {condition: service_completed_successfully}}}
  migrate: {image: flyway}
  worker: {build: ., command: work}
  twin: {image: mine}
  web: {image: node, volumes: ["..:/src"]}
  api: {build: ../api}
  admin: {image: "dpage/pgadmin4:8"}
  proxy: {image: traefik, volumes: ["/var/run/docker.sock:/s"]}
  engine: {image: "docker:27-dind", privileged: true}
  db: {build: db}
  pg1: {image: "postgres:16"}
  pg2: {image: "postgres:17"}
  pg3: {image: "postgres:17", environment: {PGPORT: 5433}}`,
		"api/Dockerfile", "FROM a\nCOPY --chown=1 . /src", "dev/db/Dockerfile", "FROM postgres\nCOPY a.sql /")
	equal(t, plan.names(), []string{"db", "pg1", "pg3"})
	const project = ": not started, since it runs the project's own code"
	plan.says(t, "worker"+project, "twin"+project, "web"+project, "api"+project,
		"migrate: not started, since it runs once", "admin: not started, since it is a screen",
		"proxy: not started, since it asks for the engine's socket", "engine: not started, since a container engine",
		"pg2: not started, since it would take the port of pg1")

	many := "services:\n  app: {image: a, depends_on: [s9]}\n"
	for i := range 10 {
		many += fmt.Sprintf("  s%d: {image: i%[1]d}\n", i)
	}
	plan = planOf(t, many)
	equal(t, plan.names(), strings.Fields("s9 s0 s1 s2 s3 s4 s5 s6"))
	plan.says(t, "s8: not started, since a box has at most 8")
}

func TestAVolumeThatTheBoxWouldShareGetsANote(t *testing.T) {
	plan := planOf(t, `services:
  app: {image: a, volumes: ["sockets:/s", /x]}
  db: {image: b, volumes: ["sockets:/s", /x]}`)
	equal(t, len(plan.ServiceNotes), 1)
	plan.says(t, "services.db.volumes: sockets is not shared")
}

func TestWhatAsksForTheHostGetsANote(t *testing.T) {
	const asks = `{image: %s, privileged: true, cap_add: [ALL], network_mode: host, pid: host, ipc: host, user: root,
    devices: ["/dev/kvm:/dev/kvm"], security_opt: ["seccomp:unconfined"], extra_hosts: ["a:192.0.2.1"],
    volumes: ["/etc:/e", "~/.ssh:/s", "../../other:/o", "${SSH_AUTH_SOCK}:/a", "${HOME}/.aws:/w", 'C:\x:/c']}`
	plan := planOf(t, fmt.Sprintf("services:\n  app: "+asks+"\n  db: "+asks, "a", "b"))
	equal(t, plan.Services[0].Spec, service.Spec{Name: "db", Hosts: []string{"db"}, Image: "b", MayEnd: true})
	for _, name := range []string{"app", "db"} {
		for _, what := range []string{
			"privileged:", "cap_add:", "network_mode:", "pid:", "ipc:", "devices:", "security_opt:", "extra_hosts:",
			"volumes: /etc is outside", "volumes: ~/.ssh is", "volumes: ../other is", "volumes: /.aws is",
		} {
			plan.says(t, "services."+name+"."+what)
		}
	}
	plan.says(t, "services.db.user: a service is never root")
}

// Each way of naming a file is given one that exists on the host, by every kind of path.
func TestNothingOfTheHostIsRead(t *testing.T) {
	host := t.TempDir()
	err := os.CopyFS(host, tree("canary.yml", "services: {db: {image: canary}}", "canary.env", "A=canary\nIMAGE=canary",
		".env", "IMAGE=canary", "repo/link", "-> ..", "repo/absolute", "-> "+host, "repo/.env", "-> ../.env",
		"repo/inner.yml", "services: {db: {image: '${IMAGE:-clean}'}}"))
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(host)
	t.Setenv("HOME", host)
	t.Setenv("IMAGE", "canary")
	const app = "services:\n  app: {image: '${IMAGE:-clean}', environment: [IMAGE]}\n"
	for _, dir := range []string{host, "..", ".", "~", "link", "absolute", "/workspace/..", "${PWD}/.."} {
		for _, text := range []string{
			app + "include: ['DIR/canary.yml']",
			app + "include: [{path: inner.yml, env_file: 'DIR/canary.env'}]",
			app + "include: [{path: inner.yml, project_directory: 'DIR'}]",
			app + "  db: {extends: {file: 'DIR/canary.yml', service: db}}",
			app + "  db: {image: i, env_file: 'DIR/canary.env'}",
			app + "  db: {image: i, label_file: 'DIR/canary.env'}",
			app + "  db: {image: i, volumes: ['DIR/canary.env:/x', 'DIR/:/y']}",
			app + "  db: {image: i, secrets: [s, e]}\nsecrets: {s: {file: 'DIR/canary.env'}, e: {environment: IMAGE}}",
			app + "  db: {image: i, configs: [c]}\nconfigs: {c: {file: 'DIR/canary.env'}}",
		} {
			text = strings.ReplaceAll(text, "DIR", dir)
			if err := os.WriteFile(filepath.Join(host, "repo/c.yml"), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			p, err := Load(os.DirFS("repo"), []string{"c.yml"})
			if err != nil {
				if !isAbsent(err) {
					t.Errorf("%s: %v", text, err)
				}
				continue
			}
			plan, err := p.Around("app", nil)
			equal(t, err, nil)
			for _, s := range append(plan.Services, plan.Box) {
				seen := fmt.Sprintln(s.Image, s.Env, p.model.Services[s.Name].Labels)
				for _, f := range s.Files {
					seen += string(f.Data)
				}
				if strings.Contains(seen, "canary") {
					t.Errorf("%s\nread %s", text, seen)
				}
			}
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	doubling := "V0=xxxxxxxxxxxxxxxx\n"
	aliases := "x-0: &a0 [x, x]\n"
	for i := range 60 {
		doubling += fmt.Sprintf("V%d=${V%d}${V%[2]d}\n", i+1, i)
		aliases += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	crowd := "services:\n  app: {image: a}\n"
	for i := range 500 {
		crowd += fmt.Sprintf("  s%d: {}\n", i)
	}
	for text, cause := range map[string]string{
		crowd:                          "the limit is 500",
		"":                             `no service "app"`,
		"services:\n\tapp: 1":          "line 2",
		"- a":                          "must be a mapping",
		"services: {app: {imgae: a}}":  "imgae",
		"services: {app: {user: a}}":   "neither an image nor a build",
		"services: {app: 1}":           "c.yml",
		"include: [c.yml]":             "circle",
		"include: [absent.yml]":        `"absent.yml" is not in the commit`,
		"include: ['oci://a.invalid']": "is not in the commit",
		aliases:                        "c.yml",
		strings.Repeat(" ", 1<<20+1):   "larger than 1 MiB",

		"services: {app: {extends: app}}":                        "circle",
		"services: {app: {extends: other}}":                      `no service "other"`,
		"services: {app: {image: a, env_file: doubling}}":        "more than 16 MiB",
		"services: {app: {image: a, environment: {A: \"\\0\"}}}": "no process can be given",
	} {
		_, err := tryPlan(tree("c.yml", text, "doubling", doubling), nil, "c.yml")
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.60q: got %.300v, want %q", text, err, cause)
		}
	}
	_, err := tryPlan(tree("c.yml", "services: {app: {image: '${IMAGE:?set it}'}}"), nil, "c.yml")
	if !strings.Contains(hint.Fix(err), "${IMAGE:-value}") {
		t.Errorf("got %v, with the fix %q", err, hint.Fix(err))
	}
}

func TestARangeOfPortsIsNotSpeltOut(t *testing.T) {
	p, err := Load(tree("c.yml", `services: {app: {ports: ["1-65535:1-65535", "${A}:${B}"]}}`), []string{"c.yml"})
	if err != nil || len(p.model.Services["app"].Ports) != 2 {
		t.Errorf("got %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(usual, "PG=${A:-b}")
	f.Add("include: [.env]\nservices: {app: {extends: {file: .env, service: a}}}", "services: {a: {image: b}}")
	f.Fuzz(func(t *testing.T, text, other string) {
		files := tree("compose.yaml", text+"\n", ".env", other+"\n")
		loads(t, files, Services(files))
		plan, _ := tryPlan(files, nil, "compose.yaml")
		for _, s := range plan.Services {
			if rootUser.MatchString(s.User) || slices.Contains(s.After, s.Name) {
				t.Errorf("read as %+v", s)
			}
			for _, m := range s.Mounts {
				if m.Source != "" && !fs.ValidPath(m.Source) {
					t.Errorf("mounts %q", m.Source)
				}
			}
		}
	})
}
