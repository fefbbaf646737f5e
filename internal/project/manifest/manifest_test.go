package manifest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var changes = []struct {
	name, file, before, after string
	want                      []string
}{
	{"go", "svc/go.mod", "module m\nrequire a.test/a v1.0.0\n",
		"module m\r\nrequire(\r\n\ta.test/a v1.1.0\r\n\t\"b.test/b\" v0.2.0 // indirect\r\n// c.test/c v1.0.0\r\n" +
			")\r\nexclude d.test/d v1.0.0\r\nrequire e.test/e v1.0.0",
		[]string{"b.test/b v0.2.0", "e.test/e v1.0.0"}},
	{"go replacement", "go.mod", "require a.test/a v1.0.0",
		"require a.test/a v1.0.0\nreplace (\na.test/a v1.0.0 => fork.test/a v1.0.1\n)",
		[]string{"a.test/a v1.0.1 from fork.test/a"}},
	{"npm", "package.json", `{"dependencies":{"a":"1","moved":"1"}}`,
		"\ufeff" + `{"dependencies":{"a":"2","@s/b":"^1"},"devDependencies":{"moved":"1","c":"user/repo"}}`,
		[]string{"@s/b ^1", "c from user/repo"}},
	{"npm alias and override", "package.json", `{"dependencies":{"a":"1"}}`,
		`{"dependencies":{"a":"npm:@x/other@1"},"overrides":{"p":{"q":"npm:r"},"pinned":"1.0.0"}}`,
		[]string{"a 1 from npm:@x/other", "q from npm:r"}},
	{"npm decoy key", "package.json", "", `{"dependencies":{"a":"1"},"Dependencies":null}`, []string{"a 1"}},
	{"requirements", "requirements-dev.txt", "Foo_Bar==1\n",
		"# note\nfoo.bar==2\n-r base.txt\nnew[x]>=1,<2 ; python_version>'3'  # why\n" +
			"hashed==1 \\\n  --hash=sha256:00\n-e git+https://g.test/r#egg=r\nu @ https://u.test/u.whl\n",
		[]string{"git+https://g.test/r#egg=r", "hashed ==1", "new >=1,<2", "u from https://u.test/u.whl"}},
	{"UTF-16", "requirements/base.txt", "", "\xff\xfea\x00=\x00=\x001\x00\r\x00\n\x00", []string{"a ==1"}},
	{"pyproject", "pyproject.toml", "[project]\ndependencies=['a']",
		"[project]\ndependencies=['A>1','b']\noptional-dependencies.x=['c']\n[dependency-groups]\n" +
			"dev=['d',{include-group='x'}]\n" +
			"[build-system]\nrequires=['e']\n[tool.poetry.group.t.dependencies]\npython='3'\nF={version='^1'}\n" +
			"[tool.uv.sources]\na={git='https://g.test/a'}",
		[]string{"a from git https://g.test/a", "b", "c", "d", "e", "f ^1"}},
	{"cargo", "Cargo.toml", "[dependencies]\na='1'\nb='1'",
		"[dependencies]\na='2'\nb={package='other',version='1'}\n[target.'cfg(unix)'.dev-dependencies.c]\n" +
			"version='3'\n[patch.crates-io]\na={path='../a'}\n[DEPENDENCIES]\nz='1'",
		[]string{"a from path ../a", "b 1 from package other", "c 3"}},
	{"pom", "core/pom.xml", "<project><dependencies><dependency><groupId>g</groupId><artifactId>a</artifactId>" +
		"</dependency></dependencies></project>",
		`<?xml version="1.0" encoding="ISO-8859-1"?><project xmlns="http://maven.apache.org/POM/4.0.0">` +
			"<artifactId>self</artifactId><name>caf\xe9&nbsp;</name><dependencies>" +
			"<dependency><groupId>g</groupId><artifactId>a</artifactId><version>2</version></dependency>" +
			"<dependency><groupId>g</groupId><artifactId>\r\n b </artifactId><version>${v}</version><exclusions>" +
			"<exclusion><groupId>g</groupId><artifactId>no</artifactId></exclusion></exclusions></dependency>" +
			"<!-- <dependency><artifactId>no</artifactId></dependency> --></dependencies>" +
			"<build><plugins><plugin><artifactId>p</artifactId></plugin></plugins></build></project>",
		[]string{"g:b ${v}", "org.apache.maven.plugins:p"}},
	{"gradle", "app/build.gradle.kts", `implementation("g:a:1")`,
		"plugins { java\n id(\"p.q\") version \"1.0\"\n kotlin(\"jvm\") version \"2\" }\n" +
			"maven(\"https://r.test:81/x\")\napi(project(\":core:x\"))\nimplementation(\"g:a:2\")\n" +
			"  // api(\"g:no:1\")\napi 'g:b:$v'\napi(\"g:c\")\napi group: 'g', name: 'd', version: '4'\n",
		[]string{"g:b $v", "g:c", "g:d 4", "org.jetbrains.kotlin.jvm 2", "p.q 1.0"}},
	{"catalog", "gradle/libs.versions.toml", "[libraries]\na='g:a:1'",
		"[libraries]\na={module='g:a',version.ref='x'}\nb='g:b:2'\nc={group='g',name='c',version='3'}\n" +
			"[plugins]\np='p.q:1'\nr={id='r.s'}",
		[]string{"g:b 2", "g:c 3", "p.q 1", "r.s"}},
	{"Gemfile", "Gemfile", "gem 'a'\ngem 'moved'",
		"gem \"a\", '~> 2'\r\ngem 'b', '>= 1', require: false # why\r\n# gem 'no'\r\ngroup :test do\r\n" +
			"  gem('moved',\r\n    github: 'u/r')\r\nend\r\ngem 'c', :path => '../c'",
		[]string{"b >= 1", "c from path ../c", "moved from github u/r"}},
	{"gemspec", "x.gemspec", "", "s.add_dependency 'a', '~> 1'\ns.add_development_dependency(%q<b>.freeze, ['>= 2'])",
		[]string{"a ~> 1", "b >= 2"}},
	{"csproj", "src/A/A.csproj", `<Project><ItemGroup><PackageReference Include="A"/></ItemGroup></Project>`,
		"\ufeff" + `<Project><ItemGroup><PackageReference Include="A" Version="2"/><ProjectReference Include="x"/>` +
			`<packagereference include="B;C"><Version>1</Version></packagereference></ItemGroup></Project>`,
		[]string{"B 1", "C 1"}},
	{"central versions", "Directory.Packages.props", "",
		`<Project><ItemGroup><PackageVersion Include="A" Version="1"/></ItemGroup></Project>`, []string{"A 1"}},
	{"composer", "composer.json", `{"require":{"v/a":"1"},"require-dev":[]}`,
		`{"require":{"php":">=8","ext-json":"*","v/a":"2"},"require-dev":{"v/b":"^1"}}`, []string{"v/b ^1"}},
	{"broken before", "package.json", "{", `{"dependencies":{"a":"1"}}`, []string{"a 1"}},
	{"deleted", "package.json", `{"dependencies":{"a":"1"}}`, "", nil},
	{"lock file", "Cargo.lock", "", "[[package]]\nname='a'", nil},
}

