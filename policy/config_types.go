package policy

import "time"

// EnvVar is a variable that the operator passes into boxes.
type EnvVar struct {
	Name    string `json:"name"`
	Literal bool   `json:"literal"` // given as NAME=VALUE, not taken from the host
	Value   string `json:"-"`
}

// AgentSpec adds an agent CLI, or changes a built-in one; docs/reference/agents.md gives
// the meaning of each key. A nil list is one that the user left out. Load checks
// keys and types, and leaves the rest to the code that runs agents.
type AgentSpec struct {
	Binary          string            `toml:"binary"`
	BinaryEnv       string            `toml:"binary_env"`
	Version         string            `toml:"version"`
	NeedsBash       *bool             `toml:"needs_bash"`
	Provider        string            `toml:"provider"`
	Model           string            `toml:"model"`
	Format          string            `toml:"format"`
	ModelPrefixes   map[string]string `toml:"model_prefixes"`
	Args            []string          `toml:"args"`
	ModelArgs       []string          `toml:"model_args"`
	EffortArgs      []string          `toml:"effort_args"`
	TrustArgs       []string          `toml:"trust_args"`
	HookArgs        []string          `toml:"hook_args"`
	NoSearchArgs    []string          `toml:"no_search_args"`
	ExtraArgs       []string          `toml:"extra_args"`
	ResumeArgs      []string          `toml:"resume_args"`
	LastArgs        []string          `toml:"last_args"`
	Env             map[string]string `toml:"env"`
	HomeFiles       map[string]string `toml:"home_files"`
	SearchHomeFiles map[string]string `toml:"search_home_files"`
	SessionDirs     []string          `toml:"session_dirs"`
	Hosts           []string          `toml:"hosts"`
	KeyEnv          []string          `toml:"key_env"`
}

// Preset is a named list of steps.
type Preset struct {
	Steps []Step `json:"steps" toml:"steps"`
}

// StepKind says what a step is for.
type StepKind string

// The kinds of step.
const (
	KindPlan   StepKind = "plan"
	KindBuild  StepKind = "build"
	KindReview StepKind = "review"
	KindFix    StepKind = "fix"
)

// Step is one kind of pass: a prompt, what it may write, and a budget.
type Step struct {
	Name   string   `json:"name" toml:"name"`
	Kind   StepKind `json:"kind" toml:"kind"`
	Prompt string   `json:"prompt" toml:"prompt"` // text; "" means the kind's own
	Write  []string `json:"write" toml:"write"`   // globs; none means the kind's own
	Budget int      `json:"budget" toml:"budget"` // passes; 0, for build only, leaves it to the run's limits
	Agent  string   `json:"agent" toml:"agent"`
	Model  string   `json:"model" toml:"model"`
}

// Service is a container that starts beside every box, on its loopback.
// Command and Ready
// are run by sh -c in the service's container, and Init in the workspace of the box.
type Service struct {
	Name    string            `json:"name" toml:"name"`
	Alias   string            `json:"alias" toml:"alias"` // its host name; either of Name and Alias fills in the other
	Image   string            `json:"image" toml:"image"`
	User    string            `json:"user" toml:"user"` // never root
	Env     map[string]string `json:"env" toml:"env"`
	Command string            `json:"command" toml:"command"`
	Ready   string            `json:"ready" toml:"ready"`
	Init    string            `json:"init" toml:"init"`

	Args  []string          `json:"args,omitzero" toml:"args"`    // for the image's entrypoint
	Files map[string]string `json:"files,omitempty" toml:"files"` // the repository's, by their path in the service
}

// Credentials says where on the host the gateway finds secrets.
type Credentials struct {
	Providers      map[string]ProviderKey
	RegistryTokens []RegistryToken
	Headers        map[string]map[string]string // by provider, then by name; the values are secrets
}

// ProviderKey names exactly one source of a provider's key.
type ProviderKey struct {
	KeyFile    string // absolute
	KeyCommand string
}

// RegistryToken binds a token, from exactly one source, to one origin.
type RegistryToken struct {
	Origin   string `toml:"origin"`   // scheme://host[:port], in lower case
	Username string `toml:"username"` // if set, basic authentication; else a bearer token
	Variable string `toml:"variable"`
	File     string `toml:"file"` // absolute
	Command  string `toml:"command"`
}

// Notify says how the user hears from a run. Webhook is a secret.
type Notify struct {
	Webhook  string
	Shape    string // ntfy or slack
	Command  string
	PassCost float64       // tell of a pass that costs more than this; 0 is never
	Wait     time.Duration // tell of a wait longer than this; 0 is never
}

// Layer is a source of settings. A greater one takes precedence.
type Layer int

// The layers. Their numbers are stored with runs.
const (
	FromDefault Layer = iota
	FromUser
	FromProject
	FromVariable
	FromFlag
)

// Origin says where a value came from. The zero Origin is the default.
type Origin struct {
	Layer Layer  `json:"layer"`
	Where string `json:"where"`           // such as "--max-cost", "MAX_ITER" or ".ralph/box.toml:3"
	Saved bool   `json:"saved,omitempty"` // carried over from the run being resumed
}

// Machine is the administrator's policy. Load applies its ceilings. The zero
// Machine is that of a machine with no policy file, and restricts nothing.
type Machine struct {
	File      string            `json:"file"`
	Halt      bool              `json:"halt"`      // no run may start or go on
	Syslog    bool              `json:"syslog"`    // log each run's start, exceptions and end
	MaxRuns   int               `json:"max_runs"`  // runs at once; 0 is any number
	Runtime   string            `json:"runtime"`   // required, if set
	Images    []string          `json:"images"`    // nil allows any, and empty allows none
	Upstreams []string          `json:"upstreams"` // nil allows any, and empty allows none
	Forbidden []string          `json:"forbidden"` // names of exceptions
	Ceilings  map[string]string `json:"ceilings"`  // by key, spelled as for a flag
}

// Sources is what [Load] reads.
type Sources struct {
	Flags   []Flag              // in the order typed
	Getenv  func(string) string // nil means that no variable is set
	Project File                // .ralph/box.toml
	User    File                // config.toml
	Machine File                // policy.toml

	// Saved is the configuration of a run being resumed. It stands in for the
	// variables and both files, except for what is not carried over: Invocation,
	// Credentials and Notify are read from User again, and Env from Getenv.
	Saved *Config
}

// Flag is a flag as typed, in any of its spellings, with or without dashes in
// front. The Value of a boolean flag may be empty, which means true.
type Flag struct{ Name, Value string }

// File is a file's bytes, and the name to show for it. A missing file has no Data.
type File struct {
	Name string
	Data []byte
}
