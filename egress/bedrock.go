package egress

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"

	"github.com/ralph-box/ralph-box/egress/internal/awswire"
	"github.com/ralph-box/ralph-box/egress/internal/filter"
	"github.com/ralph-box/ralph-box/egress/login"
	"github.com/ralph-box/ralph-box/egress/prices"
)

// Amazon Bedrock has two hosts. Claude Code's usual one is the runtime's Invoke API, which takes inference profiles.
var (
	bedrockClaude = onAWS(row{
		name: "bedrock", dialect: anthropicAPI, switches: []string{"CLAUDE_CODE_USE_BEDROCK"},
		addressIn: runtimeAddress(""), urlVariable: "ANTHROPIC_BEDROCK_BASE_URL", awsService: "bedrock",
		wire: invoke, unpack: awswire.AsMessages, noCounter: true, spell: spellProfile,
		skipVariable: "CLAUDE_CODE_SKIP_BEDROCK_AUTH", forClaudeCode: true, modelVariable: "ANTHROPIC_MODEL",
	})
	mantleClaude = onAWS(row{
		name: "mantle", dialect: anthropicAPI, switches: []string{"CLAUDE_CODE_USE_MANTLE"},
		addressIn: mantleAddress("/anthropic"), urlVariable: "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
		basePath: endingIn("/v1"), awsService: "bedrock-mantle", spell: spellInRegion,
		skipVariable: "CLAUDE_CODE_SKIP_MANTLE_AUTH", forClaudeCode: true, modelVariable: "ANTHROPIC_MODEL",
	})
	bedrockOpenAI = onAWS(row{
		name: "bedrock", dialect: openAIAPI, addressIn: runtimeAddress("/openai/v1"),
		urlVariable: "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", basePath: endingIn("/openai/v1"),
		awsService: "bedrock", spell: spellProfile,
	})
	mantleOpenAI = onAWS(row{
		name: "mantle", dialect: openAIAPI, addressIn: mantleAddress("/openai/v1"),
		urlVariable: "AWS_BEDROCK_BASE_URL", basePath: ifEmpty("/openai/v1"),
		awsService: "bedrock-mantle", spell: spellInRegion,
	})
)

// onAWS adds what Bedrock's rows share.
func onAWS(r row) *row {
	r.locate = locateOnAWS
	r.keys = []variable{{"AWS_BEARER_TOKEN_BEDROCK", APIKey}}
	r.findKey = accessKeyInVariables
	r.signIn = login.AWS
	r.keyFix = "set AWS_BEARER_TOKEN_BEDROCK to a current key of this region, or unset it and run `aws sso login`"
	r.private = strings.Fields(`AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_PROFILE
		AWS_REGION AWS_DEFAULT_REGION AWS_ROLE_ARN AWS_CONTAINER_AUTHORIZATION_TOKEN`)
	r.loginFiles = strings.Fields("~/.aws AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE")
	r.modelFix = "check AWS_REGION, and give --model one that the account may use there; " +
		"`aws bedrock list-inference-profiles` lists them"
	r.premium = awsPremium
	r.hidesModels = true
	return &r
}

func runtimeAddress(path string) func(place) string {
	return func(at place) string { return "https://bedrock-runtime." + at.region + ".amazonaws.com" + path }
}

func mantleAddress(path string) func(place) string {
	return func(at place) string { return "https://bedrock-mantle." + at.region + ".api.aws" + path }
}

