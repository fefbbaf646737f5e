package testimage

import "testing"

func TestImagesRunWhatTheyPromise(t *testing.T) {
	for name, c := range map[string]struct {
		image        func(testing.TB) string
		script, want string
	}{
		"shell": {Shell, `cd /tmp; git init -q a; cd a; echo x >f; git add f
			git -c user.name=n -c user.email=n@example.com commit -qm one; git clone -q file:///tmp/a ../b
			git gc -q; git submodule status; curl -V >/dev/null; tar czf ../t f; printf 'a:\n\t@id -u\n' | make -f -
			bash -c 'grep x ../b/f | sed s/x/y/ | awk "{ print }"'`, "0\ny\n"},
		"no git": {NoGit, `command -v git || echo none`, "none\n"},
		"go":     {Go, `printf 'package main\nfunc main(){println("go")}' >/tmp/m.go; go run /tmp/m.go`, "go\n"},
		"node":   {Node, `cd /tmp; echo '{"scripts":{"test":"node -p 6*7"}}' >package.json; npm test --silent`, "42\n"},
		"variant": {func(tb testing.TB) string {
			return With(tb, Spec{User: "501:20", Env: []string{`ODD=a "b" $c \d`}, Volumes: []string{"/data"},
				Files: map[string]File{"/bin/hello": {Data: "#!/bin/sh\necho hello\n", Mode: 0o755}}})
		}, `id -u; printenv ODD; hello; touch /tmp/x; grep -c ' /data ' /proc/mounts`,
			"501\na \"b\" $c \\d\nhello\n1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Run(t, c.image(t), c.script); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
