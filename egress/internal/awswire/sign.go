// Package awswire signs requests for AWS, and reads the framing in which Bedrock streams its replies.
package awswire

import (
	"crypto/sha256"
	"net/http"
	"strconv"
	"strings"

	"github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
	v4 "github.com/aws/smithy-go/aws-http-auth/v4"

	"github.com/ralph-box/ralph-box/egress/login"
)

// sdkHeaders signs what AWS's SDKs sign: all but what a proxy or the transport may change.
type sdkHeaders struct{}

func (sdkHeaders) IsSigned(name string) bool {
	return name != "user-agent" && name != "accept-encoding" && name != "authorization" && name != "x-amzn-trace-id"
}

// Sign adds a SigV4 signature over req and body, neither of which may change afterwards.
func Sign(req *http.Request, body [][]byte, key login.Token, service, region string) error {
	sum := sha256.New()
	for _, piece := range body {
		sum.Write(piece)
	}
	// AWS takes a run of spaces for one, and the library does not.
	for _, values := range req.Header {
		for i := range values {
			values[i] = strings.Join(strings.Fields(values[i]), " ")
		}
	}
	req.Header.Set("Content-Length", strconv.FormatInt(req.ContentLength, 10))
	signer := sigv4.New(func(o *v4.SignerOptions) { o.HeaderRules = sdkHeaders{} })
	return signer.SignRequest(&sigv4.SignRequestInput{
		Request: req, PayloadHash: sum.Sum(nil), Service: service, Region: region,
		Credentials: credentials.Credentials{
			AccessKeyID: key.AccessKeyID, SecretAccessKey: key.Secret, SessionToken: key.Session,
		},
	})
}
