package link

// Fixed places inside a box.
const (
	GuestPath = "/ralph-box/guest"  // owned by root, like its folder
	VarDir    = "/ralph-box/var"    // owned by the box's user
	SeedDir   = VarDir + "/seed"    // where a new worktree is mounted to be filled
	KitsDir   = "/ralph-box/agents" // holds a read-only volume for each Kit
	ScaleDir  = "/ralph-box/scale"  // where a volume is mounted to be weighed
	KitMarker = "complete"          // the last file written to a Kit's volume
	Workspace = "/workspace"
	RouteAddr = "127.0.0.1:47800" // relayed to the host while a command has a route
)

// The image's account files.
const (
	PasswdPath = "/etc/passwd"
	GroupPath  = "/etc/group"
)

// The guest's exit statuses, other than 0.
const (
	ExitRed      = 1   // no verdict command, or it failed
	ExitLinkLost = 125 // the link dropped or fell silent
)

// Request is what the host asks. Exactly one field is set.
type Request struct {
	Hello    *Hello    `json:",omitempty"`
	Import   *Import   `json:",omitempty"`
	Checkout *Checkout `json:",omitempty"`
	Settle   *Settle   `json:",omitempty"`
	Seed     bool      `json:",omitempty"` // copy the workspace to SeedDir
	Put      bool      `json:",omitempty"` // KindFile and KindData follow, then KindEnd
	Get      *Get      `json:",omitempty"`
	Run      *Run      `json:",omitempty"`
	Export   *Export   `json:",omitempty"`
	SendPack bool      `json:",omitempty"` // the pack that Export made, as KindData
	Overlay  string    `json:",omitempty"` // after a Checkout: make the workspace hold this tree, uncommitted
	Weigh    bool      `json:",omitempty"` // measure ScaleDir
	Mark     bool      `json:",omitempty"` // note the box's files, before anything changes them
	Pack     bool      `json:",omitempty"` // what has changed since Mark, as a tar stream in KindData
	Unpack   *Unpack   `json:",omitempty"`
	Stock    *Stock    `json:",omitempty"`
	Count    bool      `json:",omitempty"`
	Disk     bool      `json:",omitempty"`
	Exit     bool      `json:",omitempty"` // has no reply: the engine reports the status
}

// Reply ends a call. Everything in it is the box's word.
type Reply struct {
	Error    string    `json:",omitempty"`
	Facts    *Facts    `json:",omitempty"`
	Exported *Exported `json:",omitempty"`
	Status   int       `json:",omitempty"` // of a Run; 128+n for signal n
	Tracked  int       `json:",omitempty"` // for Count: the files in the workspace's index
	Bytes    int64     `json:",omitempty"` // for Weigh
	Free     int64     `json:",omitempty"` // for Disk: bytes free on the fullest writable disk

	// Limits that the box ran into during a Run.
	MemoryKilled  bool `json:",omitempty"`
	ProcessesFull bool `json:",omitempty"`
}

// Hello asks for Facts.
type Hello struct {
	Need []string // programs to look for
	Libc bool     // look for the C library too
	Env  bool     // report the image's environment too
	Kits []Kit    // to put on the PATH
}

// Kit is a supplied program, at KitsDir/NAME/bin/NAME.
type Kit struct {
	Name  string
	First bool // it goes before the image's own
}

// Libc is a C library. The zero value is none that is known.
type Libc struct {
	Glibc string // its version, such as 2.36
	Musl  bool
}

// Facts is how the box looks from inside, before anything else has run in it.
type Facts struct {
	UID, GID     int
	Missing      []string // of Hello.Need
	Interfaces   []string // those that are up, loopback aside
	Capabilities uint64   // the bounding set
	NoNewPrivs   bool
	Seccomp      bool
	Libc         Libc
	Env          []string `json:",omitempty"`
	EmptyKit     bool     // one of Hello.Kits has no marker
	WritableKit  bool     // one of them is not mounted read-only

	Accounts *Accounts `json:",omitempty"` // set if the user has no name
}

// Accounts is the image's account files, with entries added for the box's user.
type Accounts struct{ Passwd, Group []byte }

// Import adds the pack that follows to the box's object store.
type Import struct {
	Format string // sha1 or sha256
}

// Checkout makes Dir hold Commit, under a git folder that is made anew.
type Checkout struct {
	Dir     string // relative to the workspace; "" but for a submodule
	Format  string
	Commit  string
	From    string // the commit that Dir is known to hold; "" compares every file
	Branch  string
	Shallow []string
	Exclude []string // paths that are never exported
	Spare   bool     // fail rather than replace anything that From does not track
	Track   bool     // an Export will follow
	Rescue  bool     // likewise, of the files as an earlier box left them: none is changed
}

// Settle tidies the workspace of a box that will become a base.
type Settle struct {
	Adopt  bool     // untracked files are setup's: keep them, and never export them
	Freeze []string // tracked paths whose content in the box is not the commit's
	Seal   bool     // note what no commit can change, so that an Export reports edits to it
	Large  []string // for Seal: the files that stand in for pointers
}

// MaxGet is the longest file that Get sends whole. Of a longer one it sends a byte more.
const MaxGet = 16 << 20

// Get asks for regular files, and those under folders.
type Get struct {
	Paths []string
}

// FileHeader names a file: absolute, under "~/", or relative to the workspace.
type FileHeader struct {
	Path       string
	Executable bool `json:",omitempty"`
	Remove     bool `json:",omitempty"`
}

// Run is one command.
type Run struct {
	Argv     []string
	Env      []string
	Dir      string
	Stdin    []byte
	Route    bool  // relay RouteAddr while it runs
	Verdict  bool  // its status decides the guest's
	OwnWork  bool  // its own work counts as KindWorking too
	Shared   bool  // other commands run beside it, so nothing else is killed at its end
	Terminal *Size `json:",omitempty"` // run on a terminal fed by KindData and KindResize
}

// Size is a terminal's.
type Size struct{ Rows, Cols uint16 }

// Export turns the workspace into a tree and packs what is new in it.
type Export struct {
	Landed string // must still be in the workspace's history
}

// Exported describes the workspace after a pass.
type Exported struct {
	Tree      string
	PackSize  int64
	Messages  []string // of the commits that the agent made, oldest first
	Wrecked   string   // what was done to the git folder or its history
	Strays    []Stray
	Ignored   []string // files that the agent added although git ignores them
	NestedGit []string // folders whose .git was removed
}

// Stray is an edit that the tree does not hold.
type Stray struct {
	Path  string
	Place Place
}

// Place is why no commit can change a file.
type Place string

// The places.
const (
	SetupFile Place = "setup"
	LargeFile Place = "lfs"
	Submodule Place = "submodule"
)

func (Request) kind() Kind    { return KindRequest }
func (Reply) kind() Kind      { return KindReply }
func (FileHeader) kind() Kind { return KindFile }
func (Size) kind() Kind       { return KindResize }
