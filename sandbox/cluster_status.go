package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/sandbox/internal/kube"
)

const helperFix = "name a --helper-image that has sh, head, chmod, sleep and uname, such as busybox"

var errStillRuns = errors.New("the box still runs")

// disturbed says what the cluster, or someone with rights there, has done to a pod.
// Its containers' statuses then say nothing of the work: a deleted pod can look like a success.
func disturbed(p kube.Pod) error {
	var how string
	switch disruption := p.Status.Condition("DisruptionTarget"); {
	case disruption.Status == "True":
		how = "was evicted (" + disruption.Reason + ")"
	case p.Metadata.Deleted():
		how = "was deleted"
	case p.Status.Reason != "":
		how = "was ended by its node: " + p.Status.Reason + " " + p.Status.Message
	case len(p.Spec.EphemeralContainers) > 0:
		how = "was given another container"
	case slices.ContainsFunc(p.Status.Containers(), func(c kube.ContainerStatus) bool { return c.RestartCount > 0 }):
		how = "was restarted"
	default:
		return nil
	}
	return fmt.Errorf("%w: the box's pod %s", ErrLost, strings.TrimSpace(how))
}

// overItsDisk tells the one eviction that is the pod's own doing, and would happen again.
func overItsDisk(p kube.Pod) bool {
	return p.Status.Reason == "Evicted" && p.Status.Condition("DisruptionTarget").Status != "True" &&
		strings.Contains(p.Status.Message, "ephemeral")
}

// exitOf reads how a container ended. Its message is left out, since the box can write that.
func exitOf(p kube.Pod, container string) (exitState, error) {
	if overItsDisk(p) {
		return exitState{code: 137, complaint: "the node ended it for the disk that it used"}, nil
	}
	if err := disturbed(p); err != nil {
		return exitState{}, err
	}
	end := p.Status.Container(container).State.Terminated
	switch {
	case end == nil && !p.Status.Over():
		return exitState{}, errStillRuns
	case end == nil:
		return exitState{}, fmt.Errorf("%w: the node does not say how the box ended", ErrLost)
	case end.Reason == "OOMKilled":
		return exitState{code: end.ExitCode, outOfMemory: true}, nil
	case end.Reason == "Completed" && end.ExitCode == 0, end.Reason == "Error" && end.ExitCode != 0:
		return exitState{code: end.ExitCode}, nil
	}
	return exitState{}, fmt.Errorf("%w: the node lost track of the box (%s)", ErrLost, end.Reason)
}

// startFailure says why a pod will not get as far as its link. It is nil while the pod may yet.
func (c *cluster) startFailure(p kube.Pod) error {
	if err := disturbed(p); err != nil {
		return err
	}
	for _, asked := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		if err := containerFailure(asked, p.Status.Container(asked.Name)); err != nil {
			_, ranBefore := c.pulled.Load(asked.Image)
			return mishap(ranBefore && !errors.Is(err, ErrLost), err)
		}
	}
	if p.Status.Over() {
		return fmt.Errorf("%w: the box's pod ended as it started", ErrLost)
	}
	return nil
}

func containerFailure(asked kube.Container, got kube.ContainerStatus) error {
	fix := "use an image built for the nodes' processor, and leave the box enough memory"
	switch asked.Name {
	case layContainer:
		fix = helperFix
	case sealContainer:
		fix = "use nodes and a runtime that let a pod with NET_ADMIN delete its own interfaces"
	}
	waiting := got.State.Waiting
	end := got.State.Terminated
	isInit := asked.Name == layContainer || asked.Name == sealContainer
	switch {
	case waiting != nil && strings.Contains(waiting.Reason, "Image"):
		return hint.Errorf("push it where the nodes can pull it; a private registry needs imagePullSecrets "+
			"on the namespace's default service account",
			"the cluster cannot pull %s: %s", asked.Image, waiting.Message)
	case waiting != nil && strings.HasSuffix(waiting.Reason, "Error"):
		return hint.Errorf(fix, "the container %s did not start: %s", asked.Name, waiting.Message)
	case end == nil, isInit && end.ExitCode == 0:
		return nil
	case end.ExitCode == link.ExitLinkLost || end.ExitCode == 0:
		return fmt.Errorf("%w: the box's pod gave up waiting for its link", ErrLost)
	}
	return hint.Errorf(fix, "the container %s of a box ended as it started (exit %d): %s",
		asked.Name, end.ExitCode, strings.TrimSpace(cmp.Or(end.Message, end.Reason)))
}
