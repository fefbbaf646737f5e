package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/ralph-box/ralph-box/internal/hostnet/registry"
	"github.com/ralph-box/ralph-box/internal/hostnet/webaddr"
)

const (
	cargoConfig    = "config.json"
	checksumMarker = "{sha256-checksum}"
)

// crateFile matches NAME/VERSION/download, NAME/VERSION/CHECKSUM and NAME/FILE.crate.
var crateFile = regexp.MustCompile(`^([\w-]+)/(?:(\d[\w.+-]*)/(download|[0-9a-f]{64})|[\w.+-]+\.crate)$`)

// cargoMirror stands in for the public registry, since no variable can point cargo
// at a mirror. The box asks for a crate by name and version, and the mirror's own
// download address is filled in here.
type cargoMirror struct {
	download atomic.Pointer[string] // the template in the mirror's config.json
}

// cargoRoutes serves the mirror at the public addresses, and at the one that the
// image's own configuration names.
func cargoRoutes(mirror webaddr.Place, m mask, imageURL string) []route {
	publicIndex, _ := registry.Public("cargo")
	index := route{
		kind:     "cargo",
		box:      webaddr.KnownPlace(publicIndex),
		upstream: mirror,
		shape:    cargoPath,
		cargo:    new(cargoMirror),
		mask:     m,
	}
	crates := index
	crates.box = webaddr.KnownPlace(registry.PublicCrates)
	crates.shape = crateFile.MatchString
	crates.crates = true
	crates.opaque = true
	routes := []route{index, crates}
	if imageURL != "" {
		index.box = webaddr.KnownPlace(imageURL)
		routes = append(routes, index)
	}
	return routes
}

func (h *Handler) readCargo(x *exchange, r route, rest string) error {
	template, err := h.proxy.cargoTemplate(x.r.Context(), r)
	if err != nil {
		return err
	}
	if r.crates {
		decoded, _ := url.PathUnescape(rest) // the route has matched it
		parts := crateFile.FindStringSubmatch(decoded)
		if parts[2] == "" {
			return refuse("a mirror's crates are fetched by name and version")
		}
		return h.relay(x, r, crateAddress(template, parts[1], parts[2], parts[3]))
	}
	download := strings.TrimSuffix(registry.PublicCrates, "/")
	if strings.Contains(template, checksumMarker) {
		download += "/{crate}/{version}/" + checksumMarker
	}
	x.allow(http.StatusOK, "the cargo registry")
	x.w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(x.w, `{"dl":%q}`, download)
	return nil
}

func (p *Proxy) cargoTemplate(ctx context.Context, r route) (string, error) {
	if template := r.cargo.download.Load(); template != nil {
		return *template, nil
	}
	data, err := p.readPage(ctx, r.upstream.String()+cargoConfig, 64<<10)
	if err != nil {
		return "", fmt.Errorf("reading the cargo mirror's %s: %w", cargoConfig, err)
	}
	var config struct{ DL string }
	if err := json.Unmarshal(data, &config); err != nil || config.DL == "" {
		return "", errors.New("the cargo mirror's " + cargoConfig + " names no download address")
	}
	r.cargo.download.Store(&config.DL)
	return config.DL, nil
}

func crateAddress(template, name, version, checksum string) string {
	if !strings.Contains(template, "{") {
		template = strings.TrimSuffix(template, "/") + "/{crate}/{version}/download"
	}
	var prefix string
	switch len(name) {
	case 1, 2:
		prefix = fmt.Sprint(len(name))
	case 3:
		prefix = "3/" + name[:1]
	default:
		prefix = name[:2] + "/" + name[2:4]
	}
	return strings.NewReplacer("{crate}", name, "{version}", version, checksumMarker, checksum,
		"{prefix}", prefix, "{lowerprefix}", strings.ToLower(prefix)).Replace(template)
}
