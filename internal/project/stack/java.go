package stack

import (
	"fmt"
	"slices"
	"strings"
)

var (
	gradleFiles   = []string{"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"}
	javaManifests = append([]string{"pom.xml"}, gradleFiles...)

	gradleWrapper = source{
		file: "gradle/wrapper/gradle-wrapper.properties", pattern: pattern(`^distributionUrl\s*=.*/gradle-([\d.]+)-`),
	}
	ciRunsMaven  = pattern(`\bmvnw?\b`)
	ciRunsGradle = pattern(`\bgradlew?\b`)
	android      = pattern(`com\.android\.(application|library|tools)|plugins\.android`)

	mavenTarget = pattern(`<(?:java\.version|maven\.compiler\.(?:release|source|target)|release|source)>\s*([\d.]+)`)
	mavenJava   = pattern(`<requireJavaVersion>(?:[^<]|<!--[^>]*>|<message>[^<]*</message>)*<version>([\[(][^<]*)<`)
	gradleJava  = pattern(`(?:JavaLanguageVersion\.of|jvmToolchain)\s*\(\s*["']?(\d+)`)
	gradleLevel = pattern(`(?:source|target)Compatibility\s*=?\s*(?:JavaVersion\.VERSION_(?:1_)?|["']?(?:1\.)?)(\d+)`)
)

// The releases of Java that each Gradle runs on, the newest Gradle first.
var javaForGradle = []struct{ gradle, java string }{
	{"9.1", ">=17"}, {"9.0", ">=17 <25"}, {"8.5", "<25"}, {"7.3", "<=17"}, {"5.0", "<=11"}, {"0", "<=8"},
}

const (
	// Maven fetches what runs the tests only once it has some to run, so setup asks for a test that is not there.
	mavenSetup = "mvn -B -ntp test '-Dtest=*#ralphBoxRunsNoTest' -DfailIfNoTests=false " +
		"-Dsurefire.failIfNoSpecifiedTests=false"
	// Gradle has no task of its own that fetches all that a build may need.
	gradleSetup = "echo 'allprojects { task fetchAll { doLast { configurations.findAll { it.canBeResolved }" +
		"*.incoming*.artifactView { lenient true }*.files*.files } } }' >/tmp/fetch.gradle && " +
		"gradle -I /tmp/fetch.gradle -Dorg.gradle.configuration-cache=false testClasses fetchAll"
)

// javaCovers takes in Maven's modules, and Gradle's subprojects and build logic.
func javaCovers(above, below *part) bool {
	top, _, _ := strings.Cut(below.from(above), "/")
	if above.has("pom.xml") && below.has("pom.xml") {
		return strings.Contains(above.read("pom.xml"), "<module>"+top) || top == "src"
	}
	if !above.has(gradleFiles...) {
		return false
	}
	return !below.has("settings.gradle*") || top == "buildSrc" || strings.Contains(above.readAll(gradleFiles...), top)
}

func planJava(p *part) {
	useMaven := p.has("pom.xml")
	if useMaven && p.has(gradleFiles...) {
		ci := p.repo.ci()
		useMaven = ci.runs(ciRunsMaven) || !ci.runs(ciRunsGradle)
		if !useMaven {
			p.manifest = p.first(gradleFiles...)
		}
		p.note("Both Maven and Gradle can build %s. The setup and the check go by %s.",
			p.path("pom.xml"), p.path(p.manifest))
	}
	if useMaven {
		planMaven(p)
	} else {
		planGradle(p)
	}
	if p.lacksTests() {
		p.note("No tests were found for %s, so the check only shows that it compiles.", p.path(p.manifest))
	}
}

func planMaven(p *part) {
	p.need("maven")
	for _, member := range p.withMembers() {
		p.needJavaFor(find(mavenTarget, member.read("pom.xml")), member.path("pom.xml"))
	}
	p.need("java", claim{allows, find(mavenJava, p.read("pom.xml")), p.path("pom.xml")})
	p.setup = []string{mavenSetup}
	p.check = []string{"mvn -B -o test"}
	if len(p.tests) == 0 && len(p.sources) > 0 {
		p.note("Maven fetches its test runner only for a project that has a test. Commit one before the first run.")
	}
	p.results = []string{"**/target/surefire-reports/TEST-*.xml"}
}

func planGradle(p *part) {
	p.need("gradle")
	for _, wrapper := range gradleWrapper.claims(p.folder, pins) {
		i := slices.IndexFunc(javaForGradle, func(row struct{ gradle, java string }) bool {
			return parseVersion(wrapper.text).against(parseVersion(row.gradle)) >= 0
		})
		if i >= 0 {
			p.need("java", claim{allows, javaForGradle[i].java, wrapper.file})
		}
	}
	for _, member := range p.withMembers() {
		for _, name := range member.glob("build.gradle*") {
			// Gradle compiles with exactly its toolchain, and in a box it cannot download one.
			p.need("java", claim{pins, find(gradleJava, member.read(name)), member.path(name)})
			p.needJavaFor(find(gradleLevel, member.read(name)), member.path(name))
		}
	}
	if android.MatchString(p.readAll(gradleFiles...)) && p.has("app/src/main/AndroidManifest.xml") {
		p.note("%s builds for Android, whose SDK the default image lacks. Name an image that has it, and a check.",
			p.path(p.manifest))
		return
	}
	p.setup = []string{gradleSetup}
	p.check = []string{"gradle --offline test"}
	p.results = []string{"**/build/test-results/test/TEST-*.xml"}
}

// needJavaFor asks for a JDK that compiles for a release. An old one is built best by the oldest JDK still current.
func (p *part) needJavaFor(target, file string) {
	v := parseVersion(tidyJava(target))
	if v == nil {
		return
	}
	allowed := fmt.Sprintf(">=%d", v[0])
	switch {
	case v[0] <= 5:
		allowed = "8"
	case v[0] == 6:
		allowed = "<=11"
	case v[0] == 7:
		allowed = "<=17"
	}
	p.need("java", claim{allows, allowed, file})
	if v[0] <= 17 {
		p.need("java", claim{favors, "17", file})
	}
}
