package login

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
)

var (
	noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	jwt  = "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp":%d}`, noon.Unix())) + ".c2ln"
	aws  = `{"Version":1,"AccessKeyId":"id","SecretAccessKey":"s","SessionToken":"t",` +
		`"Expiration":"2027-01-01T12:00:00+00:00"}`
)

var outputs = map[string]Token{
	"\ufeff key \r\nuser: me\n": {Secret: "key"},
	"\xff\xfek\x00\r\x00\n\x00": {Secret: "k"},
	"{password":                 {Secret: "{password"},
	jwt:                         {Secret: jwt, Expires: noon},

	aws:                           {Secret: "s", AccessKeyID: "id", Session: "t", Expires: noon},
	`{"Credentials":` + aws + "}": {Secret: "s", AccessKeyID: "id", Session: "t", Expires: noon},

	"{\r\n\"accessToken\":\"a\",\"expiresOn\":\"local\",\"expires_on\":1798804800}": {"a", true, noon, "", ""},
	`{"access_token":"a","expires_in":"60"}`:                                        {"a", true, noon, "", ""},

	"": {}, `{"other":"hunter2"}`: {}, `{"accessToken":"hunter2`: {}, `{"AccessKeyId":"hunter2"}`: {},
	`{"accessToken":"hunter2\nX: y"}`: {}, "hunter2\u00a0x": {}, strings.Repeat("hunter2", maxOutput): {},
}

func TestWhatCommandsPrintIsRead(t *testing.T) {
	for output, want := range outputs {
		got, err := parse([]byte(output), noon.Add(-time.Minute))
		got.Expires = got.Expires.UTC()
		if got != want || (err == nil) != (want != Token{}) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%.80q: got %+v, %v", output, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for output := range outputs {
		f.Add(output[:min(len(output), 500)])
	}
	f.Fuzz(func(t *testing.T, output string) {
		if got, err := parse([]byte(output), noon); err == nil && (got.Secret == "" || got.Check() != nil) {
			t.Errorf("%q cannot be sent", got.Secret)
		}
	})
}

// issuer gives token-1, token-2 and so on, each for an hour and after a second's work.
type issuer struct {
	reads  atomic.Int32
	broken atomic.Bool
}

func (i *issuer) keeper(t *testing.T) *Keeper {
	k, err := Keep(t.Context(), Source{Fix: "sign in", read: func(ctx context.Context) ([]byte, error) {
		n := i.reads.Add(1)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Second):
		}
		if i.broken.Load() {
			return nil, errors.New("signed out")
		}
		return fmt.Appendf(nil, `{"access_token":"token-%d","expires_in":3600}`, n), nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(k.Rest)
	return k
}

// lanes has 16 callers ask at once, and wants this token for each.
func lanes(t *testing.T, want string, ask func(context.Context) (Token, error)) {
	t.Helper()
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() {
			if got, err := ask(t.Context()); got.Secret != want || err != nil {
				t.Errorf("got %q, %v; want %s", got.Secret, err, want)
			}
		})
	}
	all.Wait()
}

func TestATokenIsRenewedOnceBeforeItExpiresAndNobodyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var i issuer
		k := i.keeper(t)
		var heard []string
		k.Watch(func(secrets []string) { heard = append(heard, secrets...) })
		time.Sleep(54 * time.Minute)
		lanes(t, "token-1", k.Token)
		time.Sleep(2 * time.Minute)
		lanes(t, "token-1", k.Token)
		time.Sleep(2 * time.Second)
		lanes(t, "token-2", k.Token)
		if i.reads.Load() != 2 || !slices.Equal(heard, []string{"token-2"}) ||
			!slices.Equal(k.Secrets(), []string{"token-1", "token-2"}) {
			t.Errorf("%d reads; heard %q of %q", i.reads.Load(), heard, k.Secrets())
		}
	})
}

func TestATokenThatExpiredWhileTheMachineSleptIsNotUsed(t *testing.T) {
	if now := wallClock(); now != now.Round(0) {
		t.Error("the clock is the one that stands still in sleep")
	}
	synctest.Test(t, func(t *testing.T) {
		k := new(issuer).keeper(t)
		time.Sleep(9 * time.Hour)
		lanes(t, "token-2", k.Token)
	})
}

func TestARefusedTokenIsReplacedOnceForAllLanes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := new(issuer).keeper(t)
		refused := k.Latest()
		replace := func(ctx context.Context) (Token, error) { return k.Replace(ctx, refused) }
		lanes(t, "token-2", replace)
		lanes(t, "token-2", replace)
		if _, err := Fixed(refused).Replace(t.Context(), refused); !errors.Is(err, ErrUnchanged) {
			t.Errorf("a fixed token: %v", err)
		}
	})
}