func TestAdded(t *testing.T) {
	for _, c := range changes {
		added, err := Added(c.file, []byte(c.before), []byte(c.after))
		var got []string
		for _, d := range added {
			got = append(got, d.String())
		}
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestUnreadableManifestIsAnError(t *testing.T) {
	for file, content := range map[string]string{
		"package.json": "{", "Cargo.toml": "[a", "pyproject.toml": "=", "go.mod": strings.Repeat("x", MaxSize+1),
		"pom.xml": "<project>", "a.csproj": strings.Repeat("<a>", 1<<20), "composer.json": "[", "a.versions.toml": "=",
	} {
		if _, err := Added(file, nil, []byte(content)); err == nil || !strings.Contains(err.Error(), file) {
			t.Errorf("%s: got %v", file, err)
		}
	}
}

func TestABrokenGoModIsAnErrorThatGivesItsFirstFault(t *testing.T) {
	_, err := Added("go.mod", nil, []byte("module m\nrequire a.test/a\nrequire b.test/b\n"))
	if err == nil || !strings.Contains(err.Error(), "go.mod:2") || strings.Contains(err.Error(), "go.mod:3") {
		t.Errorf("got %v", err)
	}
}

func TestDeepNestingDoesNotCrash(t *testing.T) {
	deep := "a=" + strings.Repeat("[", MaxSize-2)
	if _, err := Added("Cargo.toml", nil, []byte(deep)); err == nil {
		t.Error("no error")
	}
}

func TestIsManifest(t *testing.T) {
	for file, want := range map[string]bool{
		"go.sum": true, "web/pnpm-lock.yaml": true, "dev-requirements.txt": true,
		"requirements/ci.in": true, "a/b/Cargo.toml": true,
		"a/Gemfile.lock": true, "a/settings.gradle": true, "a/packages.lock.json": true, "a/composer.lock": true,
		".gradle": false, "a.props.ts": false,
		"requirements.md": false, "go.mod/readme": false, "tsconfig.json": false, "": false,
	} {
		if IsManifest(file) != want {
			t.Errorf("IsManifest(%q) is not %v", file, want)
		}
	}
}

func TestAddedIsTheDifferenceOfNames(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for file, format := range map[string]string{
		"go.mod": "require %s v1.%d.0\n", "requirements.txt": "%s==%d\n", "Cargo.toml": "dependencies.%s='%d'\n",
		"Gemfile": "gem '%s', '%d'\n", "build.gradle": "id '%s' version '%d'\n",
	} {
		for range 50 {
			var before, after []byte
			var want, got []string
			for _, name := range strings.Split("abcdefgh", "") {
				was, is := random.IntN(2) == 0, random.IntN(2) == 0
				if was {
					before = fmt.Appendf(before, format, name, random.IntN(3))
				}
				if is {
					after = fmt.Appendf(after, format, name, random.IntN(3))
				}
				if is && !was {
					want = append(want, name)
				}
			}
			added, err := Added(file, before, after)
			for _, d := range added {
				got = append(got, d.Name)
			}
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("%q to %q: got %q, %v", before, after, got, err)
			}
		}
	}
}

func FuzzAdded(f *testing.F) {
	for _, c := range changes {
		f.Add(c.file, []byte(c.after))
	}
	f.Fuzz(func(t *testing.T, file string, content []byte) {
		if added, _ := Added(file, content, content); len(added) > 0 {
			t.Fatalf("an unchanged file added %v", added)
		}
	})
}
