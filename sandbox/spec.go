package sandbox

import (
	"strings"

	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/project/service"
)

const (
	labelRun   = "ralph-box.run"
	labelRole  = "ralph-box.role"
	labelOwner = "ralph-box.owner"
)

type role string

const (
	rolePrepare role = "prepare"
	roleAgent   role = "agent"
	roleCheck   role = "check"
	roleService role = "service"
)

const shmSize = 1 << 30 // browsers and databases fail in the default 64 MB

// boxSpec is all that differs from one box to the next.
type boxSpec struct {
	base     snapshot // what image holds, for a box that is made from a Base
	role     role
	image    string
	user     user
	bare     bool     // the image is not a base, so it has no guest yet
	volume   string   // mounted at the workspace
	seeds    bool     // mount the volume beside the workspace instead, to fill it
	unseeded bool     // the volume is to stay as it is, even if empty
	weighs   bool     // mount the volume read-only beside the workspace instead, to measure it
	runtime  string   // in place of the engine's
	beside   instance // the box whose network namespace a service joins
	service  string   // its name
	stocks   bool     // mount the volume beside the workspace instead, to put a base or a kit on it
	home     *home    // its lane's; nil outside one
	alone    bool     // start no services
	probes   bool     // ask which C library it has
	nameless bool     // nothing of the project's runs in it, so its user needs no name
	need     []string
	files    []service.File // for a service
	labels   map[string]string
}

func (e *Engine) labels(r role) map[string]string {
	return map[string]string{labelRun: e.cfg.Run, labelRole: string(r), labelOwner: e.cfg.Owner}
}

type requirement struct {
	name string
	met  bool
}

func unmet(fix, problem string, all []requirement) error {
	var names []string
	for _, r := range all {
		if !r.met {
			names = append(names, r.name)
		}
	}
	if names == nil {
		return nil
	}
	return hint.Errorf(fix, "%s: %s", problem, strings.Join(names, ", "))
}

// verifyRunning checks the guest's view, taken before anything else ran. A
// runtime of the operator's choice, such as gVisor, stands in for seccomp.
func verifyRunning(f *link.Facts, runtime string) error {
	const fix = "use an engine that enforces these; see `ralph-box doctor`"
	return unmet(fix, "seen from inside, the box lacks", []requirement{
		{"loopback as its only interface", len(f.Interfaces) == 0},
		{"an empty capability set", f.Capabilities == 0},
		{"no-new-privileges", f.NoNewPrivs},
		{"a seccomp filter", f.Seccomp || runtime != ""},
		{"a read-only mount of the agent", !f.WritableKit},
	})
}
