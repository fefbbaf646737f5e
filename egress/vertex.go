package egress

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/egress/internal/filter"
	"github.com/ralph-box/ralph-box/egress/login"
	"github.com/ralph-box/ralph-box/egress/prices"
	"github.com/ralph-box/ralph-box/internal/hint"
)

// A token for Vertex AI opens all of the operator's cloud, so a box has a say only in the path's last part.
var (
	vertexClaude = onGoogle(row{
		dialect: anthropicAPI, switches: []string{"CLAUDE_CODE_USE_VERTEX"},
		locate: locateClaude, urlVariable: "ANTHROPIC_VERTEX_BASE_URL", basePath: ifEmpty("/v1"),
		wire: rawPredict, spell: spellForVertex,
		skipVariable: "CLAUDE_CODE_SKIP_VERTEX_AUTH", forClaudeCode: true, modelVariable: "ANTHROPIC_MODEL",
		keyFix: "run `gcloud auth application-default login`",
		modelFix: "check CLOUD_ML_REGION and ANTHROPIC_VERTEX_PROJECT_ID, " +
			"run `gcloud services enable aiplatform.googleapis.com`, " +
			"and enable the model in Model Garden or give --model another",
	})
	vertexGemini = onGoogle(row{
		dialect: geminiAPI, switches: []string{"GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE"},
		locate: locateGemini, urlVariable: "GOOGLE_VERTEX_BASE_URL", basePath: endingIn("/v1beta1"),
		wire: generateOnVertex, findKey: expressKey, keyHeader: "X-Goog-Api-Key", modelVariable: "GEMINI_MODEL",
		keyFix: "set GOOGLE_API_KEY, or set GOOGLE_CLOUD_PROJECT and run `gcloud auth application-default login`",
		modelFix: "check GOOGLE_CLOUD_LOCATION and GOOGLE_CLOUD_PROJECT, " +
			"run `gcloud services enable aiplatform.googleapis.com`, or give --model another",
	})
)

// onGoogle adds what Vertex's rows share.
func onGoogle(r row) *row {
	r.name = "vertex"
	r.addressIn = vertexAddress
	r.signIn = login.Google
	r.storedKind = BearerToken
	r.private = strings.Fields(`ANTHROPIC_VERTEX_PROJECT_ID CLOUD_ML_REGION GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION
		GOOGLE_API_KEY CLOUDSDK_AUTH_ACCESS_TOKEN`)
	r.loginFiles = strings.Fields("~/.config/gcloud CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS")
	r.premium = vertexPremium
	return &r
}

func vertexAddress(at place) string {
	switch at.region {
	case "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + at.region + ".rep.googleapis.com"
	}
	return "https://" + at.region + "-aiplatform.googleapis.com"
}

func locateClaude(ctx context.Context, h login.Host) (place, error) {
	at := place{region: cmp.Or(h.Get("CLOUD_ML_REGION"), "us-east5"), regions: map[string]string{}}
	err := checkPlace(at.region, "CLOUD_ML_REGION", "global")
	for _, pair := range h.Env {
		name, _, _ := strings.Cut(pair, "=")
		model, ok := strings.CutPrefix(name, "VERTEX_REGION_")
		if region := h.Get(name); ok && region != "" {
			at.regions[modelKey(strings.ToLower(strings.ReplaceAll(model, "_", "-")))] = region
			err = cmp.Or(err, checkPlace(region, name, "us-east5"))
		}
	}
	if err != nil {
		return at, err
	}
	at.project, err = findProject(ctx, h, "ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT")
	return at, err
}

var geminiProjects = []string{"GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID"}

func locateGemini(ctx context.Context, h login.Host) (at place, err error) {
	if expressKey(h).Reveal() != "" {
		return place{region: "global"}, nil
	}
	at.region = cmp.Or(h.Get("GOOGLE_CLOUD_LOCATION"), "global")
	if err := checkPlace(at.region, "GOOGLE_CLOUD_LOCATION", "global"); err != nil {
		return at, err
	}
	at.project, err = findProject(ctx, h, geminiProjects...)
	return at, err
}

// expressKey is an API key, which brings its own project. As in Google's SDK, a project that is named comes first.
func expressKey(h login.Host) Credential {
	if project, _ := h.First(geminiProjects...); project != "" {
		return Credential{}
	}
	return NewCredential(APIKey, h.Get("GOOGLE_API_KEY"), "GOOGLE_API_KEY")
}

// A project's id may begin with its organisation's domain.
var projectID = regexp.MustCompile(`^([a-z0-9.-]+:)?[a-z0-9][a-z0-9-]*$`)

func findProject(ctx context.Context, h login.Host, variables ...string) (string, error) {
	project, source := h.First(variables...)
	if project == "" {
		project, source = login.GoogleProject(ctx, h), "gcloud's project"
	}
	fix := "set " + variables[0] + " to an id that `gcloud projects list` shows"
	switch {
	case project == "":
		return "", hint.Errorf(fix, "no project for vertex")
	case !projectID.MatchString(project):
		return "", hint.Errorf(fix, "%s is %.80q, which is not a project's id", source, project)
	}
	return project, nil
}

var vertexID = regexp.MustCompile(`^claude-[a-z0-9-]+@(\d{8}|default)$`)

func spellForVertex(_ place, name string) (string, bool) {
	if date, ok := snapshots[prices.Family(name)]; ok {
		return prices.Family(name) + "@" + date, true
	}
	return name, claudeName.MatchString(name) || vertexID.MatchString(name)
}

func vertexPremium(at place, id string) float64 {
	if at.region == "global" || strings.HasPrefix(id, "gemini-2.") {
		return 1
	}
	return prices.RegionalFactor
}

// modelsOf is the path of a publisher's models in the operator's project.
func modelsOf(publisher string, at place) string {
	path := "/publishers/" + publisher + "/models/"
	if at.project == "" {
		return path
	}
	return "/projects/" + at.project + "/locations/" + at.region + path
}

// rawPredict puts the model in the path, and the API's version in the body.
func rawPredict(p *parcel) {
	p.shape.Add = `"anthropic_version":"vertex-2023-10-16"`
	p.shape.Drop = []string{"anthropic_version"}
	p.dropUnknownBetas()
	last := "count-tokens:rawPredict"
	if !p.counting {
		p.shape.Drop = append(p.shape.Drop, "model")
		last = url.PathEscape(p.id) + ":rawPredict"
	}
	if p.stream && !p.counting {
		last = url.PathEscape(p.id) + ":streamRawPredict"
	}
	p.target = modelsOf("anthropic", p.at) + last + p.query()
}

// generateOnVertex moves the maker's call into the project. geminiEndpoint has checked the model's name.
func generateOnVertex(p *parcel) {
	_, call, _ := strings.Cut(p.target, "/models/")
	p.target = modelsOf("google", p.at) + call
	p.shape = filter.Shape{}
	if p.counting { // its counter takes the request itself, and only the parts that hold tokens
		p.shape.Inner = "generateContentRequest"
		p.shape.Drop = strings.Fields("model toolConfig tool_config safetySettings safety_settings")
	}
}
