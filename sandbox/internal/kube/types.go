package kube

import "slices"

// The types hold only the fields that are set or read here, under the API's own names.

// Meta is an object's metadata.
type Meta struct {
	Name              string            `json:"name,omitempty"`
	UID               string            `json:"uid,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Annotations       map[string]string `json:"annotations,omitempty"`
	OwnerReferences   []Owner           `json:"ownerReferences,omitempty"`
	DeletionTimestamp string            `json:"deletionTimestamp,omitempty"`
}

// Deleted reports whether the object's removal has been asked for.
func (m Meta) Deleted() bool { return m.DeletionTimestamp != "" }

// Owner is an object whose removal removes the one that names it.
type Owner struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	UID        string `json:"uid"`
}

// Pod is a group of containers with one network namespace.
type Pod struct {
	Metadata Meta      `json:"metadata"`
	Spec     PodSpec   `json:"spec"`
	Status   PodStatus `json:"status,omitzero"`
}

// PodSpec is what a pod is to be.
type PodSpec struct {
	InitContainers      []Container `json:"initContainers,omitempty"`
	Containers          []Container `json:"containers"`
	EphemeralContainers []Container `json:"ephemeralContainers,omitempty"`
	Volumes             []Volume    `json:"volumes,omitempty"`

	RestartPolicy                 string      `json:"restartPolicy"`
	TerminationGracePeriodSeconds int         `json:"terminationGracePeriodSeconds"`
	AutomountServiceAccountToken  bool        `json:"automountServiceAccountToken"`
	EnableServiceLinks            bool        `json:"enableServiceLinks"`
	Hostname                      string      `json:"hostname,omitempty"`
	DNSPolicy                     string      `json:"dnsPolicy,omitempty"`
	DNSConfig                     DNSConfig   `json:"dnsConfig,omitzero"`
	SecurityContext               PodSecurity `json:"securityContext,omitzero"`
	RuntimeClassName              string      `json:"runtimeClassName,omitempty"`

	NodeName                  string            `json:"nodeName,omitempty"`
	NodeSelector              map[string]string `json:"nodeSelector,omitempty"`
	Affinity                  Affinity          `json:"affinity,omitzero"`
	TopologySpreadConstraints []Spread          `json:"topologySpreadConstraints,omitempty"`
}

// DNSConfig is a pod's resolv.conf.
type DNSConfig struct {
	Nameservers []string `json:"nameservers"`
}

// PodSecurity holds for all of a pod's containers.
type PodSecurity struct {
	FSGroup             int     `json:"fsGroup"`
	FSGroupChangePolicy string  `json:"fsGroupChangePolicy"`
	SeccompProfile      Profile `json:"seccompProfile"`
}

// Profile names a seccomp profile.
type Profile struct {
	Type string `json:"type"`
}

// Affinity limits the nodes that a pod may run on.
type Affinity struct {
	NodeAffinity struct {
		Required struct {
			Terms []nodeTerm `json:"nodeSelectorTerms"`
		} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	} `json:"nodeAffinity"`
}

type nodeTerm struct {
	MatchFields []fieldMatch `json:"matchFields"`
}

type fieldMatch struct {
	Key      string   `json:"key"`
	Operator string   `json:"operator"`
	Values   []string `json:"values"`
}

// OnNode has the scheduler choose one node, or none.
func OnNode(name string) (a Affinity) {
	a.NodeAffinity.Required.Terms = []nodeTerm{{[]fieldMatch{{"metadata.name", "In", []string{name}}}}}
	return a
}

// Spread is a wish about how pods are shared out.
type Spread struct {
	MaxSkew           int    `json:"maxSkew"`
	TopologyKey       string `json:"topologyKey"`
	WhenUnsatisfiable string `json:"whenUnsatisfiable"`
	LabelSelector     struct {
		MatchLabels map[string]string `json:"matchLabels"`
	} `json:"labelSelector"`
}

// OverNodes has the scheduler prefer the node that has the fewest pods with these labels.
func OverNodes(labels map[string]string) []Spread {
	s := Spread{MaxSkew: 1, TopologyKey: "kubernetes.io/hostname", WhenUnsatisfiable: "ScheduleAnyway"}
	s.LabelSelector.MatchLabels = labels
	return []Spread{s}
}

// Container is one of a pod's.
type Container struct {
	Name                     string    `json:"name"`
	Image                    string    `json:"image"`
	ImagePullPolicy          string    `json:"imagePullPolicy,omitempty"`
	Command                  []string  `json:"command,omitempty"`
	WorkingDir               string    `json:"workingDir,omitempty"`
	Resources                Resources `json:"resources,omitzero"`
	SecurityContext          Security  `json:"securityContext,omitzero"`
	VolumeMounts             []Mount   `json:"volumeMounts,omitempty"`
	TerminationMessagePolicy string    `json:"terminationMessagePolicy,omitempty"`
}

// Resources are quantities, by the resource's name.
type Resources struct {
	Requests map[string]string `json:"requests,omitempty"`
	Limits   map[string]string `json:"limits,omitempty"`
}

// Security is a container's privileges.
type Security struct {
	RunAsUser                int  `json:"runAsUser"`
	RunAsGroup               int  `json:"runAsGroup"`
	RunAsNonRoot             bool `json:"runAsNonRoot"`
	AllowPrivilegeEscalation bool `json:"allowPrivilegeEscalation"`
	Capabilities             struct {
		Add  []string `json:"add,omitempty"`
		Drop []string `json:"drop"`
	} `json:"capabilities"`
}

// Mount is a volume, or a path in it, as a container sees it.
type Mount struct {
	Name      string `json:"name"`
	MountPath string `json:"mountPath"`
	SubPath   string `json:"subPath,omitempty"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
}

