package egress

import (
	"cmp"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Route is the way to one API. One to a cloud comes from [FindRoute].
type Route struct {
	Provider Provider
	Service  Service // empty means the maker
	// Upstream is a base URL, as the service's own variable takes it. Empty means the service's own.
	Upstream   string
	Credential Credential
	// AllowPlainHTTP lets Upstream be http:// although it is not on loopback.
	AllowPlainHTTP bool

	Headers []Header // a later one replaces an earlier one of its name
	// Models are those that the run's agents use, in which * is any text. They pass
	// even with no price, and are then charged the provider's highest rates.
	Models []string
	// Pinned are a cloud's ids that the operator named, and no project did. Only they may lead to
	// another account or geography. A box asks for one by its [PlainName], and the first that fits is used.
	Pinned []string
	// Fields are request fields that the operator lets through the filter.
	Fields []string

	place    place
	unsigned bool // a server in between signs, so it may have no credential
}

// OwnAddress is the service's own base URL for the operator's region or resource, or "" if there is none.
func (r Route) OwnAddress() string {
	row, err := rowFor(r.Provider, r.Service)
	if err != nil {
		return ""
	}
	return row.ownAddress(r.place)
}

// Addresses lists every base URL that the route may use: Upstream, then those of models with a region of their own.
func (r Route) Addresses() []string {
	all := []string{cmp.Or(r.Upstream, r.OwnAddress())}
	checked, err := newRoute(r)
	if err != nil || !checked.direct {
		return all
	}
	for _, region := range slices.Sorted(maps.Values(r.place.regions)) {
		at := r.place
		at.region = region
		if address := checked.row.ownAddress(at); !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	return all
}

// Where says where requests go.
func (r Route) Where() string {
	text := strings.Join(r.Addresses(), " and ")
	if r.place.project != "" {
		text += ", in the project " + r.place.project
	}
	return text
}

// Describe says where requests go, and with what.
func (r Route) Describe() string {
	if r.Credential.Reveal() == "" {
		return r.Where() + ", with no credential"
	}
	return r.Where() + ", with the " + r.Credential.String()
}

// Check returns the error that New would give for r.
func (r Route) Check() error {
	if r.Provider == None {
		return nil
	}
	_, err := newRoute(r)
	return err
}

// route is a checked Route, and what the run has learnt of its account.
type route struct {
	Route
	row    *row
	base   string // what a target is added to
	secure bool
	direct bool // it is the service's own address
	// stopsAtHangUp says that closing a stream stops the model. Anthropic and
	// OpenAI do so; Google does not, and a cloud or a server in between may not pass it on.
	stopsAtHangUp bool

	spelt    atomic.Pointer[speltSecrets]
	history  history
	answered atomic.Bool            // a request has had an answer, of any kind
	refused  atomic.Pointer[denial] // why the service will take no more requests
	paid     atomic.Bool            // a subscription has gone into overage
	overage  atomic.Pointer[Wait]   // until when more requests would be overage
}

func newRoute(r Route) (*route, error) {
	row, err := rowFor(r.Provider, r.Service)
	if err != nil {
		return nil, err
	}
	checked := &route{Route: r, row: row}
	if err := checked.checkCredential(); err != nil {
		return nil, err
	}
	u, err := checked.parseUpstream()
	if err != nil {
		return nil, err
	}
	checked.base = row.baseOf(u)
	checked.secure = u.Scheme == "https"
	checked.direct = checked.base == row.ownBase(r.place)
	checked.stopsAtHangUp = checked.direct && row.isMaker() && row.dialect.stopsWithCall
	checked.history.init()
	return checked, nil
}

func (r *route) checkCredential() error {
	t := r.Credential.held().Latest()
	switch {
	case t.Secret == "" && !r.row.keyless && !r.unsigned:
		return hint.Errorf(r.row.keyFix, "no credential for %s", r.row.name)
	case t.AccessKeyID != "" && r.row.awsService == "":
		return hint.Errorf(r.row.keyFix, "%s cannot use the %s", r.row.name, r.Credential)
	case r.Credential.Kind == Subscription && !r.row.isMaker():
		return hint.Errorf(r.row.keyFix, "the %s is not for %s", r.Credential, r.row.name)
	}
	if err := t.Check(); err != nil {
		return hint.Errorf("copy it again, on one line", "the %s %w", r.Credential, err)
	}
	for _, h := range r.Headers {
		if err := h.check(); err != nil {
			return err
		}
	}
	return nil
}

// parseUpstream does not quote the URL, since it may hold a password.
func (r *route) parseUpstream() (*url.URL, error) {
	name, own := r.row.name, r.row.ownAddress(r.place)
	fix := "set " + r.row.urlVariable + ", or --upstream with --provider, to a URL such as " +
		cmp.Or(own, r.row.ownAddress(place{resource: "RESOURCE"}))
	address := cmp.Or(r.Upstream, own)
	if address == "" {
		return nil, hint.Errorf(fix, "no address for %s", name)
	}
	u, err := url.Parse(address)
	isWeb := err == nil && (u.Scheme == "https" || u.Scheme == "http")
	if !isWeb || u.Hostname() == "" {
		return nil, hint.Errorf(fix, "the upstream for %s is not an http or https URL", name)
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, hint.Errorf(fix, "the upstream for %s holds a user name, a query or a fragment", name)
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "http" && !r.AllowPlainHTTP && !ip.IsLoopback() && u.Hostname() != "localhost" {
		return nil, hint.Errorf("use https, or name the upstream with --upstream or in your own config",
			"the upstream %s would get the credential and the code unencrypted", u.Host)
	}
	return u, nil
}

func (r *row) baseOf(u *url.URL) string {
	path := strings.TrimRight(u.EscapedPath(), "/")
	if r.basePath != nil {
		path = r.basePath(path)
	}
	return u.Scheme + "://" + u.Host + path
}

func (r *row) ownBase(at place) string {
	u, err := url.Parse(r.ownAddress(at))
	if err != nil {
		return ""
	}
	return r.baseOf(u)
}

// env points a box's clients at origin. Behind a cloud, they see a plain API key.
func (r *route) env(origin string) []string {
	if !r.row.isMaker() {
		return r.row.dialect.env(origin, APIKey)
	}
	return r.row.dialect.env(origin, r.Credential.Kind)
}
