package service

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEntrypointAndArgumentsCombineAsDockersDo(t *testing.T) {
	for want, s := range map[string]Spec{
		"entry arg":  {},
		"entry mine": {Args: []string{"mine"}},
		"entry":      {Args: []string{}},
		"own":        {Entrypoint: []string{"own"}},
		"mine":       {Entrypoint: []string{}, Args: []string{"mine"}},
	} {
		if got := Line(s.Command([]string{"entry"}, []string{"arg"})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAServerIsKnownByItsImagesCommandOrVariables(t *testing.T) {
	for _, c := range []struct{ args, env, account string }{
		{"postgres", "", "postgres"},
		{"/start.sh", "PG_MAJOR=17", "postgres"},
		{"mysqld", "", "mysql"},
		{"mariadbd", "", "mysql"},
		{"mongod --replSet a", "", "mongodb"},
		{"/usr/local/bin/redis-server /etc/redis.conf", "", "redis"},
		{"node postgres", "NOT_PG_MAJOR=1", ""},
		{"", "", ""},
	} {
		if got, _ := Recognise(strings.Fields(c.args), []string{c.env}); got.Account != c.account {
			t.Errorf("%+v: got %q", c, got.Account)
		}
	}
}

func TestAChangeToAFileChangesTheDescription(t *testing.T) {
	describe := func(script string) string {
		s := Spec{Name: "db", Image: "postgres", Mounts: []Mount{{"init", "/init"}}}
		if _, err := s.Load(fstest.MapFS{"init/1.sh": {Data: []byte(script)}}); err != nil {
			t.Fatal(err)
		}
		return s.Describe()
	}
	if first := describe("a"); first == describe("b") || !strings.HasPrefix(first, "db: postgres; gets init (") {
		t.Errorf("got %q", first)
	}
}

func TestFilesStayInsideTheRepositoryAndTheLimits(t *testing.T) {
	files := fstest.MapFS{
		"run/x.sh":   {Mode: 0o755},
		"linked/out": {Data: []byte("../../secret"), Mode: fs.ModeSymlink},
		"large":      {Data: make([]byte, maxBytes/2+1)},
	}
	for i := range maxFiles {
		files[fmt.Sprint("many/", i)] = &fstest.MapFile{}
	}
	for sources, cause := range map[string]string{
		"linked": "leads out", "../x": "leads out", "large large": "over the limit", "many": "over the limit",
	} {
		var s Spec
		for source := range strings.FieldsSeq(sources) {
			s.Mounts = append(s.Mounts, Mount{source, "/to"})
		}
		if _, err := s.Load(files); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", sources, err)
		}
	}
	s := Spec{Mounts: []Mount{{"./run/", "/to"}, {"gone", "/gone"}}}
	absent, err := s.Load(files)
	const want = "[{/to [] false true} {/to/x.sh [] true false} {/gone [] false true}]"
	if err != nil || !slices.Equal(absent, []string{"gone"}) || fmt.Sprint(s.Files) != want {
		t.Errorf("got %v, %q, %v", s.Files, absent, err)
	}
}