// Volume is an empty folder or a claim.
type Volume struct {
	Name     string    `json:"name"`
	EmptyDir *EmptyDir `json:"emptyDir,omitempty"`
	Claim    ClaimName `json:"persistentVolumeClaim,omitzero"`
}

// EmptyDir lasts as long as its pod.
type EmptyDir struct {
	Medium    string `json:"medium,omitempty"`
	SizeLimit string `json:"sizeLimit,omitempty"`
}

// ClaimName names a Claim.
type ClaimName struct {
	Name string `json:"claimName"`
}

// PodStatus is the cluster's account of a pod.
type PodStatus struct {
	Phase                 string            `json:"phase"`
	Reason                string            `json:"reason"`
	Message               string            `json:"message"`
	Conditions            []Condition       `json:"conditions"`
	InitContainerStatuses []ContainerStatus `json:"initContainerStatuses"`
	ContainerStatuses     []ContainerStatus `json:"containerStatuses"`
}

// Condition is something that is or is not so of an object.
type Condition struct{ Type, Status, Reason, Message string }

// ContainerStatus is the node's account of a container.
type ContainerStatus struct {
	Name, Image, ImageID string
	RestartCount         int
	State                struct {
		Waiting    *struct{ Reason, Message string }
		Running    *struct{}
		Terminated *Termination
	}
}

// Termination is how a container ended.
type Termination struct {
	ExitCode        int
	Reason, Message string
}

// Condition returns the zero value for one that the pod does not have.
func (s PodStatus) Condition(kind string) Condition {
	for _, c := range s.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return Condition{}
}

// Containers lists the init containers, and then the others.
func (s PodStatus) Containers() []ContainerStatus {
	return slices.Concat(s.InitContainerStatuses, s.ContainerStatuses)
}

// Container returns the zero value for one of which the node has said nothing.
func (s PodStatus) Container(name string) ContainerStatus {
	for _, c := range s.Containers() {
		if c.Name == name {
			return c
		}
	}
	return ContainerStatus{}
}

// Over reports whether no container of the pod runs, or will.
func (s PodStatus) Over() bool { return s.Phase == "Succeeded" || s.Phase == "Failed" }

// Claim is a persistent volume's.
type Claim struct {
	Metadata Meta `json:"metadata"`
	Spec     struct {
		AccessModes []string  `json:"accessModes"`
		Resources   Resources `json:"resources"`
	} `json:"spec"`
	Status struct {
		Phase string `json:"phase"`
	} `json:"status,omitzero"`
}

// Job is used only for its deadline: it runs no pod.
type Job struct {
	Metadata Meta `json:"metadata"`
	Spec     struct {
		Parallelism             int   `json:"parallelism"`
		ActiveDeadlineSeconds   int64 `json:"activeDeadlineSeconds"`
		TTLSecondsAfterFinished int   `json:"ttlSecondsAfterFinished"`
		Template                struct {
			Spec PodSpec `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Conditions []Condition `json:"conditions"`
	} `json:"status,omitzero"`
}
