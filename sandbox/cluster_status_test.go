package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ralph-box/ralph-box/sandbox/internal/kube"
)

// The statuses are as a real node reported them.
func TestOnlyAnUndisturbedPodThatCompletedIsGreen(t *testing.T) {
	const (
		completed = `"containerStatuses": [{"name": "box",
			"state": {"terminated": {"exitCode": 0, "reason": "Completed"}}}]`
		disrupted = `"conditions": [{"type": "DisruptionTarget", "status": "True"}]`
	)
	ended := func(code int, reason string) string {
		return strings.NewReplacer(": 0", fmt.Sprint(": ", code), "Completed", reason).Replace(completed)
	}
	for name, c := range map[string]struct {
		pod, status string
		want        exitState
		err         error
	}{
		"exit 0":                {status: completed},
		"exit 3":                {status: ended(3, "Error"), want: exitState{code: 3}},
		"a child out of memory": {status: ended(0, "OOMKilled"), want: exitState{outOfMemory: true}},
		"running":               {status: `"phase": "Running"`, err: errStillRuns},
		"deleted":               {pod: `"metadata": {"deletionTimestamp": "now"},`, status: completed, err: ErrLost},
		"evicted":               {status: disrupted + "," + completed, err: ErrLost},
		"its node shut down":    {status: `"reason": "Terminated",` + completed, err: ErrLost},
		"its node crashed":      {status: ended(255, "Unknown"), err: ErrLost},
		"exit 0 for no reason":  {status: ended(0, ""), err: ErrLost},
		"over with no status":   {status: `"phase": "Succeeded"`, err: ErrLost},
		"debugged":              {pod: `"spec": {"ephemeralContainers": [{}]},`, status: completed, err: ErrLost},
		"restarted":             {status: `"initContainerStatuses": [{"restartCount": 1}],` + completed, err: ErrLost},
		"its node's disk is full": {
			status: `"reason": "Evicted", "message": "low on resource: ephemeral-storage",` + disrupted, err: ErrLost,
		},
		"over its own disk": {
			status: `"reason": "Evicted", "message": "Pod ephemeral local storage usage exceeds",` + completed,
			want:   exitState{code: 137},
		},
	} {
		var pod kube.Pod
		must(t, json.Unmarshal([]byte("{"+c.pod+`"status": {`+c.status+"}}"), &pod))
		got, err := exitOf(pod, boxContainer)
		got.complaint = ""
		if got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAServicesUserIsReadFromItsImagesAccounts(t *testing.T) {
	const passwd = "root:x:0:0::/:/bin/sh\nadmin:x:0:0::/:/bin/sh\ndb:x:70:71::/:/bin/sh\nodd:x:-1:1::/:\nshort:x\n"
	for name, want := range map[string]string{
		"db": "70:71", "db:staff": "70:50", "db:9": "70:9", "5:staff": "5:50",
		"admin": errRoot.Error(), "absent": errNoUser.Error(), "db:absent": errNoUser.Error(),
		"odd": errNoUser.Error(), "short": errNoUser.Error(),
	} {
		u, err := resolveUser(name, passwd, "staff:x:50:\n")
		got := fmt.Sprint(u.uid, ":", u.gid)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
