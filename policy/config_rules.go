package policy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
)

var (
	variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	hostPattern     = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_-]{0,62})(\.[a-z0-9_][a-z0-9_-]{0,62})*$`)
	branchPattern   = regexp.MustCompile(`^[\pL\pN_][\pL\pN\pM_.+@/-]*$`)
	leavesWorkspace = regexp.MustCompile(`^[{},]*[/~]|^\{.*[{,][/~]|\.[{},]*\.|\\`)

	asName = matching(`[A-Za-z0-9][A-Za-z0-9_.-]{0,63}`,
		"a name of up to 64 letters, digits, dots, dashes and underscores")
	asModel   = matching(`[A-Za-z0-9@][A-Za-z0-9_.:/@+\[\]-]{0,199}`, "a model's id, such as sonnet")
	asImage   = matching(`[A-Za-z0-9][A-Za-z0-9_.:/@-]{0,399}`, "an image reference, such as golang:1.26")
	asPackage = matching(`[a-z0-9][a-z0-9+.-]*(:[a-z0-9]+)?(=[A-Za-z0-9.+:~-]+)?`,
		"one package's name, such as libpq-dev")
	asAlias = matching(`[a-z0-9]([a-z0-9_-]{0,61}[a-z0-9])?`, "a host name in lower case, such as db")
	asUser  = matching(`[A-Za-z0-9_][A-Za-z0-9_.-]*(:[A-Za-z0-9_][A-Za-z0-9_.-]*)?`, "USER or USER:GROUP")
)

// checkText applies the rules of all text, and then rule.
func checkText(s string, rule textRule) (string, error) {
	switch {
	case strings.TrimSpace(s) == "":
		return "", errors.New("is empty")
	case !utf8.ValidString(s):
		return "", errors.New("is not valid UTF-8")
	case strings.ContainsFunc(s, hidesText):
		return "", errors.New("holds a control character")
	}
	return rule(s)
}

// hidesText reports whether r could make approval show other than what will run.
func hidesText(r rune) bool {
	isControl := unicode.IsControl(r) && r != '\n' && r != '\t'
	isOverride := r >= '\u202a' && r <= '\u202e' // of the direction of text
	isIsolate := r >= '\u2066' && r <= '\u2069'
	return isControl || isOverride || isIsolate
}

func asText(s string) (string, error) { return s, nil }

func asLine(s string) (string, error) {
	if strings.Contains(s, "\n") {
		return "", errors.New("must be one line")
	}
	return s, nil
}

func matching(pattern, want string) textRule {
	re := regexp.MustCompile(`^(?:` + pattern + `)$`)
	return func(s string) (string, error) {
		if !re.MatchString(s) {
			return "", fmt.Errorf("%.80q is not %s", s, want)
		}
		return s, nil
	}
}

func oneOf(choices ...string) textRule {
	return func(s string) (string, error) {
		if !slices.Contains(choices, s) {
			return "", fmt.Errorf("%.40q is not one of %s", s, strings.Join(choices, ", "))
		}
		return s, nil
	}
}

func asPromise(s string) (string, error) {
	if len(s) > 200 || strings.ContainsAny(s, "<>\n") {
		return "", errors.New("must be a word or short phrase, without the <promise> tags")
	}
	return strings.TrimSpace(s), nil
}

// asBranch accepts the names that git does, less those that a shell would read as syntax.
func asBranch(s string) (string, error) {
	ok := len(s) <= 200 && branchPattern.MatchString(s) && s != "HEAD" && !strings.Contains(s, "..") &&
		!strings.HasSuffix(s, ".") && !strings.HasPrefix(s, "refs/")
	for part := range strings.SplitSeq(s, "/") {
		ok = ok && part != "" && part[0] != '.' && !strings.HasSuffix(part, ".lock")
	}
	if !ok {
		return "", fmt.Errorf("%.80q is not a branch name such as ralph/login-form", s)
	}
	return s, nil
}

// asSlug accepts a name that can follow ralph/ in a branch.
func asSlug(s string) (string, error) {
	_, err := asBranch("ralph/" + s)
	if err != nil || strings.ContainsAny(s, "/@+") || s[0] == '-' || utf8.RuneCountInString(s) > 64 {
		return "", fmt.Errorf("%.80q is not a slug such as login-form: "+
			"up to 64 letters, digits, dots, dashes and underscores", s)
	}
	return s, nil
}

func asGlob(s string) (string, error) {
	climbsOut := slices.Contains(strings.Split(s, "/"), "..")
	if !doublestar.ValidatePattern(s) || s[0] == '!' || strings.Contains(s, "\n") || climbsOut {
		return "", fmt.Errorf("%.80q is not a glob within the repository, such as migrations/**", s)
	}
	if strings.Count(s, "{") > 4 || len(s) > 512 {
		return "", errors.New("is too long a glob: split it into several")
	}
	return s, nil
}

// asWorkspaceGlob accepts a glob that names nothing outside the workspace, whichever of its {a,b} is taken.
func asWorkspaceGlob(s string) (string, error) {
	if leavesWorkspace.MatchString(s) {
		return "", fmt.Errorf("%.80q is not a glob from the repository's root, such as reports/*.xml", s)
	}
	return asGlob(s)
}

// staysInRepository refuses a path that is absolute, climbs out or enters .git,
// and a file such as .env.
func staysInRepository(s string) error {
	parts := strings.Split(strings.ToLower(s), "/")
	isAbsolute := path.IsAbs(s) || strings.HasPrefix(s, "~")
	if isAbsolute || strings.Contains(s, `\`) || slices.Contains(parts, "..") || slices.Contains(parts, ".git") {
		return fmt.Errorf("%.80q must be a path inside the repository, from its root, with forward slashes", s)
	}
	if strings.HasPrefix(path.Base(s), ".") {
		return fmt.Errorf("%.80q is a hidden file, which may hold your secrets", s)
	}
	return nil
}

// asHost accepts HOST or *.DOMAIN, with or without :PORT. A top-level domain is too wide.
func asHost(s string) (string, error) {
	bad := errors.New("must be a host such as example.com, *.example.com or example.com:8443, with no scheme or path")
	s, wildcard := strings.CutPrefix(s, "*.")
	host, port, err := net.SplitHostPort(strings.ToLower(s))
	if err != nil {
		host = strings.ToLower(s)
		port = ""
	} else if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return "", bad
	} else {
		port = strconv.FormatUint(n, 10)
	}
	host = strings.TrimSuffix(host, ".")
	addr, err := netip.ParseAddr(host)
	isAddress := err == nil && addr.Zone() == ""
	isName := len(host) <= 253 && hostPattern.MatchString(host)
	if !isAddress && !isName {
		return "", bad
	}
	if wildcard {
		if _, err := netip.ParseAddr(host); err == nil || !strings.Contains(host, ".") {
			return "", bad
		}
		host = "*." + host
	}
	if port == "" {
		return host, nil
	}
	return net.JoinHostPort(host, port), nil
}

// parseWebURL never quotes s, which may hold a secret.
func parseWebURL(s string) (*url.URL, error) {
	u, err := url.Parse(s)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, errors.New("must be a URL that begins https:// or http://")
	}
	return u, nil
}

func asWebhook(s string) (string, error) {
	_, err := parseWebURL(s)
	return s, err
}

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// asBaseURL accepts a URL that is safe to store and show, and spells it one way.
func asBaseURL(s string) (string, error) {
	u, err := parseWebURL(s)
	if err != nil {
		return "", err
	}
	if u.User != nil || strings.ContainsAny(s, "?#") {
		return "", errors.New("must hold no user name, password, query or fragment")
	}
	if parts := strings.Split(u.Path, "/"); slices.Contains(parts, "..") || slices.Contains(parts, ".") {
		return "", errors.New("must hold no . or .. in its path")
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPorts[u.Scheme])
	return strings.TrimRight(u.String(), "/"), nil
}

func asOrigin(s string) (string, error) {
	origin, err := asBaseURL(s)
	if err == nil && strings.Count(origin, "/") > 2 {
		return "", errors.New("must be a scheme and a host, with no path")
	}
	return origin, err
}
