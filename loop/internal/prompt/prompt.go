// Package prompt writes what an agent is told.
package prompt

import (
	"cmp"
	"embed"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/loop/internal/brief"
	"github.com/ralph-box/ralph-box/loop/internal/loopfile"
	"github.com/ralph-box/ralph-box/loop/internal/phrase"
	"github.com/ralph-box/ralph-box/loop/internal/repo"
	"github.com/ralph-box/ralph-box/loop/internal/schedule"
	"github.com/ralph-box/ralph-box/policy"
)

// Bounds on the parts of a prompt, in bytes.
const (
	maxProgress   = 8 << 10
	maxGuardrails = 8 << 10
)

// DiffFile is where a reviewer finds the change.
const DiffFile = brief.BoxDir + "/change.diff"

// Concern is what a reviewer looks for. Each has a template of its name.
type Concern string

const (
	// General is the concern of a review step.
	General Concern = "review"
	blind   Concern = "blind" // its reviewer is not told what was asked
)

// FinalConcerns are those of the reviewers that --review adds at the end.
func FinalConcerns() []Concern {
	return []Concern{"acceptance", blind, "duplicated truth", "edge cases"}
}

//go:embed templates/*.md
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"fenced": phrase.Fenced,
	"join":   func(list []string) string { return strings.Join(list, ", ") },
}).ParseFS(templateFiles, "templates/*.md"))

// parts is what the templates are filled from.
type parts struct {
	Kind                                            policy.StepKind
	Opening, Check, Verify, Plan, Promise, Tests    string
	ProgressFile, GuardrailsFile, Screenshots       string
	Progress, Guardrails, Failure                   string
	Question, Answer, BlockedFile, HowToMark        string
	Told, Criteria                                  []string
	DiffFile, Asked                                 string
	Item                                            *plan.Item
	Findings, Write, Protected, Unchangeable, Specs []string
	Markdown, Registries                            bool
	Doubts                                          []record.Doubt
	HasResults                                      bool
	Target                                          int
}

func render(name string, p parts) string {
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, name, p); err != nil {
		panic(err) // the templates are fixed, and the parts are plain values
	}
	return text.String()
}

// Prompt is what an agent is told.
type Prompt struct {
	Text     string
	Standing string // the part that must outlast a compaction: the item, the check and the rules
}

// Notes are the progress notes and the guardrails, by file name, as a pass finds them.
type Notes map[string][]byte

// ReadNotes reads the notes of a snapshot whose commit is open as tree.
func ReadNotes(files loopfile.Set, tree repo.Tree, snapshot record.Snapshot) (Notes, error) {
	notes := Notes{}
	for _, name := range []string{files.Progress, files.Guardrails} {
		data, err := files.Read(tree, snapshot, name)
		if err != nil {
			return nil, err
		}
		notes[name] = data
	}
	return notes, nil
}

// Setting is what a prompt says beyond the brief and the task.
type Setting struct {
	Operator     string // the operator's own prompt
	Notes        Notes
	Unchangeable []string // places in the box where an edit cannot land
}

// ForWork is the prompt of a planner, a builder or a fixer.
func ForWork(b brief.Brief, t schedule.Task, s Setting) Prompt {
	cfg, files := b.Config, b.Files
	isData := slices.Contains([]string{".json", ".jsonl", ".yaml", ".yml"}, strings.ToLower(path.Ext(files.Plan)))
	p := parts{
		Kind: t.Step.Kind, Opening: opening(b, t.Step, s.Operator), Item: t.Item, Findings: t.Findings,
		Failure: t.Feedback, Write: t.Step.Write, Told: t.Told, Question: t.Question, Answer: t.Answer,
		Check: cfg.Work.Check, Tests: cfg.Guard.Tests, Registries: cfg.Network.AllowRegistries,
		Plan: files.Plan, Markdown: !isData, Target: cfg.Mode.TargetItems, Specs: b.Specs, HasResults: t.HadResults,
		ProgressFile: files.Progress, Progress: plan.ProgressExcerpt(s.Notes[files.Progress], maxProgress),
		GuardrailsFile: files.Guardrails, Guardrails: plan.GuardrailsExcerpt(s.Notes[files.Guardrails], maxGuardrails),
		Protected: slices.Concat(b.Gate.Protected(), files.References()), Unchangeable: s.Unchangeable,
	}
	if t.Item != nil {
		p.Verify, _ = t.VerifyFor(*t.Item)
		p.HowToMark = t.Plan().HowToMark(*t.Item)
		if t.Remaining <= 1 {
			p.Criteria = t.Plan().Criteria
		}
	}
	if t.LandedPlan == nil && cfg.Work.Prompt != "" {
		p.Promise = cfg.Work.Promise
	}
	if cfg.Agent.Screenshots {
		p.Screenshots = brief.ScreenshotDir
	}
	if b.Interactive {
		return Prompt{Standing: render("session", p)}
	}
	if t.Step.Kind == policy.KindBuild {
		p.BlockedFile = loopfile.Blocked
	}
	return Prompt{Text: render("pass", p), Standing: render("task", p)}
}

// opening is the part of the prompt that the operator or the step gives. A
// prompt file is for builders, unless it was typed for a planner alone; a
// --prompt text is the goal of any step.
func opening(b brief.Brief, step policy.Step, operator string) string {
	cfg := b.Config
	forPlanner := cfg.Mode.PlannerOnly && cfg.LayerOf(policy.KeyPromptFile) == policy.FromFlag
	usesFile := b.Files.Prompt != "" && (step.Kind == policy.KindBuild || forPlanner)
	paragraphs := []string{cmp.Or(step.Prompt, render(string(step.Kind), parts{}))}
	switch {
	case usesFile:
		paragraphs = []string{step.Prompt, operator}
	case cfg.Work.Prompt != "":
		paragraphs = append(paragraphs, "# What the operator asks", cfg.Work.Prompt)
	}
	var kept []string
	for _, paragraph := range paragraphs {
		if text := strings.TrimSpace(paragraph); text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n\n")
}

// ForReview tells a reviewer its concern and, unless it is to be blind, what was asked.
func ForReview(t schedule.Task, concern Concern) Prompt {
	if t.OrderQuestion != "" {
		text := render(schedule.OrderStep, parts{Asked: t.OrderQuestion})
		return Prompt{Text: text, Standing: text}
	}
	p := parts{DiffFile: DiffFile, Opening: cmp.Or(t.Step.Prompt, render(string(concern), parts{}))}
	if concern != blind {
		p.Asked = t.Asked
		p.Doubts = t.Doubts
	}
	text := render("reviewer", p)
	return Prompt{Text: text, Standing: text}
}

// GoOn is the Prompt for a conversation that a wait for the provider cut short.
func (p Prompt) GoOn() Prompt { return Prompt{Text: render("resume", parts{}), Standing: p.Standing} }

// Conflict tells an agent that its worktree was merged with what has landed, and where that clashed.
// earlier is what it was to be told anyway.
func Conflict(files, diff, earlier string) string {
	const mostKept = 24 << 10
	return strings.TrimSpace(render("conflict", parts{Asked: files, Failure: diff}) + "\n\n" +
		strings.ToValidUTF8(earlier[:min(len(earlier), mostKept)], ""))
}

// Meanwhile shows an agent what other items have landed since its last pass began.
func Meanwhile(diff string) string { return render("meanwhile", parts{Failure: diff}) }
