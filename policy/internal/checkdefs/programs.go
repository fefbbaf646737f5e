package checkdefs

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

const shells = "sh bash dash zsh ksh ash"

// wrappers run the command that follows their options. The value lists the options that take a word.
var wrappers = map[string]string{
	"env": "-u", "exec": "", "command": "", "time": "-o -f", "nice": "-n", "nohup": "", "sudo": "-u",
	"timeout": "-s -k --signal --kill-after", "xargs": "-I -n -P -L -d", "stdbuf": "", "xvfb-run": "-s -n",
	"cross-env": "", "c8": "-r --reporter", "nyc": "-r --reporter", "dotenv": "-e", "corepack": "", "busybox": "",
	"uv run": "--with --group --extra --python -p", "poetry run": "",
	"pipenv run": "", "pdm run": "", "bundle exec": "",
}

// An interpreter runs its first operand, unless one of the idle options makes that its input.
type interpreter struct{ idle, valued, loads string }

var interpreters = map[string]interpreter{
	"python": {idle: "-c", valued: "-W -X"},
	"node": {
		idle:   "--check -c -e --eval -p --print --test",
		valued: "--env-file --test-reporter --test-name-pattern", loads: "-r --require --import --loader",
	},
	"tsx":     {idle: "--test -e", valued: "--tsconfig"},
	"ts-node": {idle: "-e", valued: "-P --project", loads: "-r"},
	"ruby":    {idle: "-c -e", valued: "-I", loads: "-r"},
	"perl":    {idle: "-c -e -E -ne -pe", valued: "-I"},
	"php":     {idle: "-l -r", valued: "-d"},
	"lua":     {idle: "-e"}, "Rscript": {idle: "-e"}, "pwsh": {idle: "-c -Command"},
	"deno run": {}, "coverage run": {valued: "--source --rcfile"},
}

// taskFiles are what a tool takes its commands from. Their contents are not followed.
var taskFiles = map[string]string{
	"just": "justfile .justfile", "rake": "Rakefile Rakefile.rb", "nox": "noxfile.py", "tox": "tox.ini tox.toml",
	"task": "Taskfile.yml Taskfile.yaml Taskfile.dist.yml Taskfile.dist.yaml", "mage": "magefile.go",
	"cargo": ".cargo/config .cargo/config.toml", "invoke": "tasks.py",
	"mvn": mavenFiles, "mvnw": mavenFiles + " .mvn/wrapper/maven-wrapper.jar .mvn/wrapper/maven-wrapper.properties",
	"gradlew": "gradle/wrapper/gradle-wrapper.jar gradle/wrapper/gradle-wrapper.properties",
	"dotnet":  "Directory.Build.rsp",
}

const mavenFiles = ".mvn/maven.config .mvn/jvm.config .mvn/extensions.xml"

var (
	pythonName = regexp.MustCompile(`^(python|pypy)[\d.]*$`)
	duration   = regexp.MustCompile(`^[\d.]+[smhd]?$`)
)

// run follows one program.
func (f *finder) run(args []string, sh *shell) {
	f.depth++
	defer func() { f.depth-- }()
	if len(args) == 0 || !f.step() {
		return
	}
	if strings.Contains(args[0], "/") {
		f.script(args[0], args[1:], sh, false)
	}
	name := pythonName.ReplaceAllString(path.Base(args[0]), "python")
	args = args[1:]
	if len(args) > 0 {
		_, wraps := wrappers[name+" "+args[0]]
		if _, runs := interpreters[name+" "+args[0]]; wraps || runs {
			name += " " + args[0]
			args = args[1:]
		}
	}
	for _, file := range strings.Fields(taskFiles[name]) {
		for dir := sh.dir; strings.HasPrefix(dir, root); dir = path.Dir(dir) {
			f.protect(path.Join(dir, file), name+" takes its commands from it")
		}
	}
	f.scope(name, args, sh)
	if valued, ok := wrappers[name]; ok {
		f.unwrap(name, valued, args, sh)
	} else if in, ok := interpreters[name]; ok {
		f.interpret(in, args, sh)
	}
	switch {
	case among(name, shells):
		f.subshell(args, sh)
	case among(name, ". source") && len(args) > 0:
		f.source(args[0], sh)
	case among(name, "source_env source_env_if_exists") && len(args) > 0:
		f.sourceEnv(args[0], sh)
	case name == "use" && len(args) > 0:
		f.useEnv(args[0], args[1:], sh)
	case strings.HasPrefix(name, "use_"):
		f.useEnv(strings.TrimPrefix(name, "use_"), args, sh)
	case name == "eval":
		f.shell(strings.Join(args, " "), sh)
	case among(name, "make gmake"):
		f.make(args, sh)
	case among(name, "npm pnpm yarn bun"):
		f.npm(name, args, sh)
	case among(name, "npx bunx"):
		f.npm("npm", append([]string{"exec"}, args...), sh)
	case among(name, "npm-run-all run-s run-p concurrently turbo lerna nx"):
		f.fanOut(name, args, sh)
	case name == "find":
		if i := slices.Index(args, "-exec"); i >= 0 {
			f.run(args[i+1:], sh)
		}
	case name == "go" && len(args) > 1 && args[0] == "run":
		isLocal := func(a string) bool { return strings.HasPrefix(a, ".") || path.Ext(a) == ".go" }
		if i := slices.IndexFunc(args, isLocal); i > 0 && checkLike.MatchString(args[i]) {
			if p := abs(sh.dir, args[i]); path.Ext(p) == ".go" {
				f.protect(p, "the check runs it")
			} else {
				f.protectGlob(p, "*.go", "the check runs it")
			}
		}
	}
}

