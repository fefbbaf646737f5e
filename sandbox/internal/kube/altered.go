package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// clustersOwn are the fields of a pod's spec that a cluster may set as it likes, since none reaches into the pod.
var clustersOwn = strings.Fields(`
	schedulerName schedulingGates priority priorityClassName preemptionPolicy tolerations nodeSelector affinity
	topologySpreadConstraints overhead activeDeadlineSeconds imagePullSecrets serviceAccount serviceAccountName
	containers.imagePullPolicy containers.terminationMessagePath
	initContainers.imagePullPolicy initContainers.terminationMessagePath`)

// CreatePod also lists the fields in which the stored pod's spec is not the one that was sent.
// Those that the types here lack count too. The caller must delete a pod that it will not use.
func (c *Client) CreatePod(ctx context.Context, pod Pod) (made Pod, altered []string, err error) {
	stored, err := call[json.RawMessage](ctx, c, c.Pods.creation(pod))
	if err != nil {
		return made, nil, err
	}
	if err := json.Unmarshal(stored, &made); err != nil {
		return made, nil, err
	}
	altered, err = alterations(pod, stored)
	return made, altered, err
}

func alterations(pod Pod, stored []byte) ([]string, error) {
	sent, err := json.Marshal(pod)
	if err != nil {
		return nil, err
	}
	var want, got struct{ Spec any }
	if err := json.Unmarshal(sent, &want); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(stored, &got); err != nil {
		return nil, err
	}
	found := differences("", want.Spec, got.Spec)
	slices.Sort(found)
	return slices.Compact(found), nil
}

// differences compares two JSON values. A path leaves out the indexes of lists.
func differences(path string, want, got any) (found []string) {
	if slices.Contains(clustersOwn, path) {
		return nil
	}
	switch want := want.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		if !ok {
			return []string{path}
		}
		either := maps.Clone(want)
		maps.Copy(either, fields)
		for key := range either {
			found = append(found, differences(strings.TrimPrefix(path+"."+key, "."), want[key], fields[key])...)
		}
		return found
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			return []string{path}
		}
		for i := range want {
			found = append(found, differences(path, want[i], items[i])...)
		}
		return found
	}
	isQuantity := strings.Contains(path, ".resources.") || strings.HasSuffix(path, ".sizeLimit")
	if want == got || (isQuantity && sameQuantity(want, got)) {
		return nil
	}
	return []string{path}
}

// sameQuantity allows for the server's own spelling, such as 1 for 1000m.
func sameQuantity(want, got any) bool {
	a, errA := resource.ParseQuantity(fmt.Sprint(want))
	b, errB := resource.ParseQuantity(fmt.Sprint(got))
	return errA == nil && errB == nil && a.Cmp(b) == 0
}
