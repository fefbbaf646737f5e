package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

// The folders under which a box sees the two parts of a feed that restoring and adding a package need.
const (
	nuGetPackages      = "ralph-box-packages/"
	nuGetRegistrations = "ralph-box-registrations/"
)

const maxNuGetPage = 32 << 20

var nuGetFeedPath = regexp.MustCompile(
	`^(index\.json|` + nuGetPackages + `.+\.(json|nupkg|nuspec)|` + nuGetRegistrations + `.+\.json)$`).MatchString

// A nuGetFeed is any but the public one. Its index may put its parts at any address, beside calls that change it,
// so a box is given an index of ralph-box's own.
type nuGetFeed struct {
	parts atomic.Pointer[map[string]string] // the real address of each of the box's folders
}

func (h *Handler) readNuGet(x *exchange, r route, rest string) error {
	parts, err := h.proxy.nuGetParts(x.r.Context(), r)
	if err != nil {
		return passOnStatus(x, r, err)
	}
	if file, ok := strings.CutPrefix(rest, nuGetPackages); ok {
		r.opaque = true
		return h.relay(x, r, parts[nuGetPackages]+file)
	}
	page := nuGetIndex(r.box, parts)
	if file, ok := strings.CutPrefix(rest, nuGetRegistrations); ok && parts[nuGetRegistrations] != "" {
		data, err := h.proxy.readPage(x.r.Context(), parts[nuGetRegistrations]+file, maxNuGetPage)
		if err != nil {
			return passOnStatus(x, r, err)
		}
		page = r.mask.text(nuGetLinks(r.box, parts).Replace(string(data)))
	}
	x.allow(http.StatusOK, "the nuget registry")
	x.w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(x.w, page)
	return nil
}

func nuGetIndex(box webaddr.Place, parts map[string]string) string {
	const resource = `{"@type":%q,"@id":%q}`
	resources := fmt.Sprintf(resource, "PackageBaseAddress/3.0.0", box.String()+nuGetPackages)
	if parts[nuGetRegistrations] != "" {
		resources += "," + fmt.Sprintf(resource, "RegistrationsBaseUrl/3.6.0", box.String()+nuGetRegistrations)
	}
	return `{"version":"3.0.0","resources":[` + resources + `]}`
}

// nuGetLinks turns a feed's links into the box's. One part may lie inside the other, so the longer goes first.
func nuGetLinks(box webaddr.Place, parts map[string]string) *strings.Replacer {
	first, second := nuGetPackages, nuGetRegistrations
	if len(parts[first]) < len(parts[second]) {
		first, second = second, first
	}
	return strings.NewReplacer(parts[first], box.String()+first, parts[second], box.String()+second)
}

func (p *Proxy) nuGetParts(ctx context.Context, r route) (map[string]string, error) {
	if parts := r.nuGet.parts.Load(); parts != nil {
		return *parts, nil
	}
	data, err := p.readPage(ctx, r.upstream.String()+registry.NuGetIndex, 1<<20)
	if err != nil {
		return nil, err
	}
	var index struct {
		Resources []struct {
			Address string `json:"@id"`
			Type    string `json:"@type"`
		}
	}
	_ = json.Unmarshal(data, &index) // a resource of another form does not spoil the rest
	byType := map[string]string{}
	for _, resource := range index.Resources {
		at, err := webaddr.ParsePlace(resource.Address)
		if err == nil && (at.Scheme == "https" || r.upstream.Scheme == "http") {
			byType[resource.Type] = at.String()
		}
	}
	parts := map[string]string{nuGetPackages: byType["PackageBaseAddress/3.0.0"]}
	if parts[nuGetPackages] == "" {
		return nil, errors.New("the nuget feed's " + registry.NuGetIndex + " names no https address for its packages")
	}
	for _, release := range []string{"", "/3.0.0-beta", "/3.0.0-rc", "/3.4.0", "/3.6.0", "/Versioned"} {
		if address := byType["RegistrationsBaseUrl"+release]; address != "" {
			parts[nuGetRegistrations] = address // later ones list more versions
		}
	}
	r.nuGet.parts.Store(&parts)
	return parts, nil
}
