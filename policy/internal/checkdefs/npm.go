package checkdefs

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// npm follows a package manager's command.
func (f *finder) npm(tool string, args []string, sh *shell) {
	dir := sh.dir
	all := false
	var words, filters []string
	for ; len(args) > 0; args = args[1:] {
		flag, value, joined := strings.Cut(args[0], "=")
		if flag == "--" || (len(words) > 1 && among(words[0], "exec x dlx")) {
			words = append(words, args...)
			break
		}
		selects := among(flag, "--workspace --filter -F") || (tool == "npm" && flag == "-w")
		moves := among(flag, "--prefix -C --dir --cwd")
		if (selects || moves) && !joined && len(args) > 1 {
			value = args[1]
			args = args[1:]
		}
		switch {
		case moves:
			dir = abs(dir, value)
		case selects:
			filters = append(filters, value)
		case among(flag, "--workspaces -ws --ws -r --recursive"):
			all = true
		case len(words) == 0 && among(flag, "workspaces foreach"):
			all = true
		case len(words) == 0 && flag == "workspace" && len(args) > 1:
			filters = append(filters, args[1])
			args = args[1:]
		case !strings.HasPrefix(flag, "-"):
			words = append(words, args[0])
		}
	}
	words = slices.DeleteFunc(words, func(w string) bool { return w == "--" })
	if len(words) == 0 {
		words = []string{"install"}
	}
	home := f.packageDir(dir)
	for d := home; strings.HasPrefix(d, root); d = path.Dir(d) {
		f.protectGlob(d, "node_modules/**", "it would replace the tools that the check runs")
		for _, name := range []string{".npmrc", ".yarnrc", ".yarnrc.yml", ".pnpmfile.cjs"} {
			f.protect(path.Join(d, name), "it sets how the check's scripts are run")
		}
	}
	dirs := []string{home}
	if all || filters != nil {
		dirs = f.members(home, filters)
	}
	verb := words[0]
	rest := words[1:]
	for _, d := range dirs {
		switch {
		case among(verb, "ci install i clean-install"):
			for _, name := range []string{"install", "prepare"} {
				f.packageScript(d, name, nil, true)
			}
		case among(verb, "exec x dlx"):
			in := sh.fork()
			in.dir = dir
			if all || filters != nil {
				in.dir = d
			}
			f.run(rest, in)
		case among(verb, "run run-script"):
			if len(rest) > 0 {
				f.packageScript(d, rest[0], rest[1:], !all)
			}
		case tool == "bun" && verb == "test":
		case among(verb, "test t tst"):
			f.packageScript(d, "test", rest, !all)
		case tool != "npm" || among(verb, "start stop restart"):
			f.packageScript(d, verb, rest, !all)
			if _, ok := f.manifest(d).scripts[verb]; !ok {
				f.run(words, newShell(d, ""))
			}
		}
		last := words[min(1, len(words)-1)]
		if tool == "bun" && verb != "test" && among(path.Ext(last), ".js .ts .mjs") {
			f.script(last, nil, sh, false)
		}
	}
}

// fanOut follows the tools that run several package scripts.
func (f *finder) fanOut(tool string, args []string, sh *shell) {
	home := f.packageDir(sh.dir)
	for _, a := range args {
		name, short := strings.CutPrefix(a, "npm:")
		switch {
		case strings.HasPrefix(a, "-") && !strings.HasPrefix(a, "--target"), among(a, "run run-many"):
		case among(tool, "turbo lerna nx"):
			f.protect(path.Join(home, tool+".json"), tool+" takes its commands from it")
			for _, d := range f.members(home, nil) {
				f.packageScript(d, a[strings.Index(a, "=")+1:], nil, false)
			}
		case tool == "concurrently" && !short:
			f.shell(a, sh.fork())
		default:
			name, _, _ = strings.Cut(name, " ")
			for _, script := range slices.Sorted(maps.Keys(f.manifest(home).scripts)) {
				if ok, _ := path.Match(name, script); ok {
					f.packageScript(home, script, nil, true)
				}
			}
		}
	}
}

// packageDir finds the nearest package.json at or above dir, and keeps a nearer one from appearing.
func (f *finder) packageDir(dir string) string {
	for d := dir; strings.HasPrefix(d, root); d = path.Dir(d) {
		if f.stat(d + "/package.json").IsFile() {
			for ; dir != d; dir = path.Dir(dir) {
				f.protect(dir+"/package.json", "it would replace the package.json that the check uses")
			}
			return d
		}
	}
	return dir
}

func (f *finder) manifest(dir string) manifest {
	m, _ := parseManifest("package.json", []byte(f.read(dir+"/package.json")))
	return m
}

// pin returns the record of what must not change in a manifest.
func (f *finder) pin(file string) *Package {
	r, ok := rel(file)
	if !ok {
		return &Package{}
	}
	t := f.tree.Resolve(r)
	for _, link := range t.Links {
		f.protect(path.Join(root, link), "it leads to a manifest that the check uses")
	}
	if t.Fault != "" {
		return &Package{}
	}
	if f.Packages[t.Path] == nil {
		f.Packages[t.Path] = &Package{file: path.Base(file)}
	}
	return f.Packages[t.Path]
}

// packageScript pins a script and its hooks. Unless it is needed, a package that lacks it may gain it.
func (f *finder) packageScript(dir, name string, args []string, needed bool) {
	scripts := f.manifest(dir).scripts
	if _, ok := scripts[name]; !ok && !needed {
		return
	}
	if !f.step() || strings.Contains(name, unknown) || !f.first("open", dir, name) {
		return
	}
	defer delete(f.seen, "open\n"+dir+"\n"+name)
	pkg := f.pin(dir + "/package.json")
	for _, n := range []string{"pre" + name, name, "post" + name} {
		if !slices.Contains(pkg.Scripts, n) {
			pkg.Scripts = append(pkg.Scripts, n)
		}
		text := scripts[n]
		if n == name && text != "" {
			text += " " + strings.Join(args, " ")
		}
		f.shell(text, newShell(dir, ""))
	}
}

// members returns the workspace packages that filters select, and pins their membership.
// A filter that is not a plain name or path selects them all.
func (f *finder) members(home string, filters []string) []string {
	var all, chosen []string
	lists := map[string]string{}
	for _, file := range []string{"package.json", "pnpm-workspace.yaml"} {
		m, _ := parseManifest(file, []byte(f.read(home+"/"+file)))
		for _, pattern := range m.workspaces {
			for _, p := range f.glob(path.Join(home, pattern, "package.json")) {
				if d := path.Dir(p); m.hasMember(strings.TrimPrefix(d, home+"/")) {
					all = append(all, d)
					lists[d] = home + "/" + file
				}
			}
		}
	}
	for _, d := range all {
		if slices.Contains(filters, f.manifest(d).name) {
			f.pin(d + "/package.json").named = true
			chosen = append(chosen, d)
		} else if slices.ContainsFunc(filters, func(s string) bool { return abs(home, s) == d }) {
			chosen = append(chosen, d)
		}
	}
	if len(chosen) < max(1, len(filters)) {
		chosen = all
	}
	for _, d := range chosen {
		pkg := f.pin(lists[d])
		pkg.members = append(pkg.members, strings.TrimPrefix(d, home+"/"))
	}
	return chosen
}
