package policy

import (
	"fmt"

	"github.com/ralph-box/ralph-box/internal/hint"
)

const kubernetes = "kubernetes"

var asNamespace = matching(`[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?`,
	"a namespace's name: up to 63 small letters, digits and dashes")

// OnCluster reports whether boxes are pods.
func (b Box) OnCluster() bool { return b.Engine == kubernetes }

// checkEngine refuses a cluster that cannot be used, and a flag that would leave the user thinking that one is.
func (c Config) checkEngine() error {
	if !c.Box.OnCluster() {
		for _, key := range []string{"namespace", "helper_image"} {
			if origin := c.Origins[key]; origin.sameLayer(Origin{Layer: FromFlag}) {
				return hint.Errorf("add --engine kubernetes",
					"%s is for a cluster, and the engine is Docker", origin.label(key))
			}
		}
		return nil
	}
	if c.Box.HelperImage == "" {
		return hint.Errorf("name a small image that you trust, such as busybox, with --helper-image or helper_image",
			"a cluster needs a helper image, through which each pod is given its guest and sealed")
	}
	return nil
}

// checkCluster holds the use of a cluster to the machine's policy.
func (m Machine) checkCluster(box Box) error {
	if !box.OnCluster() {
		return nil
	}
	if m.Ceilings["pids"] != "" {
		return m.refuse("use Docker", "a cluster cannot apply the ceiling on pids")
	}
	if err := m.CheckImage(box.HelperImage); err != nil {
		return fmt.Errorf("the helper image: %w", err)
	}
	return nil
}
