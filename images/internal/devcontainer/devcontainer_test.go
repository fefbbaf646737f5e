package devcontainer

import (
	"encoding/json"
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
)

const standard = ".devcontainer/devcontainer.json"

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

func mustRead(t *testing.T, config string, more ...string) *Config {
	t.Helper()
	c, err := Read(tree(append(more, standard, config)...), standard, true)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func TestFindInOrderOfPrecedence(t *testing.T) {
	places := []string{standard, ".devcontainer.json", ".devcontainer/go/devcontainer.json", ""}
	for i, want := range places {
		files := tree(".devcontainer/a/b/devcontainer.json", "")
		for _, name := range places[i:3] {
			files[name] = &fstest.MapFile{}
		}
		if got, err := Find(files); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	if got, err := Find(tree(".devcontainer", "a file")); got != "" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Find(tree(places[2], "", ".devcontainer/js/devcontainer.json", "")); hint.Fix(err) == "" {
		t.Errorf("two candidates: %v", err)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	c := mustRead(t,
		"\ufeff// note\r\n{ /* a */ \"image\": \"example.com/a//b\", \"mounts\": [/* none */ ],\r\n} // no newline")
	equal(t, c.Image, "example.com/a//b")
	equal(t, c.Skipped, nil)
}

func TestBadFilesNameTheCause(t *testing.T) {
	for config, cause := range map[string]string{
		"":                                       "line",
		"{\n\"image\" 1}":                        "line 2",
		"[]":                                     "not an object",
		"null":                                   "neither",
		"\xff\xfe{\x00}\x00":                     "UTF-16",
		`{"image": 1}`:                           `"image" cannot be a JSON number`,
		`{"image": "a", "postCreateCommand": 1}`: `"postCreateCommand" cannot be`,
		`{"image": "a", "postCreateCommand": {"a": {}}}`:                  `"postCreateCommand" cannot be`,
		`{"image": "a", "remoteUser": "a\nRUN x"}`:                        "not a user",
		`{"image": "a", "containerEnv": {"A=B": ""}}`:                     "no process can be given",
		`{"image": "a", "features": {"/etc": {}}}`:                        "not a registry reference",
		`{"image": "a", "features": {"../src": {}}}`:                      "not inside .devcontainer/",
		`{"image": "a", "features": {"f": {"a": {}}}}`:                    "not a string or a boolean",
		`{"dockerFile": "Absent"}`:                                        "is not in the commit",
		`{"dockerFile": "D", "context": "D"}`:                             "not a folder",
		`{"build": {"dockerfile": "D", "args": {"-x": ""}}}`:              "not the name of a build argument",
		strings.Repeat("[", maxBrackets+1):                                "objects and arrays",
		`{"image": "a"}` + strings.Repeat(" ", 1<<20):                     "larger than 1 MiB",
		`{"image": "a", "features": {"f": "$${env:A}{localEnv:SECRET}"}}`: "still refers to the host",
	} {
		_, err := Read(tree(standard, config, ".devcontainer/D", ""), standard, true)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.HasPrefix(err.Error(), standard) ||
			hint.Fix(err) == "" {
			t.Errorf("%.60q: got %v, want %q with a fix", config, err, cause)
		}
	}
}

func TestPathsStayInsideTheRepository(t *testing.T) {
	outside := t.TempDir()
	repo := filepath.Join(outside, "repo")
	err := os.CopyFS(outside, tree("D", "FROM scratch", "repo/D", "FROM scratch",
		"repo/up", "-> ..", "repo/absolute", "-> "+outside, "repo/linked", "-> ../D"))
	if err != nil {
		t.Fatal(err)
	}
	for _, build := range []string{
		`"dockerfile": "../D"`, `"dockerfile": "` + outside + `/D"`, `"dockerfile": "up/D"`, `"dockerfile": "linked"`,
		`"dockerfile": "D", "context": ".."`, `"dockerfile": "D", "context": "absolute"`,
		`"dockerfile": "D", "context": "${localWorkspaceFolder}/.."`,
	} {
		err := os.WriteFile(filepath.Join(repo, ".devcontainer.json"), []byte(`{"build": {`+build+`}}`), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		_, err = Read(os.DirFS(repo), ".devcontainer.json", true)
		if err == nil || !strings.Contains(err.Error(), "leads out of the repository") {
			t.Errorf("%s: got %v", build, err)
		}
	}
	if _, err := Find(tree(standard, "-> devcontainer.json")); err == nil {
		t.Error("followed a loop of links")
	}
}

func TestBuild(t *testing.T) {
	c := mustRead(t,
		`{"image": "unused", "build": {"dockerfile": "D", "context": "${localWorkspaceFolder}", "target": "dev",
		"args": {"V": 3.10, "DIR": "${containerWorkspaceFolder}", "BUILDKIT_SYNTAX": "x"}}}`,
		".devcontainer/D", "-> ../docker/D", "docker/D", "FROM a", ".dockerignore", "general", "docker/D.dockerignore",
		"# c\n/own\r\n")
	equal(t, c.Build, &Build{Dockerfile: "docker/D", Source: "FROM a", Context: ".", Ignore: []string{"own"},
		Target: "dev",
		Args:   map[string]string{"V": "3.10", "DIR": "/workspace"}})
	equal(t, c.Image, "")
}

func TestBuildKitOnly(t *testing.T) {
	for source, want := range map[string]string{
		"# syntax=docker/dockerfile:1\nFROM a\n# RUN --mount=x\nCOPY --chown=1 --from=b a b": "",
		"RUN echo $((1<<n)) 'a <<EOF' && cmd --mount\nARG TARGETARCH=amd64":                  "",

		"# syntax=example.com/frontend\nFROM a": "syntax=example.com/frontend",

		"run \\\r\n  # why\n  --mount=type=cache true": "run   --mount",
		"COPY --from=a --link a b":                     "--link",
		"RUN cat > f <<-'EOF'\nEOF":                    "<<-'EOF",
		"FROM --platform=$BUILDPLATFORM a":             "BUILDPLATFORM",
		"ARG TARGETARCH\nRUN true":                     "TARGETARCH",
	} {
		equal(t, (&Build{Source: source}).BuildKitOnly(), want)
	}
}

func TestCommandsInAllThreeForms(t *testing.T) {
	r, err := mustRead(t,
		`{"image": "a", "postCreateCommand": {"b": ["ls", "a b"], "a": `+
			`"cd ${containerWorkspaceFolder} && ${X:-y}", "c": ""},
		"updateContentCommand": ["npm", "ci"], "onCreateCommand": "first"}`).
		Apply(Image{Metadata: `{"id": "feature", "postCreateCommand": "feature's"}`})
	equal(t, err, nil)
	equal(t, r.Setup, [][]string{
		{"/bin/sh", "-c", "first"}, {"npm", "ci"}, {"/bin/sh", "-c", "feature's"},
		{"/bin/sh", "-c", "cd /workspace && ${X:-y}"}, {"ls", "a b"},
	})
}

func TestVariablesAndUserMergeOverTheImage(t *testing.T) {
	c := mustRead(t, `{"image": "a", "containerUser": "app", "containerEnv": {"A": "file"},
		"remoteEnv": {"PATH": "${containerEnv:PATH}:/${containerEnv:A}", "B": null, "C": "${containerEnv:NONE:else}"}}`)
	r, err := c.Apply(Image{User: "root", Env: []string{"PATH=/bin", "B=image"},
		Metadata: `[{"remoteUser": "vscode", "containerEnv": {"A": "label", "D": "label"}}]`})
	equal(t, err, nil)
	equal(t, r.Env, []string{"A=file", "B=", "C=else", "D=label", "PATH=/bin:/file"})
	equal(t, r.User, "vscode")
	r, _ = c.Apply(Image{User: "root"})
	equal(t, r.User, "app")
}

func TestNothingOfTheHostIsAppliedAndAllIsListed(t *testing.T) {
	t.Setenv("TOKEN", "canary")
	c := mustRead(t, `{"build": {"dockerfile": "D", "options": ["canary"], "args": {"A": "${env:TOKEN}"}}, "name": "n",
		"initializeCommand": "canary", "mounts": ["canary"], "runArgs": ["canary"], "privileged": true, `+
		`"capAdd": ["canary"],
		"containerEnv": {"T": "${localEnv:TOKEN:default}"}, "features": {"f": {"t": "${localEnv:TOKEN}"}, "off": `+
		`false}, "novel": 1}`,
		".devcontainer/D", "")
	var listed []string
	for _, note := range c.Skipped {
		property, _, _ := strings.Cut(note, ": ")
		listed = append(listed, property)
	}
	equal(t, listed, strings.Fields(
		"${env:TOKEN} ${localEnv:TOKEN} build.options capAdd initializeCommand mounts novel privileged runArgs"))
	r, _ := c.Apply(Image{})
	cleaned, _ := c.Cleaned("base")
	equal(t, string(cleaned), `{"image":"base","features":{"f":{"t":""}}}`)
	all := fmt.Sprint(r, c.Build, c.Describe())
	if strings.Contains(all, "canary") || !slices.Contains(r.Env, "T=default") {
		t.Errorf("applied: %s", all)
	}
}

func TestCommentsAndCommasChangeNothing(t *testing.T) {
	tokens := strings.Fields(
		`{ "image" : "a/*b*/" , "remoteEnv" : { "U" : "x://y" , } , "onCreateCommand" : [ "a" , "//" , ] , }`)
	want := mustRead(t, strings.Join(tokens, ""))
	random := rand.New(rand.NewPCG(1, 2))
	fillers := []string{"", " ", "\r\n", "\t", "/* \" } */", "// \"],\n"}
	for range 200 {
		var text string
		for _, token := range tokens {
			text += token + fillers[random.IntN(len(fillers))]
		}
		equal(t, mustRead(t, text), want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`{"build": {"dockerfile": "D", "context": ".."}, "features": {"./f": "1"}, "onCreateCommand": {"a": ["b"]}}`,
		"COPY a b")
	f.Add(`{"dockerComposeFile": "D"}`, "services: {a: {command: [x], environment: [a]}}")
	f.Add(`{"image": "a", "onCreateCommand": "a 'b' && sh .devcontainer/D # c\nsudo d; (e)"}`, "#!/bin/sh\nsudo a")
	f.Add(`{"image": "a", "remoteEnv": {"A": "${localEnv:B:c}"}}`, `[{"remoteUser": "u"}]`)
	f.Fuzz(func(t *testing.T, config, other string) {
		c, err := Read(tree(standard, " "+config, ".devcontainer/D", " "+other), standard, true)
		if err != nil {
			if hint.Fix(err) == "" {
				t.Errorf("no fix for %v", err)
			}
			return
		}
		b := c.Build
		if (b == nil) == (c.Image == "") || (b != nil && (!fs.ValidPath(b.Context) || !fs.ValidPath(b.Dockerfile))) {
			t.Errorf("read as %+v, %+v", c, b)
		}
		cleaned, err := c.Cleaned("a")
		if err != nil || !json.Valid(cleaned) || strings.Contains(string(cleaned), "${localEnv") {
			t.Errorf("cleaned to %s, %v", cleaned, err)
		}
		c.Describe()
		_, _ = c.Apply(Image{Metadata: other})
	})
}
