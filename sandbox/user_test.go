package sandbox

import (
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/policy"
)

func imageOfUser(t *testing.T, name string) string {
	const passwd = "root:x:0:0::/root:/bin/sh\nadmin:x:0:0::/root:/bin/sh\ndev:x:1234:4321::/home/none:/bin/sh\n"
	files := map[string]testimage.File{"/etc/passwd": {Data: passwd, Mode: 0o644}}
	return testimage.With(t, testimage.Spec{User: name, Files: files})
}

func TestABoxIsNeverRootAndCanAlwaysWork(t *testing.T) {
	t.Parallel()
	for name, who := range map[string]string{"admin": "1000 agent", "dev": "1234 dev", "501": "501 agent"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, imageOfUser(t, name))
			work := f.agent(f.prepare(), `test "$(id -u) $(id -un)" = "`+who+`"; touch ~/x /tmp/x
				test "$USER $LOGNAME" = "$(id -un) $(id -un)"; grep ^admin: /etc/passwd; test ! -w /etc/passwd
				git config --global a.b c; echo new > a; git commit -qam Mine`)
			if len(work.Messages) != 1 || f.Git("show", string(work.Tree)+":a") != "new" {
				t.Errorf("work: %+v", work)
			}
		})
	}
}

func TestAServiceAndSetupHaveANameAndItsHome(t *testing.T) {
	t.Parallel()
	const named = `test "$(id -un)" = agent && test "$(eval echo ~agent)" = "$HOME" && test -w "$HOME"`
	image := imageOfUser(t, "admin")
	service := policy.Service{Alias: "db", Image: image, User: "70", Command: named + " && sleep 1000", Ready: named}
	f := newFixture(t, image)
	setService(f.engine, service)
	f.spec.Setup = []Command{{Argv: shell(named)}}
	f.prepare()
}

func TestRootIsReplacedUnderEverySpelling(t *testing.T) {
	for name, want := range map[string]user{
		"": defaultUser, "root": defaultUser, "0": defaultUser, "00": defaultUser,
		"0:5": defaultUser, "root:staff": defaultUser,
		"7": {"7", 7, 7}, "7:8": {"7:8", 7, 8},
	} {
		if got, err := new(Engine).findUser(t.Context(), "image", name); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", name, got, err)
		}
	}
}

func TestAUserThatTheImageLacksIsNamed(t *testing.T) {
	t.Parallel()
	_, err := openEngine(t).findUser(t.Context(), testimage.Shell(t), "absent")
	if err == nil || !strings.Contains(err.Error(), "absent") || hint.Fix(err) == "" {
		t.Errorf("got %v, with fix %q", err, hint.Fix(err))
	}
}
