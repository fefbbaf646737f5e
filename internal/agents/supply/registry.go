package supply

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/hostnet"
	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
)

const (
	maxMetadata = 256 << 20
	mirrorFix   = "check the network and HTTPS_PROXY, or name a mirror (npm_config_registry for npm, " +
		"CONDA_CHANNEL_ALIAS for conda-forge)"
)

var errStalled = errors.New("the download stalled")

// npmRegistry is the host's, with no slash at its end.
func (s *Supplier) npmRegistry() (string, error) {
	address, err := registry.HostNPM(s.Getenv)
	return strings.TrimSuffix(address, "/"), err
}

// locate says where an archive is. An address that a registry gives is never used.
func (s *Supplier) locate(a archive) (*url.URL, error) {
	if a.format == condaFormat {
		channel, err := hostnet.New(s.Getenv).CondaForge()
		if err != nil {
			return nil, err
		}
		return channel.JoinPath(a.name + ".conda"), nil
	}
	base, err := s.npmRegistry()
	if err != nil {
		return nil, err
	}
	return url.Parse(base + "/" + a.name + "/-/" + a.file())
}

// askDigest takes the registry's word for a package that is not pinned.
func (s *Supplier) askDigest(ctx context.Context, r recipe, a archive) (digest, error) {
	at, err := url.Parse(r.registry + "/" + strings.Replace(a.name, "/", "%2f", 1))
	if err != nil {
		return "", err
	}
	body, err := s.get(ctx, at, a.name, "application/vnd.npm.install-v1+json, application/json")
	if err != nil {
		return "", err
	}
	defer body.Close()
	var listing struct {
		Versions map[string]struct{ Dist struct{ Integrity string } }
	}
	if err := json.NewDecoder(io.LimitReader(body, maxMetadata)).Decode(&listing); err != nil {
		return "", hint.Errorf(mirrorFix, "%s gave no list of the versions of %s: %w", at.Host, a.name, err)
	}
	release, exists := listing.Versions[a.version]
	if !exists {
		fix := fmt.Sprintf("correct `version` under [agents.%s], or remove it to get %s", r.name, releases[r.name])
		return "", hint.Errorf(fix, "there is no version %s of %s at %s", a.version, a.name, at.Host)
	}
	for integrity := range strings.FieldsSeq(release.Dist.Integrity) {
		if strings.HasPrefix(integrity, "sha512-") {
			return digest(integrity), nil
		}
	}
	return "", hint.Errorf("use a registry that gives one, or remove `version`",
		"%s gives no SHA-512 digest for %s", at.Host, a)
}

// reply is a response's body, which fails if it falls silent.
type reply struct {
	body     io.ReadCloser
	size     int64 // -1 if it is not known
	patience time.Duration
	silence  *time.Timer
	cancel   context.CancelFunc
}

func (r *reply) Read(p []byte) (int, error) {
	r.silence.Reset(r.patience)
	n, err := r.body.Read(p)
	if !r.silence.Stop() {
		return n, fmt.Errorf("%w: nothing came for %v", errStalled, r.patience)
	}
	return n, err
}

func (r *reply) Close() error {
	r.cancel()
	return r.body.Close()
}

// get names only the host in its errors, since a mirror's address may hold a password.
func (s *Supplier) get(ctx context.Context, at *url.URL, what, accept string) (*reply, error) {
	client, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, at.String(), nil)
	var response *http.Response
	if err == nil {
		request.Header.Set("Accept", accept)
		response, err = client.Do(request)
	}
	if err != nil {
		cancel()
		return nil, unreachable(at.Host, what, err)
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		cancel()
		return nil, refused(at.Host, what, response.StatusCode)
	}
	patience := cmp.Or(s.patience, time.Minute)
	return &reply{response.Body, response.ContentLength, patience, time.AfterFunc(patience, cancel), cancel}, nil
}

func unreachable(host, what string, err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	fix := mirrorFix
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		fix = "if your network has a CA of its own, name its file in SSL_CERT_FILE or NODE_EXTRA_CA_CERTS"
	}
	return hint.Errorf(fix, "cannot fetch %s from %s: %w", what, host, err)
}

func refused(host, what string, status int) error {
	fix := "try again later; or " + mirrorFix
	switch status {
	case http.StatusNotFound:
		fix = "have the mirror carry it, name a `version` that it has, or use an image that has the agent"
	case http.StatusUnauthorized, http.StatusForbidden:
		fix = "give its token under registry_tokens in your config.toml, or use an image that has the agent"
	}
	return hint.Errorf(fix, "cannot fetch %s from %s: it answered %d %s", what, host, status, http.StatusText(status))
}

// connect makes the client when it is first needed, since a token can cost a command.
func (s *Supplier) connect(ctx context.Context) (*http.Client, error) {
	if s.client != nil {
		return s.client, nil
	}
	signer := tokenSigner{next: hostnet.New(s.Getenv).Transport()}
	signer.next.DisableCompression = true // a .tgz served as gzip must keep its digest
	if s.Tokens != nil {
		byOrigin, err := s.Tokens(ctx)
		if err != nil {
			return nil, err
		}
		signer.tokens, err = registry.BindTokens(byOrigin)
		if err != nil {
			return nil, err
		}
	}
	s.client = &http.Client{Transport: signer}
	return s.client, nil
}

// tokenSigner decides for each request, so a redirect takes no token elsewhere.
type tokenSigner struct {
	next   *http.Transport
	tokens registry.Tokens
}

func (t tokenSigner) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Del("Referer") // a mirror's path may hold a token too
	if header := t.tokens.Authorization(r.URL); header != "" {
		r.Header.Set("Authorization", header)
	}
	return t.next.RoundTrip(r)
}
