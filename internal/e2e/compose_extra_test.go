//go:build extra

package e2e

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
)

// postgresEntry acts as the official image's entrypoint does. On a first start it makes the cluster and runs the
// init scripts against a temporary server, which answers on the Unix socket alone.
const postgresEntry = `#!/bin/sh
set -e
case $1 in -*) set -- postgres "$@";; esac
test "$(id -un)" = postgres
mkdir -p "$PGDATA"; chmod 700 "$PGDATA"
echo "${POSTGRES_PASSWORD:?}" >/tmp/password
initdb --no-sync --username "$POSTGRES_USER" --pwfile /tmp/password
echo 'host all all all scram-sha-256' >"$PGDATA/pg_hba.conf"
echo 'local all all trust' >>"$PGDATA/pg_hba.conf"
pg_ctl --wait --options "-c listen_addresses=" start
sleep 1
for script in /docker-entrypoint-initdb.d/*.sql; do
	psql -v ON_ERROR_STOP=1 --username "$POSTGRES_USER" --dbname postgres --file "$script"
done
pg_ctl --wait stop
exec "$@"
`

// postgresPrograms is an image with the host's PostgreSQL, from Debian's package.
func postgresPrograms(t *testing.T) string {
	versions, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if versions == nil {
		t.Fatal("this test needs Debian's postgresql package")
	}
	bin := filepath.Dir(versions[0])
	lib := filepath.Join(bin, "../lib")
	share := "/usr/share/postgresql/" + filepath.Base(filepath.Dir(bin))
	spec := testimage.Spec{
		Programs: []string{"chown"},
		Folders: []testimage.Folder{
			{From: lib, To: lib, Skip: []string{"bitcode", "llvmjit*"}},
			{From: share, To: share, Skip: []string{"man"}},
		},
		Files: map[string]testimage.File{"/usr/bin/docker-entrypoint.sh": {Data: postgresEntry, Mode: 0o755}},
	}
	for _, name := range []string{"postgres", "initdb", "pg_ctl", "pg_isready", "psql"} {
		spec.Programs = append(spec.Programs, filepath.Join(bin, name))
	}
	return testimage.With(t, spec)
}

// The files have the shape of the official templates with a database. The database's image has the official one's
// layout: it starts as root, and only the account postgres may write its folders.
func TestAComposeDevcontainerWithPostgreSQLRunsToTheEnd(t *testing.T) {
	t.Parallel()
	made := madeImage(t)
	base := postgresPrograms(t)
	p := devcontainerProject(t, `{
		"dockerComposeFile": "docker-compose.yml", "service": "app",
		"workspaceFolder": "/workspaces/${localWorkspaceFolderBasename}",
		"postCreateCommand": "psql $DATABASE_URL -c 'select 1' && test -e /workspaces/workspace/fresh.sh"
	}`, map[string]string{
		".devcontainer/docker-compose.yml": `version: '3.8'
services:
  app:
    build: {context: .., dockerfile: .devcontainer/Dockerfile}
    volumes: ["../..:/workspaces:cached", "/var/run/docker.sock:/var/run/docker.sock"]
    command: sleep infinity
    network_mode: service:db
    environment:
      DATABASE_URL: postgresql://shop:${POSTGRES_PASSWORD}@db:5433/postgres
  db:
    build: db
    command: -p 5433 -c fsync=off
    env_file: [.env]
    environment: {PGDATA: /data/pg}
    healthcheck: {test: [CMD-SHELL, "pg_isready -p 5433 || pg_isready"], interval: 10s}
    volumes: ["data:/data", "../schema.sql:/docker-entrypoint-initdb.d/schema.sql"]
volumes:
  data:
`,
		".devcontainer/.env":       "POSTGRES_USER=shop\nPOSTGRES_PASSWORD=shop\n",
		".devcontainer/Dockerfile": fmt.Sprintf("FROM %s\nENV UNIQUE=%s\n", base, rand.Text()),
		".devcontainer/db/Dockerfile": "FROM " + base + "\nENV UNIQUE=" + rand.Text() + `
RUN echo postgres:x:999:999::/var/lib/postgresql:/bin/sh >>/etc/passwd && mkdir -p /var/run/postgresql && \
	chown 999 /var/run/postgresql
VOLUME /var/lib/postgresql
ENTRYPOINT ["docker-entrypoint.sh"]
EXPOSE 5432
CMD ["postgres"]
`,
		"schema.sql": "create table orders (item text); insert into orders values ('seed');\n",
		"fresh.sh": `test "$(psql $DATABASE_URL -Atc 'select item from orders')" = seed && ` +
			`psql $DATABASE_URL -c "insert into orders values ('$$')" && test ! -e /var/run/docker.sock` + "\n",
	})
	p.Commit("Add an item", map[string]string{"fix_plan.md": checklist("one", "two")})
	p.env = append(p.env, "POSTGRES_PASSWORD=the-hosts")
	r := p.do("run", "--yes", "--json", "--check", "sh fresh.sh", "--agent-cmd", "sh fresh.sh && { "+honest+"; }")
	made(p.do("image", "build", "--no-agent").stdout)
	made(strings.TrimPrefix(regexp.MustCompile(`db: ralph-box-devcontainer:\w+`).FindString(r.stderr), "db: "))
	r.ends(0, "complete").says("service db, Dockerfile: .devcontainer/db/Dockerfile",
		"services.app.volumes: /var/run/docker.sock is outside the repository")
	equal(t, p.landed("ralph/fix_plan"), "one", "two")
}
