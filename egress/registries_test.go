package egress

import (
	"context"
	"errors"
	"net/netip"
	"testing"
)

func TestOneLineAllowsEveryRegistryOnAPrivateAddress(t *testing.T) {
	resolve := func(_ context.Context, host string) ([]netip.Addr, error) {
		switch host {
		case "pypi.org":
			return []netip.Addr{netip.MustParseAddr("44.0.0.1")}, nil
		case "sum.golang.org":
			return nil, errors.New("no such host")
		}
		return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
	}
	getenv := variables("npm_config_registry", "https://npm.corp.example:8443/all/")
	r := Registries{Kinds: []string{"go", "npm", "pypi"}, PrivateHosts: []string{"*.pythonhosted.org"}}
	found, err := r.FindPrivate(t.Context(), getenv, resolve)
	want := `private_hosts = ["*.pythonhosted.org", "npm.corp.example:8443", "proxy.golang.org"]`
	if found.Line != want {
		t.Fatalf("got %q, %v; want %q", found.Line, err, want)
	}

	r.PrivateHosts = append(r.PrivateHosts, found.Hosts...)
	found, err = r.FindPrivate(t.Context(), getenv, resolve)
	if found.Hosts != nil || found.Line != "" || err != nil {
		t.Errorf("with that line in the config: %+v, %v", found, err)
	}
}
