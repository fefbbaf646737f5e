package sdktest

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/bedrock"
	"github.com/anthropics/anthropic-sdk-go/foundry"
	"github.com/anthropics/anthropic-sdk-go/option"
	"github.com/anthropics/anthropic-sdk-go/vertex"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/genai"

	"github.com/ralph-box/ralph-box/internal/testkit/cloudtest"
)

// The vendors' own clients. Each is given a fixed credential, so that none looks for one, and a
// transport that leads only to the mock.

type claudeClient func(*testing.T, *cloudtest.Cloud) anthropic.BetaMessageService

func awsCredentials(l cloudtest.Login) aws.Credentials {
	return aws.Credentials{AccessKeyID: l.AccessKeyID, SecretAccessKey: l.SecretAccessKey, SessionToken: l.SessionToken}
}

func bedrockWith(cloud *cloudtest.Cloud, cfg aws.Config) anthropic.BetaMessageService {
	return anthropic.NewBetaMessageService(
		option.WithHTTPClient(cloud.Client()), option.WithMaxRetries(0), bedrock.WithConfig(cfg))
}

func signedBedrock(_ *testing.T, cloud *cloudtest.Cloud) anthropic.BetaMessageService {
	fixed := credentials.StaticCredentialsProvider{Value: awsCredentials(cloud.Login())}
	return bedrockWith(cloud, aws.Config{Region: "us-east-1", Credentials: fixed})
}

func keyedBedrock(_ *testing.T, cloud *cloudtest.Cloud) anthropic.BetaMessageService {
	key := bedrock.NewStaticBearerTokenProvider(cloudtest.APIKey)
	return bedrockWith(cloud, aws.Config{Region: "us-east-1", BearerAuthTokenProvider: key})
}

func signedMantle(t *testing.T, cloud *cloudtest.Cloud) anthropic.BetaMessageService {
	l := cloud.Login()
	client, err := bedrock.NewMantleClient(t.Context(), bedrock.MantleClientConfig{
		AWSRegion:    "us-east-1",
		AWSAccessKey: l.AccessKeyID, AWSSecretAccessKey: l.SecretAccessKey, AWSSessionToken: l.SessionToken,
	}, option.WithHTTPClient(cloud.Client()))
	must(t, err)
	return client.Beta.Messages
}

func googleToken(cloud *cloudtest.Cloud) oauth2.TokenSource {
	return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: cloud.Login().GoogleToken})
}

func vertexIn(region string) claudeClient {
	return func(t *testing.T, cloud *cloudtest.Cloud) anthropic.BetaMessageService {
		fixed := &google.Credentials{TokenSource: googleToken(cloud)}
		return anthropic.NewBetaMessageService(option.WithHTTPClient(cloud.Client()),
			vertex.WithCredentials(t.Context(), region, cloudtest.Project, fixed))
	}
}

func foundryWith(t *testing.T, cloud *cloudtest.Cloud, cfg foundry.ClientConfig) anthropic.BetaMessageService {
	cfg.Resource = cloudtest.Resource
	client, err := foundry.NewClient(cfg, option.WithHTTPClient(cloud.Client()))
	must(t, err)
	return client.Beta.Messages
}

func keyedFoundry(t *testing.T, cloud *cloudtest.Cloud) anthropic.BetaMessageService {
	return foundryWith(t, cloud, foundry.ClientConfig{APIKey: cloudtest.APIKey})
}

func entraFoundry(t *testing.T, cloud *cloudtest.Cloud) anthropic.BetaMessageService {
	token := func(context.Context) (string, error) { return cloud.Login().EntraToken, nil }
	return foundryWith(t, cloud, foundry.ClientConfig{AzureADTokenProvider: token})
}

type entraToken string

func (e entraToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(e), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func vertexGemini(t *testing.T, cloud *cloudtest.Cloud) *genai.Client {
	authorized := &oauth2.Transport{Source: googleToken(cloud), Base: cloud.Client().Transport}
	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		Backend: genai.BackendVertexAI, Project: cloudtest.Project, Location: "global",
		HTTPClient: &http.Client{Transport: authorized},
	})
	must(t, err)
	return client
}