func (f *finder) unwrap(name, valued string, args []string, sh *shell) {
	sh = sh.fork()
	for ; len(args) > 0; args = args[1:] {
		switch a := args[0]; {
		case name == "command" && among(a, "-v -V"):
			return
		case name == "env" && a == "-C" && len(args) > 1:
			sh.dir = abs(sh.dir, args[1])
			args = args[1:]
		case among(a, valued) && len(args) > 1:
			args = args[1:]
		case name == "uv run" && path.Ext(a) == ".py":
			f.script(a, nil, sh, false)
			return
		case !strings.HasPrefix(a, "-") && !duration.MatchString(a):
			f.builtin(args, sh)
			return
		}
	}
}

func (f *finder) subshell(args []string, sh *shell) {
	inline := false
	for ; len(args) > 0; args = args[1:] {
		switch a := args[0]; {
		case strings.HasPrefix(a, "--"):
		case strings.HasPrefix(a, "-") || strings.HasPrefix(a, "+"):
			if a[0] == '-' && strings.Contains(a, "n") {
				return // a syntax check
			}
			inline = inline || strings.Contains(a, "c")
			if strings.HasSuffix(a, "o") && len(args) > 1 {
				args = args[1:]
			}
		case inline:
			f.shell(a, sh.fork())
			return
		default:
			f.script(a, args[1:], sh, true)
			return
		}
	}
}

func (f *finder) interpret(in interpreter, args []string, sh *shell) {
	for ; len(args) > 0; args = args[1:] {
		flag, value, joined := strings.Cut(args[0], "=")
		if !joined && len(args) > 1 && among(flag, in.valued+" -m --run "+in.loads) {
			value = args[1]
			args = args[1:]
		}
		switch {
		case among(flag, in.idle) || flag == "-":
			return
		case among(flag, in.loads) && strings.HasPrefix(value, "."):
			f.module(value, sh)
		case flag == "--run":
			f.npm("npm", []string{"run", value}, sh)
			return
		case flag == "-m":
			// The working directory comes first on Python's path, so a local file replaces an installed tool.
			base := abs(sh.dir, strings.ReplaceAll(value, ".", "/"))
			if f.stat(base).Mode == 0 && !sh.judged {
				f.protect(base+"/__init__.py", "it would replace the module that the check runs")
			}
			f.script(base+".py", nil, sh, false)
			f.script(base+"/__main__.py", nil, sh, false)
			f.run(append([]string{value}, args[1:]...), sh)
			return
		case !strings.HasPrefix(flag, "-"):
			f.module(args[0], sh)
			return
		}
	}
}

// module is script for a name that may lack its extension.
func (f *finder) module(name string, sh *shell) {
	f.script(name, nil, sh, false)
	for _, ext := range []string{".js", ".ts", ".rb", "/index.js"} {
		if f.stat(abs(sh.dir, name+ext)).IsFile() {
			f.script(name+ext, nil, sh, false)
		}
	}
}

var testPaths = regexp.MustCompile(`(?m)^testpaths\s*=\s*(\[[^\]]*\]|.*(\n[ \t]+.*)*)`)

// scope records where a test runner is told to look.
func (f *finder) scope(name string, args []string, sh *shell) {
	lang := ""
	defaults := []string{"."}
	under := "**"
	switch {
	case name == "go" && len(args) > 0 && args[0] == "test":
		lang = "go"
		under = "*"
		args = args[1:]
	case among(name, "pytest unittest"):
		lang = "python"
		for _, file := range []string{"setup.cfg", "tox.ini", "pyproject.toml", "pytest.ini"} {
			if m := testPaths.FindStringSubmatch(f.read(path.Join(sh.dir, file))); m != nil && name == "pytest" {
				defaults = strings.FieldsFunc(m[1], func(r rune) bool { return strings.ContainsRune("[]\"', \t\n", r) })
			}
		}
	case among(name, "jest vitest") || (among(name, "node tsx") && slices.Contains(args, "--test")):
		lang = "js"
	case name == "mocha":
		lang = "js"
		defaults = []string{"test"}
	case name == "rspec":
		lang = "ruby"
		defaults = []string{"spec"}
	case name == "bats":
		lang = "shell"
	default:
		return
	}
	add := func(operands []string) (found bool) {
		for _, a := range operands {
			a, _, _ = strings.Cut(a, "::")
			a, all := strings.CutSuffix(a, "/...")
			p := abs(sh.dir, a)
			r, ok := rel(p)
			switch e := f.stat(p); {
			case !ok || strings.HasPrefix(a, "-"):
				continue
			case all:
				r = path.Join(Literal(r), "**")
			case e.IsDir():
				r = path.Join(Literal(r), under)
			case e.IsFile():
				r = Literal(r)
			case !strings.Contains(a, "*") || !strings.ContainsAny(a, "/."):
				continue
			}
			f.Scopes[lang] = append(f.Scopes[lang], r)
			found = true
		}
		return found
	}
	if !add(args) {
		if slices.ContainsFunc(args, func(a string) bool { return strings.Contains(a, unknown) }) {
			under = "**"
		}
		add(defaults)
	}
}