func locateOnAWS(_ context.Context, h login.Host) (place, error) {
	region, source := h.First("AWS_REGION", "AWS_DEFAULT_REGION")
	if region == "" {
		region, source = cmp.Or(login.AWSRegion(h), "us-east-1"), "the region of your AWS profile"
	}
	at := place{region: region, geography: geographyOf(region)}
	err := checkPlace(region, source, "us-east-1")
	const prefixVariable, smallVariable = "ANTHROPIC_BEDROCK_REGION_PREFIX", "ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION"
	if prefix := h.Get(prefixVariable); prefix != "" && at.geography != "us-gov" {
		at.geography = prefix
		err = cmp.Or(err, checkPlace(prefix, prefixVariable, "global"))
	}
	small, _ := h.First("ANTHROPIC_DEFAULT_HAIKU_MODEL", "ANTHROPIC_SMALL_FAST_MODEL")
	if region := h.Get(smallVariable); region != "" && small != "" {
		at.regions = map[string]string{modelKey(small): region}
		err = cmp.Or(err, checkPlace(region, smallVariable, "us-east-1"))
	}
	return at, err
}

// geographyOf is the prefix of the inference profiles that Claude Code uses in a region.
func geographyOf(region string) string {
	if strings.HasPrefix(region, "us-gov-") {
		return "us-gov"
	}
	area, _, _ := strings.Cut(region, "-")
	return cmp.Or(map[string]string{"us": "us", "eu": "eu", "ap": "apac"}[area], "global")
}

func accessKeyInVariables(h login.Host) Credential {
	key := login.Token{
		AccessKeyID: h.Get("AWS_ACCESS_KEY_ID"), Secret: h.Get("AWS_SECRET_ACCESS_KEY"),
		Session: h.Get("AWS_SESSION_TOKEN"),
	}
	if key.AccessKeyID == "" || key.Secret == "" {
		return Credential{}
	}
	c := credentialOf(AWSKey, login.Fixed(key), "AWS_ACCESS_KEY_ID")
	c.fix = "export current keys; or unset AWS_ACCESS_KEY_ID, set AWS_PROFILE and run `aws sso login`, " +
		"after which they are renewed during the run"
	return c
}

var inRegionID = regexp.MustCompile(`^(anthropic|openai)\.[a-z0-9.-]+(:\d+)?$`)

// spellInRegion gives the id of a model that is served in the region itself.
func spellInRegion(_ place, name string) (string, bool) {
	switch {
	case claudeName.MatchString(name):
		return "anthropic." + prices.Family(name), true
	case openAIName.MatchString(name):
		return "openai." + name, true
	}
	return name, inRegionID.MatchString(name)
}

// spellProfile gives the id of a model's inference profile in the operator's geography.
func spellProfile(at place, name string) (string, bool) {
	id, ok := spellInRegion(at, name)
	if id == name { // it is Bedrock's spelling already
		return id, ok || inRegionID.MatchString(strings.TrimPrefix(id, at.geography+"."))
	}
	family := prices.Family(name)
	if date, ok := snapshots[family]; ok {
		id += "-" + date + "-v1:0"
	}
	if family == "claude-opus-4-6" { // alone, it has a version and no date
		id += "-v1"
	}
	return at.geography + "." + id, true
}

// awsPremium is what a model costs beside its global profile.
func awsPremium(at place, id string) float64 {
	switch {
	case strings.HasPrefix(at.region, "us-gov-"):
		return prices.GovCloudFactor
	case strings.HasPrefix(prices.WithoutARN(id), "global."):
		return 1
	}
	return prices.RegionalFactor
}

// invoke puts the model in the path, and the API's version and betas in the body.
func invoke(p *parcel) {
	method := "/invoke"
	if p.stream {
		method = "/invoke-with-response-stream"
	}
	p.target = "/model/" + url.QueryEscape(p.id) + method + p.query()
	p.shape = filter.Shape{
		Drop: []string{"model", "stream", "anthropic_version", "anthropic_beta"},
		Add:  `"anthropic_version":"bedrock-2023-05-31"`,
	}
	p.dropUnknownBetas()
	if betas := p.betas(); len(betas) > 0 {
		list, _ := json.Marshal(betas) // strings
		p.shape.Add += `,"anthropic_beta":` + string(list)
	}
	p.header.Del("Anthropic-Beta")
}
