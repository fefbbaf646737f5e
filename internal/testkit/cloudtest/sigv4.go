package cloudtest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

var authorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=(\w+)/((\d{8})/([\w-]+)/([\w-]+)/aws4_request),` +
	` ?SignedHeaders=([a-z0-9;-]+), ?Signature=([0-9a-f]{64})$`)

// awsFault is one of AWS's named errors.
type awsFault struct {
	status        int
	name, message string
}

func badSignature(message string) *awsFault {
	return &awsFault{http.StatusForbidden, "InvalidSignatureException", message}
}

var unrecognized = &awsFault{
	http.StatusForbidden, "UnrecognizedClientException", "The security token included in the request is invalid.",
}

// verify checks a request's Signature Version 4, and returns nil if it is good.
func (c *Cloud) verify(r call, region, service string) *awsFault {
	m := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if m == nil {
		return &awsFault{http.StatusForbidden, "MissingAuthenticationTokenException", "Missing Authentication Token"}
	}
	keyID, scope, day, signed, signature := m[1], m[2], m[3], strings.Split(m[6], ";"), m[7]
	login, state := c.find(func(l Login) bool { return l.AccessKeyID == keyID })
	stamp := r.Header.Get("X-Amz-Date")
	at, _ := time.Parse("20060102T150405Z", stamp) // a bad one is long ago
	switch {
	case state == unknown || r.Header.Get("X-Amz-Security-Token") != login.SessionToken:
		return unrecognized
	case state == expired:
		const message = "The security token included in the request is expired"
		return &awsFault{http.StatusForbidden, "ExpiredTokenException", message}
	case m[4] != region:
		return badSignature("Credential should be scoped to a valid region.")
	case m[5] != service:
		return badSignature("Credential should be scoped to correct service: '" + service + "'.")
	case time.Since(at).Abs() > 5*time.Minute || !strings.HasPrefix(stamp, day):
		return badSignature("Signature expired: " + stamp)
	case !slices.Contains(signed, "host") || !slices.IsSorted(signed):
		return badSignature("'Host' or ':authority' must be a 'SignedHeader' in the AWS Authorization.")
	}
	canonical := canonicalRequest(r, signed)
	sum := []byte("AWS4" + login.SecretAccessKey)
	toSign := strings.Join([]string{"AWS4-HMAC-SHA256", stamp, scope, hashed([]byte(canonical))}, "\n")
	for _, text := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(text))
		sum = mac.Sum(nil)
	}
	if hex.EncodeToString(sum) != signature {
		return badSignature("The request signature we calculated does not match the signature you provided. " +
			"Check your AWS Secret Access Key and signing method. Consult the service documentation for details.\n\n" +
			"The Canonical String for this request should have been\n'" + canonical + "'\n")
	}
	return nil
}

func hashed(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func awsEscape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }

func canonicalRequest(r call, signed []string) string {
	// Every service but S3 escapes the path once more than it was sent.
	sentPath, _, _ := strings.Cut(r.RequestURI, "?")
	path := strings.ReplaceAll(awsEscape(sentPath), "%2F", "/")
	query := strings.ReplaceAll(r.URL.Query().Encode(), "+", "%20")
	header := r.Header.Clone()
	header.Set("Host", r.Host)
	var lines strings.Builder
	for _, name := range signed {
		value := strings.Join(header.Values(name), ",")
		lines.WriteString(name + ":" + strings.Join(strings.Fields(value), " ") + "\n")
	}
	parts := []string{r.Method, path, query, lines.String(), strings.Join(signed, ";"), hashed(r.body)}
	return strings.Join(parts, "\n")
}
