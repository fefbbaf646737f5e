package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ralph-box/ralph-box/internal/endpoint"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/guest/guestbin"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/internal/testkit/testimage"
	"github.com/ralph-box/ralph-box/sandbox"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"ralph-box": main}) }

// TestScripts runs the transcripts in testdata. Each has a HOME of its own, the
// real engine, $IMAGE and $IMAGE_WITHOUT_GIT, and these commands:
//
//	exits CODE PROGRAM ARGS...  run a program that must exit so
//	onejson                     stdout is one JSON document
//	commit                      commit the current folder, as a new repository if need be
//	untouched                   the repository has no ref but main, no pass ran, and no box is left
func TestScripts(t *testing.T) {
	testimage.NeedEngine(t)
	where, err := endpoint.Resolve(os.Getenv)
	cache := t.TempDir()
	if err == nil {
		_, err = guestbin.Load(t.Context(), runtime.GOARCH, cache)
	}
	if err != nil {
		t.Fatal(err)
	}
	images := []string{"IMAGE=" + testimage.Shell(t), "IMAGE_WITHOUT_GIT=" + testimage.NoGit(t)}
	// sweep removes what a script's user has on the engine, and counts all but the bases.
	sweep := func(store record.Store) (boxes int, err error) {
		owner, _ := store.Owner() // Open refuses an empty one
		engine, err := sandbox.Open(t.Context(), sandbox.Config{Dial: where.Dial, Owner: owner, Run: "test"})
		if err != nil {
			return 0, err
		}
		defer engine.Close()
		owned, err := engine.Owned(t.Context())
		for _, r := range owned {
			err = errors.Join(err, engine.Remove(r))
			if r.Kind != sandbox.BaseImage {
				boxes++
			}
		}
		return boxes, err
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Vars = append(where.Environ(env.Vars), images...)
			env.Vars = append(env.Vars, "HOME="+home, "RALPH_BOX_NO_PULL=1",
				"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES="+env.WorkDir)
			store, err := record.DefaultStore(environ.List(env.Vars).Get)
			if err != nil {
				return err
			}
			env.Defer(func() {
				if _, err := sweep(store); err != nil {
					t.Error(err)
				}
			})
			identity := []byte("[user]\nname = Test\nemail = test@localhost\n")
			return errors.Join(os.MkdirAll(store.Dir, 0o700), os.Symlink(cache, store.CacheDir()),
				os.WriteFile(filepath.Join(home, ".gitconfig"), identity, 0o600))
		},
		Condition: func(name string) (bool, error) {
			if name != "root" {
				return false, errors.New("unknown condition")
			}
			return os.Getuid() == 0, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits,
			"onejson": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), new(json.RawMessage)))
			},
			"commit": func(ts *testscript.TestScript, _ bool, _ []string) {
				script := "test -d .git || git init -q -b main; git add -A; git commit -q --allow-empty -m Work"
				ts.Check(ts.Exec("sh", "-ec", script))
			},
			"untouched": func(ts *testscript.TestScript, _ bool, _ []string) {
				store, err := record.DefaultStore(ts.Getenv)
				ts.Check(err)
				boxes, err := sweep(store)
				ts.Check(err)
				passes, _ := filepath.Glob(store.Run("*").Path(record.PassLog(1))) // the pattern is valid
				ts.Check(ts.Exec("git", "for-each-ref", "--format=%(refname)"))
				refs := strings.Replace(ts.ReadFile("stdout"), "refs/heads/main\n", "", 1)
				if refs != "" || boxes > 0 || passes != nil {
					ts.Fatalf("refs %q, %d boxes, passes %q", refs, boxes, passes)
				}
			},
		},
	})
}

func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = failed.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit %d, want %s", code, args[0])
	}
}
