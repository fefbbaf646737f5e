package loop

import (
	"cmp"
	"context"
	"embed"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/policy"
)

// Bounds on the parts of a prompt, in bytes.
const (
	maxItemText   = 32 << 10
	maxProgress   = 8 << 10
	maxGuardrails = 8 << 10
)

//go:embed prompts/*.md
var promptFiles embed.FS

var prompts = template.Must(template.New("").Funcs(template.FuncMap{
	"fenced": fenced,
	"join":   func(list []string) string { return strings.Join(list, ", ") },
}).ParseFS(promptFiles, "prompts/*.md"))

// promptParts is what the templates are filled from.
type promptParts struct {
	Kind                                            policy.StepKind
	Opening, Check, Verify, Plan, Promise, Tests    string
	ProgressFile, GuardrailsFile, Screenshots       string
	Progress, Guardrails, Failure                   string
	DiffFile, Asked                                 string
	Item                                            *plan.Item
	Findings, Write, Protected, Unchangeable, Specs []string
	Markdown, Registries                            bool
	Target                                          int
}

// A prompt is what an agent is told.
type prompt struct {
	text     string
	standing string // the part that must outlast a compaction: the item, the check and the rules
}

func render(name string, parts promptParts) string {
	var text strings.Builder
	if err := prompts.ExecuteTemplate(&text, name, parts); err != nil {
		panic(err) // the templates are fixed, and the parts are plain values
	}
	return text.String()
}

// fenced quotes text in a fence that it cannot close.
func fenced(text string) string {
	if len(text) > maxItemText {
		text = strings.ToValidUTF8(text[:maxItemText], "") + "\n[cut: the rest is in the file]"
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + "\n" + strings.TrimRight(text, "\r\n") + "\n" + fence
}

// opening is the part of the prompt that the operator or the step gives. A
// prompt file is for builders, unless it was typed for a planner alone; a
// --prompt text is the goal of any step.
func (r *run) opening(p *pass) string {
	parts := []string{cmp.Or(p.step.Prompt, render(string(p.step.Kind), promptParts{}))}
	forPlanner := r.cfg.Mode.PlannerOnly && r.cfg.LayerOf(policy.KeyPromptFile) == policy.FromFlag
	if r.state.Files.Prompt != "" && (p.step.Kind == policy.KindBuild || forPlanner) {
		parts = []string{p.step.Prompt, r.prompt}
	} else if r.cfg.Work.Prompt != "" {
		parts = append(parts, "# What the operator asks", r.cfg.Work.Prompt)
	}
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// composePrompt reads the notes as the pass will find them, and writes its prompt.
func (r *run) composePrompt(ctx context.Context, p *pass) (prompt, error) {
	files, open := &r.state.Files, r.checkout.Tree
	if r.private != nil { // a dry run has none
		open = r.private.Tree
	}
	p.notes = map[string][]byte{}
	tree, err := open(ctx, r.state.Work.Commit)
	if err != nil {
		return prompt{}, err
	}
	defer tree.Close()
	for _, name := range []string{files.Progress, files.Guardrails} {
		if p.notes[name], err = readIn(tree, r.state.Work, files, name); err != nil {
			return prompt{}, err
		}
	}
	return r.promptFor(p), nil
}

func (r *run) promptFor(p *pass) prompt {
	files := r.state.Files
	parts := promptParts{
		Kind: p.step.Kind, Opening: r.opening(p), Item: p.item, Check: r.cfg.Work.Check, Tests: r.cfg.Guard.Tests,
		Plan: files.Plan, Markdown: !slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(path.Ext(files.Plan))),
		ProgressFile: files.Progress, Progress: plan.ProgressExcerpt(p.notes[files.Progress], maxProgress),
		GuardrailsFile: files.Guardrails, Guardrails: plan.GuardrailsExcerpt(p.notes[files.Guardrails], maxGuardrails),
		Failure: r.state.Feedback, Write: p.step.Write, Protected: slices.Concat(r.gate.Protected(), r.references()), Specs: r.specs,
		Registries: r.cfg.Network.AllowRegistries, Target: r.cfg.Mode.TargetItems,
	}
	if r.boxes.root != nil {
		parts.Unchangeable = r.boxes.root.Unchangeable()
	}
	if p.item != nil {
		parts.Verify, _ = r.verifyFor(*p.item)
	}
	if p.step.Kind == policy.KindFix {
		parts.Findings = r.state.Cycle.Findings
	}
	if r.plan == nil && r.cfg.Work.Prompt != "" {
		parts.Promise = r.cfg.Work.Promise
	}
	if r.cfg.Agent.Screenshots {
		parts.Screenshots = screenshotDir
	}
	return prompt{render("pass", parts), render("task", parts)}
}

// reviewPrompt tells a reviewer its concern and, unless that is to be blind, what was asked.
func (r *run) reviewPrompt(p *pass, concern string) string {
	parts := promptParts{DiffFile: diffFile, Opening: cmp.Or(p.step.Prompt, render(concern, promptParts{}))}
	switch {
	case concern == "blind":
	case p.item != nil:
		parts.Asked = p.item.Text
	case r.plan == nil:
		parts.Asked = r.cfg.Work.Prompt
	default:
		var asked strings.Builder
		for i, item := range r.plan.Items {
			if r.state.Items[i].Grade != "" || r.state.Fork != r.state.Baseline && item.State == plan.Done {
				asked.WriteString(strings.TrimRight(item.Text, "\r\n") + "\n")
			}
		}
		parts.Asked = asked.String()
	}
	return render("reviewer", parts)
}
