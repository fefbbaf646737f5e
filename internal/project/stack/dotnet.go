package stack

import (
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/shellword"
)

var (
	dotnetSolutions = []string{"*.slnx", "*.sln"}
	dotnetProjects  = []string{"*.csproj", "*.fsproj", "*.vbproj"}
	dotnetManifests = slices.Concat(dotnetSolutions, dotnetProjects)

	frameworkList   = pattern(`<TargetFrameworks?\b[^>]*>([^<]+)<`)
	modernFramework = pattern(`\bnet(?:coreapp)?(\d+\.\d)(?:;|\s|$)`)
	testProject     = pattern(`(?i)Microsoft\.NET\.Test\.Sdk|xunit|nunit|MSTest|TUnit|<IsTestProject>true`)
	sdkVersion      = pattern(`"sdk"\s*:\s*\{[^}]*"version"\s*:\s*"(\d+\.\d+\.\d+)`)
	rollForward     = pattern(`"rollForward"\s*:\s*"(\w+)"`)
	testingPlatform = pattern(`"runner"\s*:\s*"Microsoft\.Testing\.Platform"`)
)

func isSolution(above, _ *part) bool { return above.has(dotnetSolutions...) }

func planDotnet(p *part) {
	target := dotnetTarget(p)
	needSDK(p)
	var tests []*part
	for _, member := range p.withMembers() {
		frameworks, file := frameworksOf(member.folder)
		if newest := newestFramework(frameworks); newest != "" {
			p.need("dotnet", claim{allows, ">=" + newest, file}, claim{favors, newest, file})
		}
		name := strings.ToLower(member.manifest)
		if testProject.MatchString(member.readAll(dotnetProjects...)) || strings.Contains(name, "tests.") {
			tests = append(tests, member)
		}
	}
	p.setup = []string{"dotnet restore" + target}
	if len(tests) == 0 && len(p.sources) > 0 {
		p.noteNoTests()
		p.builds = []string{"dotnet build" + target}
		return
	}
	if usesTestingPlatform(p) && target != "" {
		target = " --solution" + target
	}
	// It restores again, from what setup fetched, so that a project which the agent adds is built too.
	p.check = []string{"dotnet test" + target + oneFramework(tests)}
}

// dotnetTarget returns the argument that names the solution, where dotnet would not know which to take.
func dotnetTarget(p *part) string {
	var names []string
	for _, glob := range dotnetManifests {
		names = append(names, p.glob(glob)...)
	}
	if len(names) == 1 {
		return ""
	}
	if solutions := slices.Concat(p.glob("*.slnx"), p.glob("*.sln")); len(solutions) > 0 {
		p.manifest = slices.MinFunc(solutions, func(a, b string) int { return len(a) - len(b) })
		if len(solutions) > 1 {
			p.note("There is more than one solution: %s. The setup and the check take %s.", someOf(solutions),
				p.manifest)
		}
	}
	if !plainFolder.MatchString(p.manifest) {
		return ""
	}
	return " " + shellword.Word(p.manifest)
}

// globalJSON returns the folder of the nearest global.json, else the root.
func globalJSON(p *part) folder {
	above := p.upwards()
	i := slices.IndexFunc(above, func(f folder) bool { return f.has("global.json") })
	if i < 0 {
		return p.repo.root()
	}
	return above[i]
}

func usesTestingPlatform(p *part) bool {
	return testingPlatform.MatchString(globalJSON(p).read("global.json"))
}

func needSDK(p *part) {
	f := globalJSON(p)
	text := f.read("global.json")
	v := parseVersion(find(sdkVersion, text))
	if v == nil {
		return
	}
	file := f.path("global.json")
	switch strings.ToLower(find(rollForward, text)) {
	case "major", "latestmajor":
		p.need("dotnet", claim{allows, ">=" + v.String(), file})
	case "feature", "latestfeature", "minor", "latestminor":
		p.need("dotnet", claim{pins, v.cut(2).String(), file})
	default:
		p.need("dotnet", claim{pins, v.String(), file})
	}
}

// frameworksOf returns what a project targets, by its own file or the nearest Directory.Build.props that says.
func frameworksOf(f folder) (frameworks, file string) {
	file = f.path(f.first(dotnetProjects...))
	lists := findAll(frameworkList, f.readAll(dotnetProjects...))
	for _, above := range f.upwards() {
		if len(lists) == 0 {
			file = above.path("Directory.Build.props")
			lists = findAll(frameworkList, above.read("Directory.Build.props"))
		}
	}
	return strings.Join(lists, ";"), file
}

func newestFramework(frameworks string) string {
	numbers := findAll(modernFramework, frameworks)
	if len(numbers) == 0 {
		return ""
	}
	return slices.MaxFunc(numbers, func(a, b string) int { return slices.Compare(parseVersion(a), parseVersion(b)) })
}

// oneFramework keeps tests that target several frameworks to the newest, since the image has one runtime.
func oneFramework(tests []*part) string {
	var newest []string
	several := false
	for _, test := range tests {
		frameworks, _ := frameworksOf(test.folder)
		several = several || strings.Contains(strings.Trim(frameworks, "; "), ";")
		newest = appendNew(newest, newestFramework(frameworks))
	}
	newest = slices.DeleteFunc(newest, func(number string) bool { return number == "" })
	if !several || len(newest) != 1 || parseVersion(newest[0])[0] < 5 {
		return ""
	}
	return " --framework net" + newest[0]
}
