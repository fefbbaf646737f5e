package policy

import (
	"time"

	"github.com/ralph-box/ralph-box/egress/prices"
)

// Config is everything that the operator, the project and the machine decided
// about one run. Build it with [Load]; docs/reference/configuration.md describes each key.
//
// Its JSON form is versioned, and leaves out whatever could hold a secret:
// Credentials, Notify and the values of Box.Env. Pass a stored Config to Load as
// [Sources.Saved] to get those back.
type Config struct {
	Version     int         `json:"version"`
	Work        Work        `json:"work"`
	Agent       Agent       `json:"agent"`
	Mode        Mode        `json:"mode"`
	Limits      Limits      `json:"limits"`
	Guard       Guard       `json:"guard"`
	Box         Box         `json:"box"`
	Network     Network     `json:"network"`
	Publish     Publish     `json:"publish"`
	Invocation  Invocation  `json:"invocation"`
	Machine     Machine     `json:"machine"`
	Credentials Credentials `json:"-"`
	Notify      Notify      `json:"-"`

	// Origins says where each key that is not at its default was set.
	Origins map[string]Origin `json:"origins"`
	// ProjectEntries holds, by key, the entries of lists that only the project's file gave.
	ProjectEntries map[string][]string `json:"project_entries,omitempty"`
}

// Work says what is to be done, how it is checked, and where it lands. A path
// is relative to the repository's root if the project's file gave it, and is as
// the operator typed it otherwise.
type Work struct {
	Plan          string `json:"plan"` // "" means search the usual places; see Config.UsesPlan
	Next          bool   `json:"next"`
	Prompt        string `json:"prompt"`
	PromptFile    string `json:"prompt_file"`
	Promise       string `json:"promise"`
	Check         string `json:"check"`       // "" is left for pre-flight to refuse
	FinalCheck    string `json:"final_check"` // "" means Check
	Setup         string `json:"setup"`
	Branch        string `json:"branch"`
	Name          string `json:"name"`
	RequireVerify bool   `json:"require_verify"`

	// TestResults are globs, from the workspace's root, of the JUnit XML or TAP files that the check writes.
	TestResults []string `json:"test_results,omitempty"`
}

// Agent says who does the work. An empty Name, Model or Provider is for the
// caller to choose. Name and Command are never both set.
type Agent struct {
	Name          string                  `json:"agent"`
	Command       string                  `json:"agent_cmd"`
	Model         string                  `json:"model"`
	Effort        string                  `json:"effort,omitempty"`
	MCP           bool                    `json:"mcp,omitempty"`
	Setup         bool                    `json:"agent_setup,omitempty"`
	Provider      string                  `json:"provider"` // a maker, a cloud or none
	Upstream      string                  `json:"upstream"` // see Config.ResolveUpstream
	RequireHooks  bool                    `json:"require_hooks"`
	SameSession   bool                    `json:"same_session"`
	Screenshots   bool                    `json:"screenshots"`
	HostedSearch  bool                    `json:"hosted_search"`
	AllowOverage  bool                    `json:"allow_overage"`
	Models        []string                `json:"models"` // if any, the only models allowed
	RequestFields []string                `json:"request_fields,omitempty"`
	Prices        map[string]prices.Rates `json:"prices"`
	Custom        map[string]AgentSpec    `json:"agents"`
}

// Mode says which steps a run takes; [Config.Steps] spells them out. At most one
// of BuilderOnly, PlannerOnly, PlannerThenBuilder and Preset is set.
type Mode struct {
	BuilderOnly        bool              `json:"builder_only"`
	PlannerOnly        bool              `json:"planner_only"`
	PlannerThenBuilder bool              `json:"planner_then_builder"`
	TargetItems        int               `json:"target_items"` // 0 leaves it to the planner
	Preset             string            `json:"preset"`
	Presets            map[string]Preset `json:"presets"` // without the built-in ones
	UntilGreen         bool              `json:"until_green"`
	Review             bool              `json:"review"`
	ReviewAgent        string            `json:"review_agent"`
	ReviewModel        string            `json:"review_model"`
}

