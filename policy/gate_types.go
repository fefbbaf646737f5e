package policy

import (
	"io"

	"github.com/ralph-box/ralph-box/internal/git"
)

// Tree reads one git tree, as a [git.Tree] does.
type Tree interface {
	// List returns a directory's entries. "" is the root, and a missing directory is [fs.ErrNotExist].
	List(dir string) ([]git.Entry, error)
	// Open streams a blob. The gate may close it before its end, and holds one open at a time.
	Open(id git.ID) (io.ReadCloser, error)
}

// Diff is the work to judge: Old is the last landed commit's tree, and New the proposed one.
type Diff struct {
	Changes  []git.Change
	Old, New Tree
	// Overwrites are the added or changed paths whose merge would destroy a file that the operator's checkout ignores.
	Overwrites []string
	// Ran reports whether the check has given a result for a test of Old, by its file and its name there.
	// An empty name asks about the file as a whole, as for a script or a computed title. With tests = "keep", such
	// a test may be deleted or skipped, since running the tests will judge that. Nil means that there is no evidence.
	Ran func(path, test string) bool
}

// GateRules is what a Gate enforces. Paths are relative to the repository's root, with forward slashes.
type GateRules struct {
	// Commands define the check: the check, the final check, setup, and each trusted verify command.
	Commands []string
	// Fixed are paths that nothing lifts: the prompt file and the policy.
	Fixed []string
	// LoopFiles are paths that any pass may write (plan, progress, guardrails), even in a protected folder.
	LoopFiles []string
	// Protect adds globs to the protected paths. Unprotect lifts any but the Fixed ones.
	Protect, Unprotect []string
	// OperatorProtect is the part of Protect that only OperatorUnprotect, a part of Unprotect, lifts.
	OperatorProtect, OperatorUnprotect []string
	// HookPaths are the files and folders that the operator's git runs or obeys. HookCommands are
	// the shell text that a merge may run, whose scripts are protected too.
	HookPaths, HookCommands []string
	// Tests is "keep" (also when empty), "frozen" or "report".
	Tests string
	// MaxFileSize is in bytes; 0 means 50 MiB. MaxChangedFiles is for one Diff; 0 means 5,000.
	MaxFileSize     int64
	MaxChangedFiles int
}

// Verdict is the gate's decision. The zero value does not accept.
type Verdict struct {
	Accepted bool
	Refusals []Refusal
	Flags    []Notice // for the report, worst first; they never refuse
}

// Refusal is one reason why work may not land. Path and Reason can hold text that
// the agent chose, so clean them before showing them.
type Refusal struct {
	Rule   GateRule `json:"rule"`
	Path   string   `json:"path,omitempty"`
	Reason string   `json:"reason"`         // what is wrong and what to do, for the agent
	Lift   string   `json:"lift,omitempty"` // the configuration line that allows it, if any does
}

// GateRule names the rule behind a Refusal.
type GateRule string

// The gate's rules.
const (
	RuleNoGate       GateRule = "no_gate"          // the Gate did not come from NewGate
	RuleFixed        GateRule = "fixed"            // one of GateRules.Fixed changed; Path is spelt as there
	RuleProtected    GateRule = "protected"        // a protected path changed
	RuleCheck        GateRule = "check_definition" // something that defines the check changed
	RuleStep         GateRule = "step_scope"       // outside the step's write globs
	RuleTestDeleted  GateRule = "test_deleted"
	RuleTestSkipped  GateRule = "test_skipped"
	RuleTestFrozen   GateRule = "test_frozen"
	RuleGitlink      GateRule = "gitlink"
	RuleNestedRepo   GateRule = "nested_repository"
	RuleBadPath      GateRule = "bad_path"
	RuleCollision    GateRule = "name_collision"
	RuleSymlink      GateRule = "symlink"
	RuleFileSize     GateRule = "file_size"
	RuleOverwrite    GateRule = "overwrites_ignored"
	RuleChangedFiles GateRule = "changed_files"
)

// Notice is something that a reviewer should look at first. It never holds a secret's value.
type Notice struct {
	Kind   NoticeKind `json:"kind"`
	Path   string     `json:"path"`
	Line   int        `json:"line,omitempty"`   // secrets only, from 1
	Detail string     `json:"detail,omitempty"` // test names, where they moved, or the kind of secret
}

// NoticeKind says what a Notice is about.
type NoticeKind string

// The kinds of Notice.
const (
	NoticeTestEdited   NoticeKind = "test_edited"
	NoticeTestMoved    NoticeKind = "test_moved"
	NoticeTestDeleted  NoticeKind = "test_deleted"
	NoticeTestSkipped  NoticeKind = "test_skipped"
	NoticeRunnerConfig NoticeKind = "runner_config"
	NoticeInstall      NoticeKind = "install"
	NoticeSecret       NoticeKind = "secret"
	NoticeAgentFile    NoticeKind = "agent_file" // a page that an agent could take for its instructions
)

// worstFirst is the order of a Verdict's notices.
var worstFirst = []NoticeKind{
	NoticeSecret, NoticeInstall, NoticeAgentFile, NoticeRunnerConfig,
	NoticeTestDeleted, NoticeTestSkipped, NoticeTestEdited, NoticeTestMoved,
}

// Mention is a protected path that a text names.
type Mention struct {
	Path   string
	Reason string // why it is protected
	Lift   string // the configuration line that lifts it; empty when none does
}
