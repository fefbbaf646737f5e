package sandbox

import (
	"slices"
)

// A Feature is something that not every engine can do. Its text says what an engine that lacks it does not do.
type Feature string

// The features. Docker has them all.
const (
	BuildsImages     Feature = "build images or read devcontainers: name one that the nodes can pull"
	ReadsImageConfig Feature = "read an image's USER or ENTRYPOINT: boxes run as 1000, and a service needs `command`"
	LimitsProcesses  Feature = "apply --pids: the limit is the kubelet's podPidsLimit, which may be none"
	KillsToolsFirst  Feature = "spare the agent when memory runs out: the largest process is killed, or the whole box"
	RestartsServices Feature = "restart a service that ended while its box waited: the box counts as lost"
	AdvancesBases    Feature = "move the base forward in a long run: each box is sent all that has landed"
)

// Has reports whether the engine has a feature.
func (i Info) Has(f Feature) bool { return !slices.Contains(i.Lacks, f) }
