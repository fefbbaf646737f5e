package devcontainer

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

const (
	weakens  = "it would weaken the box"
	hostPath = "no host path or volume enters a box"
	noPorts  = "a box has no network, and the host opens no port"
	notAtRun = "only the create-time commands run, as setup"
)

var reasons = map[string]string{
	"initializeCommand": "it would run on the host",
	"runArgs":           weakens,
	"privileged":        weakens,
	"capAdd":            weakens,
	"securityOpt":       weakens,
	"mounts":            hostPath,
	"workspaceMount":    hostPath,
	"forwardPorts":      noPorts,
	"appPort":           noPorts,
	"postStartCommand":  notAtRun,
	"postAttachCommand": notAtRun,
	"entrypoint":        notAtRun,
	"secrets":           "no credential enters a box",
	"hostRequirements":  "a box's limits come from ralph-box's configuration",
	"userEnvProbe":      "shell profiles are not read for variables",
	"build.options":     "free-form build options could reach the host",
	"build.cacheFrom":   "builds use the engine's own cache",
}

// unremarkable are the properties that are applied, and those that only concern an editor or a
// long-lived container.
var unremarkable = strings.Fields(`image build build.dockerfile build.context build.args build.target dockerFile context
	dockerComposeFile service runServices workspaceFolder
	features overrideFeatureInstallOrder containerEnv remoteEnv containerUser remoteUser
	onCreateCommand updateContentCommand postCreateCommand
	$schema id name customizations settings extensions portsAttributes otherPortsAttributes shutdownAction waitFor
	overrideCommand updateRemoteUserUID init`)

// notes is a set of "property: reason" lines.
type notes map[string]bool

func (n notes) add(property, reason string) { n[property+": "+reason] = true }

func (n notes) sorted() []string { return slices.Sorted(maps.Keys(n)) }

// addProperties notes each property of a JSON object that asks for something and is not applied.
func (n notes) addProperties(object []byte, prefix string) {
	var properties map[string]json.RawMessage
	if json.Unmarshal(object, &properties) != nil {
		return
	}
	for name, raw := range properties {
		name = prefix + name
		if name == "build" {
			n.addProperties(raw, "build.")
		}
		empty := []string{"null", "false", `""`, "[]", "{}"}
		if slices.Contains(empty, strings.Join(strings.Fields(string(raw)), "")) ||
			slices.ContainsFunc(unremarkable, func(known string) bool { return strings.EqualFold(known, name) }) {
			continue
		}
		if reason, ok := reasons[name]; ok {
			n.add(name, reason)
		} else {
			n.add(name, "ralph-box does not know this property")
		}
	}
}
