package link

// Places that only a pod has.
const (
	GuestDir     = "/ralph-box"        // holds GuestPath; read-only in every container but the one that lays it
	LaidPath     = GuestDir + "/laid"  // exists once the pod's Layout has been made
	BaseDir      = GuestDir + "/base"  // holds BasePack
	BasePack     = "pack"              // what a base has that its image lacks
	StockDir     = GuestDir + "/stock" // where a volume is mounted to be filled
	BoxContainer = "box"
	Hostname     = "ralph-box" // of every box
)

// The guest's verbs in a pod. Each follows the argument PodVerbs.
const (
	PodVerbs  = "pod"
	VerbLay   = "lay"   // print the guest's digest, and make the Layout on stdin
	VerbSeal  = "seal"  // remove the pod's network
	VerbServe = "serve" // be process 1 of the container NAME, whose link is a socket
	VerbRelay = "relay" // join stdin and stdout to the socket of the container NAME
	VerbHold  = "hold"  // be process 1 of the container in which relays run
)

// Layout is what a pod's containers mount. It is made by their user, so that it is the user's own.
type Layout struct {
	Folders []LaidFolder
	Files   []LaidFile
}

// LaidFolder is made unless it is there.
type LaidFolder struct {
	Path   string
	Shared bool // like /tmp
}

// LaidFile can be read by all.
type LaidFile struct {
	Path       string
	Data       []byte
	Executable bool
}

// Unpack lays the pack in BaseDir over the box's files.
type Unpack struct {
	Workspace bool // over the workspace too
}

// Stock puts the tar stream that follows in StockDir, as BasePack.
type Stock struct {
	Unpack bool // as its files instead
}
