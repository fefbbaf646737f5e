package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
)

var asImagePattern = matching(`[A-Za-z0-9*][A-Za-z0-9_.:/@*-]{0,399}`,
	"an image reference, in which * stands for any text")

// checkAllowed holds what the configuration itself names to the machine's lists.
func (c Config) checkAllowed() error {
	var first error
	check := func(key string, err error) {
		if err != nil && first == nil {
			first = fmt.Errorf("%s: %w", c.Origins[key].label(key), err)
		}
	}
	for _, s := range allSettings {
		if s.risk != "" && s.isOn(&c) {
			check(s.key, c.Machine.CheckException(s.key))
		}
	}
	if c.Box.Image != "" {
		check("image", c.Machine.CheckImage(c.Box.Image))
	}
	for _, s := range c.Box.Services {
		check("services."+s.Name, c.Machine.CheckImage(s.Image))
	}
	// An upstream from a file is not yet known to be in force: a variable may replace it.
	if c.Origins["upstream"].Layer == FromFlag {
		check("upstream", c.Machine.CheckUpstream(c.Agent.Upstream))
	}
	return first
}

// CheckException refuses an exception that the machine forbids, or an unknown one.
func (m Machine) CheckException(name string) error {
	if !slices.Contains(exceptionNames(), name) {
		return fmt.Errorf("%q is not an exception", name)
	}
	if slices.Contains(m.Forbidden, name) {
		return m.refuse("run without it", "the exception %s is forbidden", name)
	}
	return nil
}

// CheckImage refuses an image that the machine does not list.
func (m Machine) CheckImage(ref string) error {
	matches := func(pattern string) bool {
		expr := strings.ReplaceAll(regexp.QuoteMeta(fullImageName(pattern)), `\*`, `.*`)
		ok, err := regexp.MatchString(`^`+expr+`$`, fullImageName(ref))
		return err == nil && ok
	}
	if m.Images != nil && !slices.ContainsFunc(m.Images, matches) {
		return m.refuse(fmt.Sprintf("use one of %q", m.Images), "the image %q is not among those allowed", ref)
	}
	return nil
}

// fullImageName spells out the registry and the tag that an engine assumes, so
// that a pattern for local or official images cannot match another registry's.
func fullImageName(ref string) string {
	if ref == "*" {
		return ref
	}
	host, rest, nested := strings.Cut(ref, "/")
	namesRegistry := strings.ContainsAny(host, ".:") || host == "localhost" || host != strings.ToLower(host)
	if !nested || !namesRegistry {
		host = "docker.io"
		rest = ref
	}
	if host == "docker.io" && !strings.Contains(rest, "/") {
		rest = "library/" + rest
	}
	if !strings.Contains(rest, ":") && !strings.HasSuffix(rest, "*") {
		rest += ":latest"
	}
	return host + "/" + rest
}

// CheckUpstream refuses a base URL that is not at or below one that the machine lists.
func (m Machine) CheckUpstream(baseURL string) error {
	if m.Upstreams == nil {
		return nil
	}
	url, err := asBaseURL(baseURL)
	if err != nil {
		return hint.Errorf("give a plain base URL", "the upstream %w", err)
	}
	if !slices.ContainsFunc(m.Upstreams, func(allowed string) bool { return strings.HasPrefix(url+"/", allowed+"/") }) {
		return m.refuse(fmt.Sprintf("use one of %q", m.Upstreams), "the upstream %s is not among those allowed", url)
	}
	return nil
}

// ResolveUpstream picks the base URL for model requests, and checks it against
// the machine's policy: --upstream, then fromVariable (the value of the
// provider's base-URL variable), then the user's file, then providerDefault.
func (c Config) ResolveUpstream(fromVariable, providerDefault string) (string, error) {
	url := c.Agent.Upstream
	if v := strings.TrimSpace(fromVariable); v != "" && c.Origins["upstream"].Layer != FromFlag {
		url = v
	} else if url == "" {
		url = providerDefault
	}
	url, err := asBaseURL(url)
	if err != nil {
		return "", hint.Errorf("correct the provider's base-URL variable, or give --upstream", "the upstream %w", err)
	}
	if err := c.Machine.CheckUpstream(url); err != nil {
		return "", err
	}
	return url, nil
}
