package sandbox

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/ralph-box/ralph-box/internal/guest/link"
	"github.com/ralph-box/ralph-box/internal/project/service"
	"github.com/ralph-box/ralph-box/sandbox/internal/kube"
)

// A pod's containers, in the order in which they start. Services come before the box.
// packaging/kubernetes.yaml admits this shape and no other.
const (
	layContainer   = "lay"  // of the helper image: takes the guest from the host
	sealContainer  = "seal" // of the helper image: the guest removes the pod's network
	boxContainer   = link.BoxContainer
	relayContainer = "relay" // of the helper image: carries the links, out of the box's reach
)

const (
	// awaitLayout ends the first container once the host has done its work there, or has not come for a minute.
	awaitLayout = "i=0; until [ -e " + link.LaidPath + " ]; do i=$((i+1)); [ $i -lt 600 ] || exit 125; sleep 0.1; done"
	// takeGuest is that work. Each side waits for the other's line, so head cannot read too far.
	takeGuest = `uname -m && read size && head -c "$size" >` + link.GuestPath + " && chmod 555 " + link.GuestPath +
		" && exec " + link.GuestPath + " " + link.PodVerbs + " " + link.VerbLay
)

// The pod's volumes. The first container has each of the writable ones at the root, under its name.
const (
	guestVolume   = "guest"
	scratchVolume = "scratch"
	claimVolume   = "claim"
	// claimFolder is the part of a claim that boxes see. A claim's own root belongs to root, which git would refuse.
	claimFolder = "files"
)

func guestCommand(words ...string) []string {
	return append([]string{link.GuestPath, link.PodVerbs}, words...)
}

// blueprint is a pod, and the files that its containers mount.
type blueprint struct {
	spec   kube.PodSpec
	layout link.Layout
}

// draw builds the configuration of every pod.
func (p *pod) draw() blueprint {
	c := p.cluster
	as := p.spec.user
	b := blueprint{spec: kube.PodSpec{
		RestartPolicy:                 "Never",
		TerminationGracePeriodSeconds: 1, // with 0, the pod would be gone before its processes
		Hostname:                      link.Hostname,
		DNSPolicy:                     "None",
		DNSConfig:                     kube.DNSConfig{Nameservers: []string{"127.0.0.1"}},
		SecurityContext: kube.PodSecurity{
			FSGroup: as.gid, FSGroupChangePolicy: "OnRootMismatch",
			SeccompProfile: kube.Profile{Type: "RuntimeDefault"},
		},
		RuntimeClassName:          cmp.Or(p.spec.runtime, c.cfg.Runtime),
		NodeSelector:              map[string]string{"kubernetes.io/os": "linux"},
		TopologySpreadConstraints: kube.OverNodes(map[string]string{labelRun: c.cfg.Run}),
		Volumes: []kube.Volume{
			{Name: guestVolume, EmptyDir: &kube.EmptyDir{}}, {Name: scratchVolume, EmptyDir: &kube.EmptyDir{}},
		},
	}}
	if c.info.Arch != "" {
		b.spec.NodeSelector["kubernetes.io/arch"] = c.info.Arch
	}
	if p.node != "" {
		b.spec.Affinity = kube.OnNode(p.node)
	}
	// The node's own hosts file would give the box's name the address that the seal removes.
	hosts := "127.0.0.1 localhost\n::1 localhost\n"
	for _, name := range append([]string{link.Hostname}, c.group.Names()...) {
		hosts += "127.0.0.1 " + name + "\n"
	}
	b.layFile(link.GuestDir+"/hosts", []byte(hosts), false)
	b.layFolders(false, link.VarDir, link.BaseDir, link.StockDir, link.KitsDir)

	lay := c.helper(layContainer, as, "sh", "-c", awaitLayout)
	lay.VolumeMounts = []kube.Mount{
		{Name: guestVolume, MountPath: link.GuestDir}, {Name: scratchVolume, MountPath: "/" + scratchVolume},
	}
	seal := c.helper(sealContainer, user{}, guestCommand(link.VerbSeal)...)
	seal.SecurityContext.RunAsNonRoot = false
	seal.SecurityContext.Capabilities.Add = []string{"NET_ADMIN"}

	for _, s := range p.services {
		own := b.addBox(p, s.name, s.spec.image, s.spec.user, s.accounts)
		own.VolumeMounts = append(own.VolumeMounts, b.scratch(s.name, link.Workspace, true))
		own.VolumeMounts = append(own.VolumeMounts, b.serviceFiles(s.name, s.spec.files)...)
	}
	main := b.addBox(p, boxContainer, p.image, as, p.accounts)
	if p.spec.volume == "" || p.spec.stocks {
		main.VolumeMounts = append(main.VolumeMounts, b.scratch(boxContainer, link.Workspace, false))
	}
	if p.spec.volume != "" {
		mount := b.claim(claimVolume, p.spec.volume, link.Workspace)
		if p.spec.stocks {
			mount.MountPath = link.StockDir
		}
		main.VolumeMounts = append(main.VolumeMounts, mount)
		lay.VolumeMounts = append(lay.VolumeMounts, kube.Mount{Name: claimVolume, MountPath: "/" + claimVolume})
		b.layFolders(false, path.Join("/", claimVolume, claimFolder))
	}
	for i, s := range p.stocks {
		mount := b.claim(fmt.Sprint("stock-", i), s.claim, s.at)
		mount.ReadOnly = true
		main.VolumeMounts = append(main.VolumeMounts, mount)
		b.layFolders(false, s.at)
	}
	b.spec.InitContainers = []kube.Container{lay, seal}
	b.spec.Containers = append(b.spec.Containers, c.helper(relayContainer, as, guestCommand(link.VerbHold)...))
	return b
}

