package sdktest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/egress/login"
	"github.com/ralph-box/ralph-box/internal/environ"
	"github.com/ralph-box/ralph-box/internal/testkit/cloudtest"
)

// cloudGateway returns the URL of a gateway that finds its route in a shell with these variables.
func cloudGateway(t *testing.T, cloud *cloudtest.Cloud, api egress.Provider, shell string) string {
	return gatewayFor(t, cloud, egress.Wish{Provider: api}, shell)
}

func gatewayFor(t *testing.T, cloud *cloudtest.Cloud, wish egress.Wish, shell string) string {
	env := environ.List(slices.Concat(cloud.Env(), strings.Fields(shell)))
	wish.Host = login.Host{Env: env}
	route, err := egress.FindRoute(t.Context(), wish)
	must(t, err)
	owed := cloud.Bill()
	return serve(t, egress.Config{Routes: []egress.Route{route}, Getenv: env.Get, MaxCost: 20},
		func() float64 { return cloud.Bill() - owed })
}

// same compares addresses, bodies and headers, byte for byte. Only Accept-Encoding may
// differ: the gateway must read the reply, so it asks for no compression.
func same(t *testing.T, cloud *cloudtest.Cloud, vendors, ours []cloudtest.Request) {
	t.Helper()
	if len(ours) != len(vendors) || len(ours) == 0 {
		t.Fatalf("the SDK made %d requests, and the gateway %d", len(vendors), len(ours))
	}
	for i, got := range ours {
		want := vendors[i]
		if got.URL != want.URL || !bytes.Equal(got.Body, want.Body) || got.Status != want.Status {
			t.Errorf("the SDK:     %d %s %s\nthe gateway: %d %s %s",
				want.Status, want.URL, want.Body, got.Status, got.URL, got.Body)
		}
		if stamp := got.Header.Get("X-Amz-Date"); stamp != "" {
			want = signedAt(t, want, stamp, cloud.Login())
		}
		names := maps.Clone(want.Header)
		maps.Copy(names, got.Header)
		for name := range names {
			if name != "Accept-Encoding" && !slices.Equal(got.Header[name], want.Header[name]) {
				t.Errorf("%s: %s is %q, and from the SDK %q", got.URL, name, got.Header[name], want.Header[name])
			}
		}
	}
}

// signedAt has AWS's signer sign the SDK's request again, as if it had been sent at another second.
func signedAt(t *testing.T, r cloudtest.Request, stamp string, l cloudtest.Login) cloudtest.Request {
	at, err := time.Parse("20060102T150405Z", stamp)
	must(t, err)
	scope := strings.Split(r.Header.Get("Authorization"), "/") // the key, the day, the region, the service
	req := httpRequest(t, r)
	req.Header.Del("Accept-Encoding") // which the transport added after the signer
	digest := fmt.Sprintf("%x", sha256.Sum256(r.Body))
	must(t, v4.NewSigner().SignHTTP(t.Context(), awsCredentials(l), req, digest, scope[3], scope[2], at))
	r.Header = req.Header
	return r
}
