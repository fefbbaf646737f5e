package cloudtest

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Login is one generation of the short-lived credentials of all three clouds.
type Login struct {
	AccessKeyID, SecretAccessKey, SessionToken string
	GoogleToken, EntraToken                    string
}

func newLogin(expiry time.Time) Login {
	part := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	claims := fmt.Sprintf(`{"aud":"https://cognitiveservices.azure.com","exp":%d,"uti":%q}`, expiry.Unix(), rand.Text())
	return Login{
		AccessKeyID:     "ASIA" + rand.Text()[:16],
		SecretAccessKey: rand.Text() + "/+" + rand.Text()[:12],
		SessionToken:    "IQoJb3JpZ2luX2Vj//////////" + rand.Text() + "+" + rand.Text() + "==",
		GoogleToken:     "ya29.a0" + rand.Text() + "_" + rand.Text(),
		EntraToken:      part(`{"typ":"JWT","alg":"RS256"}`) + "." + part(claims) + "." + rand.Text(),
	}
}

// Login returns what the commands print now.
func (c *Cloud) Login() Login {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.logins[len(c.logins)-1]
}

// Secrets returns every credential that was ever valid.
func (c *Cloud) Secrets() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := []string{APIKey}
	for _, l := range c.logins {
		all = append(all, l.SecretAccessKey, l.SessionToken, l.GoogleToken, l.EntraToken)
	}
	return all
}

// Expire ends the present credentials before their stated time. The commands then print new ones.
func (c *Cloud) Expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	expiry := time.Now().Add(time.Hour).UTC()
	l := newLogin(expiry)
	c.logins = append(c.logins, l)
	c.loggedIn = true
	c.write("aws.out", fmt.Sprintf(awsOutput, l.AccessKeyID, l.SecretAccessKey, l.SessionToken,
		expiry.Format("2006-01-02T15:04:05+00:00")))
	c.write("gcloud.out", l.GoogleToken+"\n")
	c.write("az.out", fmt.Sprintf(azOutput, l.EntraToken, expiry.Format("2006-01-02 15:04:05.000000"), expiry.Unix()))
}

// EndLogin ends the present credentials and the sign-on behind them. The commands then fail.
func (c *Cloud) EndLogin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loggedIn = false
	for _, name := range []string{"aws.out", "gcloud.out", "az.out"} {
		c.write(name, "")
	}
}

type standing int

const (
	unknown standing = iota
	expired
	valid
)

// find looks for the login that a credential belongs to.
func (c *Cloud) find(belongs func(Login) bool) (Login, standing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch at := slices.IndexFunc(c.logins, belongs); {
	case at < 0:
		return Login{}, unknown
	case at < len(c.logins)-1 || !c.loggedIn:
		return c.logins[at], expired
	default:
		return c.logins[at], valid
	}
}

// write replaces a file in one step, since a command may be reading it.
func (c *Cloud) write(name, text string) {
	path := filepath.Join(c.dir, name)
	err := os.WriteFile(path+".new", []byte(text), 0o700)
	if err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		c.t.Error(err)
	}
}

func (c *Cloud) writeCommands() {
	for name, script := range map[string]string{"aws": awsCommand, "gcloud": gcloudCommand, "az": azCommand} {
		c.write(name, "#!/bin/sh\n"+script)
	}
}

// The stand-in for aws prints what awscli 2.36 does, for a profile in us-east-1 that uses single sign-on.
const (
	awsOutput = `{
  "Version": 1,
  "AccessKeyId": %q,
  "SecretAccessKey": %q,
  "SessionToken": %q,
  "Expiration": %q
}
`
	awsCommand = `case "$*" in
"configure get region") echo us-east-1;;
"configure export-credentials" | "configure export-credentials --format process")
	[ -s "$0.out" ] && exec cat "$0.out"
	printf '\naws: [ERROR]: Error when retrieving token from sso: Token has expired and refresh failed\n' >&2
	exit 255;;
*) echo "aws: [ERROR]: the stand-in does not know: $*" >&2; exit 252;;
esac
`
)

// The user of gcloud has made application default credentials, as Claude Code asks, and no other login.
const gcloudCommand = `case "$*" in
"config get-value project") echo ` + Project + `;;
"auth application-default print-access-token")
	[ -s "$0.out" ] && exec cat "$0.out"
	cat >&2 <<'END'
ERROR: (gcloud.auth.application-default.print-access-token) There was a problem refreshing your current auth ` +
	`tokens: Reauthentication failed. cannot prompt during non-interactive execution.
Please run:

  $ gcloud auth application-default login

to obtain new credentials.
END
	exit 1;;
"auth print-access-token")
	echo "ERROR: (gcloud.auth.print-access-token) You do not currently have an active account selected." >&2; exit 1;;
*) echo "ERROR: (gcloud) the stand-in does not know: $*" >&2; exit 2;;
esac
`

const (
	azOutput = `{
  "accessToken": %q,
  "expiresOn": %q,
  "expires_on": %d,
  "subscription": "00000000-0000-0000-0000-000000000001",
  "tenant": "00000000-0000-0000-0000-000000000002",
  "tokenType": "Bearer"
}
`
	azCommand = `case "$*" in
"account get-access-token --scope https://ai.azure.com/.default --output json" | \
"account get-access-token --scope https://cognitiveservices.azure.com/.default --output json")
	[ -s "$0.out" ] && exec cat "$0.out"
	cat >&2 <<END
ERROR: AADSTS70043: The refresh token has expired or is invalid due to sign-in frequency checks by conditional access.
Interactive authentication is needed. Please run:
az login --scope $4
END
	exit 1;;
*) echo "ERROR: the stand-in does not know: $*" >&2; exit 2;;
esac
`
)