// Limits are the stop conditions. Money is in US dollars. Zero means no limit,
// and only MaxPassCost, DailyCap, MaxTokensPerHour and IdleTimeout can be zero.
type Limits struct {
	MaxIterations    int           `json:"max_iterations"`
	MaxHours         float64       `json:"max_hours"`
	MaxCost          float64       `json:"max_cost"`
	MaxPassCost      float64       `json:"max_pass_cost"`
	DailyCap         float64       `json:"daily_cap"`
	MaxTokensPerHour int           `json:"max_tokens_per_hour"`
	PassTimeout      time.Duration `json:"pass_timeout"`
	CheckTimeout     time.Duration `json:"check_timeout"`
	IdleTimeout      time.Duration `json:"idle_timeout"`
	MaxNoChange      int           `json:"max_no_change"`
	MaxNoProgress    int           `json:"max_no_progress"`
	MaxAgentFailures int           `json:"max_agent_failures"`
	OnStuck          string        `json:"on_stuck"` // next or stop
	Parallel         int           `json:"parallel"` // items at once
}

// Guard holds the settings of the gate and the hidden tests.
type Guard struct {
	Protect         []string `json:"protect"`
	Unprotect       []string `json:"unprotect"`
	AllowSecrets    []string `json:"allow_secrets,omitempty"`
	Tests           string   `json:"tests"` // keep, frozen or report
	HiddenTests     string   `json:"hidden_tests"`
	MaxFileSize     int64    `json:"max_file_size"` // bytes
	MaxChangedFiles int      `json:"max_changed_files"`
}

// Box says what a box is made of and what it may use. Sizes are in bytes.
type Box struct {
	Image    string    `json:"image"`
	Packages []string  `json:"packages"`
	Memory   int64     `json:"memory"`
	CPUs     float64   `json:"cpus"` // may be more than the engine has
	Pids     int       `json:"pids"`
	MaxDisk  int64     `json:"max_disk"`
	Runtime  string    `json:"runtime"`
	Env      []EnvVar  `json:"env"`
	CopyIn   []string  `json:"copy_in"`
	Services []Service `json:"services"`

	// Toolchains are versions by name. Each replaces what is detected in the project, or adds to it.
	Toolchains     map[string]string `json:"toolchains,omitempty"`
	NoDevcontainer bool              `json:"no_devcontainer,omitempty"`

	Engine      string `json:"engine,omitempty"` // "" is Docker too
	Namespace   string `json:"namespace,omitempty"`
	HelperImage string `json:"helper_image,omitempty"`
}

// Network lists the routes besides the model's. A host is in lower case, and is
// HOST or HOST:PORT.
type Network struct {
	Registries      []string `json:"registries"` // of registry.Kinds
	AllowRegistries bool     `json:"allow_registries"`
	AllowHosts      []string `json:"allow_host"`
	SetupHosts      []string `json:"setup_host"`
	PrivateHosts    []string `json:"private_hosts"`
}

// Publish says what leaves the machine after a run. PR implies Push.
type Publish struct {
	Push   bool   `json:"push"`
	PR     bool   `json:"pr"`
	Remote string `json:"remote"`
}

// Invocation holds what concerns one command and is not carried into a resume.
type Invocation struct {
	Yes        bool   `json:"yes"`
	DryRun     bool   `json:"dry_run"`
	SinglePass bool   `json:"single_pass"`
	Item       string `json:"item,omitempty"`
	AllowDirty bool   `json:"allow_dirty"`
	Update     bool   `json:"update"`
	Detach     bool   `json:"detach"`
	Monitor    bool   `json:"monitor"`
	JSON       bool   `json:"json"`
	Verbose    bool   `json:"verbose"`
}