// helper is a small container with no privilege, which can read the guest.
func (c *cluster) helper(name string, as user, command ...string) kube.Container {
	made := kube.Container{
		Name: name, Image: c.cfg.Cluster.HelperImage, ImagePullPolicy: "IfNotPresent",
		Command: command, WorkingDir: "/",
		TerminationMessagePolicy: "FallbackToLogsOnError",
		SecurityContext:          kube.Security{RunAsUser: as.uid, RunAsGroup: as.gid, RunAsNonRoot: true},
		VolumeMounts:             []kube.Mount{{Name: guestVolume, MountPath: link.GuestDir, ReadOnly: true}},
		Resources: kube.Resources{
			Requests: map[string]string{"cpu": "10m", "memory": "16Mi"},
			Limits:   map[string]string{"cpu": "1", "memory": "128Mi"},
		},
	}
	made.SecurityContext.Capabilities.Drop = []string{"ALL"}
	if c.cfg.Disk > 0 {
		made.Resources.Requests["ephemeral-storage"] = "1Mi"
		made.Resources.Limits["ephemeral-storage"] = "64Mi"
	}
	return made
}

// addBox adds a container whose process 1 is the guest. The result is valid until the next is added.
func (b *blueprint) addBox(p *pod, name, image string, as user, accounts *link.Accounts) *kube.Container {
	c := p.cluster
	made := c.helper(name, as, guestCommand(link.VerbServe, name)...)
	made.Image = image
	// Most of a lane's pods are waiting their turn, so each reserves only a part of what it may use.
	const reserved = 4
	memory := cmp.Or(c.cfg.Memory, 2<<30)
	made.Resources.Limits["memory"] = fmt.Sprint(memory)
	made.Resources.Requests["memory"] = fmt.Sprint(memory / reserved)
	delete(made.Resources.Limits, "cpu")
	if c.cfg.CPUs > 0 {
		made.Resources.Limits["cpu"] = fmt.Sprint(int(c.cfg.CPUs*1000), "m")
		made.Resources.Requests["cpu"] = fmt.Sprint(min(50, int(c.cfg.CPUs*1000)), "m")
	}
	if c.cfg.Disk > 0 {
		made.Resources.Limits["ephemeral-storage"] = fmt.Sprint(c.roomFor(p.base))
	}
	shm := kube.Volume{Name: name + "-shm", EmptyDir: &kube.EmptyDir{Medium: "Memory", SizeLimit: fmt.Sprint(shmSize)}}
	b.spec.Volumes = append(b.spec.Volumes, shm)
	anotherUser := name != boxContainer // it may be, and the box's user makes its folders
	made.VolumeMounts = append(made.VolumeMounts,
		kube.Mount{Name: shm.Name, MountPath: "/dev/shm"},
		kube.Mount{Name: guestVolume, MountPath: "/etc/hosts", SubPath: "hosts", ReadOnly: true},
		b.scratch(name, "/tmp", true),
		b.scratch(name, link.VarDir, anotherUser))
	b.layFolders(anotherUser, path.Join("/", scratchVolume, name, link.VarDir, "home"))
	if accounts != nil {
		made.VolumeMounts = append(made.VolumeMounts,
			b.fixedFile(name, link.PasswdPath, accounts.Passwd), b.fixedFile(name, link.GroupPath, accounts.Group))
	}
	b.spec.Containers = append(b.spec.Containers, made)
	return &b.spec.Containers[len(b.spec.Containers)-1]
}

func (b *blueprint) layFolders(shared bool, paths ...string) {
	for _, at := range paths {
		b.layout.Folders = append(b.layout.Folders, link.LaidFolder{Path: at, Shared: shared})
	}
}

func (b *blueprint) layFile(at string, data []byte, executable bool) {
	b.layout.Files = append(b.layout.Files, link.LaidFile{Path: at, Data: data, Executable: executable})
}

// scratch gives a container an empty folder.
func (b *blueprint) scratch(owner, at string, shared bool) kube.Mount {
	folder := path.Join(owner, at)
	b.layFolders(shared, path.Join("/", scratchVolume, folder))
	return kube.Mount{Name: scratchVolume, MountPath: at, SubPath: folder}
}

// fixedFile gives a container a file that it cannot change.
func (b *blueprint) fixedFile(owner, at string, data []byte) kube.Mount {
	name := owner + "-" + path.Base(at)
	b.layFile(path.Join(link.GuestDir, name), data, false)
	return kube.Mount{Name: guestVolume, MountPath: at, SubPath: name, ReadOnly: true}
}

func (b *blueprint) claim(name, claim, at string) kube.Mount {
	b.spec.Volumes = append(b.spec.Volumes, kube.Volume{Name: name, Claim: kube.ClaimName{Name: claim}})
	return kube.Mount{Name: name, MountPath: at, SubPath: claimFolder}
}

// serviceFiles mounts each of a service's files and folders that is not inside another.
func (b *blueprint) serviceFiles(owner string, files []service.File) (mounts []kube.Mount) {
	for _, f := range files {
		at := path.Join("/", f.Path)
		laid := path.Join(owner+"-files", at)
		if f.Folder {
			b.layFolders(true, path.Join("/", scratchVolume, laid))
		} else {
			b.layFile(path.Join("/", scratchVolume, laid), f.Data, f.Executable)
		}
		inside := slices.ContainsFunc(files, func(other service.File) bool {
			return other.Folder && within(path.Dir(at), path.Join("/", other.Path))
		})
		if !inside {
			mounts = append(mounts, kube.Mount{Name: scratchVolume, MountPath: at, SubPath: laid})
		}
	}
	return mounts
}