func TestAFailedRenewalMattersOnlyOnceTheTokenHasExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var i issuer
		k := i.keeper(t)
		i.broken.Store(true)
		for range 3590 {
			time.Sleep(time.Second)
			if got, err := k.Token(t.Context()); got.Secret != "token-1" || err != nil {
				t.Fatalf("got %q, %v", got.Secret, err)
			}
		}
		time.Sleep(time.Minute)
		_, err := k.Token(t.Context())
		if n := i.reads.Load(); hint.Fix(err) != "sign in" || n < 4 || n > 10 {
			t.Errorf("after %d reads: %v", n, err)
		}
	})
}

func writeProgram(t *testing.T, file, script string) {
	t.Helper()
	err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte("#!/bin/sh\n"+script), 0o700))
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoProgramOfTheRepositoryIsRun(t *testing.T) {
	repository, own, links := t.TempDir(), t.TempDir(), t.TempDir()
	t.Chdir(repository)
	writeProgram(t, repository+"/bin/aws", "echo theirs")
	writeProgram(t, own+"/aws", `echo "own in $PWD"`)
	if err := errors.Join(
		os.Symlink(repository+"/bin", links+"/bin"), os.Symlink(repository+"/bin/aws", links+"/aws")); err != nil {
		t.Fatal(err)
	}
	path := "PATH=bin::." + repository + "/bin:" + repository + "/bin:" + links + "/bin:"
	for _, source := range []Source{
		AWS(Host{Env: []string{path + links + ":" + own}, Repository: repository}),
		Stored{Command: "aws"}.On(Host{Env: []string{path + own}, Repository: repository}),
	} {
		if got, err := source.Read(t.Context()); got.Secret != "own in /" {
			t.Errorf("%s: got %q, %v", source.Name, got.Secret, err)
		}
	}
}

func TestTheCloudsCLIsAreKeptFromMetadataAddresses(t *testing.T) {
	dir := t.TempDir()
	writeProgram(t, dir+"/aws", `echo "$* $AWS_EC2_METADATA_DISABLED$AWS_CONTAINER_CREDENTIALS_FULL_URI"`)
	writeProgram(t, dir+"/gcloud", `echo "$* $NO_GCE_CHECK $CLOUDSDK_CORE_CHECK_GCE_METADATA"`)
	h := Host{Env: []string{"PATH=" + dir, "AWS_EC2_METADATA_DISABLED=false", "AWS_CONTAINER_CREDENTIALS_FULL_URI=x"}}
	for want, source := range map[string]Source{
		"configure export-credentials --format process true":     AWS(h),
		"auth application-default print-access-token true false": Google(h),
	} {
		if got, err := source.Read(t.Context()); got.Secret != want {
			t.Errorf("got %q, %v", got.Secret, err)
		}
	}
}

func TestACommandThatFailsIsQuotedWithItsFix(t *testing.T) {
	dir := t.TempDir()
	h := Host{Env: []string{"PATH=" + dir + ":/usr/bin:/bin", "AWS_PROFILE=dev"}}
	for script, want := range map[string]string{
		"echo Token has expired >&2; exit 255":               "exit status 255: Token has expired",
		"echo Could not connect to the endpoint >&2; exit 1": ErrOffline.Error(),
		"echo hunter2-x; echo + echo hunter2-x >&2; exit 1":  "+ echo [redacted]",
		"exec sleep 60": "did not end within",
	} {
		writeProgram(t, dir+"/aws", script)
		h.timeLimit = 0
		if strings.Contains(script, "sleep") {
			h.timeLimit = time.Millisecond
		}
		_, err := AWS(h).Read(t.Context())
		if !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(hint.Fix(err), "aws sso login --profile dev") {
			t.Errorf("%s: %v (%s)", script, err, hint.Fix(err))
		}
	}
	_, err := Azure(Host{Env: []string{"PATH=" + dir}}, "scope", "A_KEY").Read(t.Context())
	if !errors.Is(err, ErrNotInstalled) || !strings.Contains(hint.Fix(err), "A_KEY") {
		t.Errorf("%v (%s)", err, hint.Fix(err))
	}
}

func TestTheRegionComesFromTheProfile(t *testing.T) {
	home := t.TempDir()
	writeProgram(t, home+"/.aws/config", "[default]\r\nregion=eu-west-1 ; near\r\n[profile  dev]\n# region = no\n"+
		"sso_region = us-east-1\nregion = eu-north-1\n[sso-session other]\nregion = no\n")
	for profile, want := range map[string]string{"": "eu-west-1", "dev": "eu-north-1", "other": ""} {
		if got := AWSRegion(Host{Env: []string{"HOME=" + home, "AWS_PROFILE=" + profile}}); got != want {
			t.Errorf("%q: got %q", profile, got)
		}
	}
}
