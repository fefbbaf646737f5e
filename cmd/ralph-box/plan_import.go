package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/github"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/plan"
	"github.com/ralph-box/ralph-box/internal/ui/term"
)

// importOptions are plan import's flags.
type importOptions struct {
	labels       cli.StringSlice
	filter       github.Filter
	repo, remote string
	yes, asJSON  bool
}

// importResult is what plan import prints with --json.
type importResult struct {
	Plan  string      `json:"plan"`
	Items []plan.Item `json:"items"` // those added
}

func (h *host) planImportCommand() *cli.Command {
	var o importOptions
	return &cli.Command{
		Name:      "import",
		Usage:     "add open GitHub issues to the plan",
		ArgsUsage: "[FILE]",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "labels", Destination: &o.labels,
				Usage: "only issues with all of these `LABELS`, separated by commas"},
			&cli.StringFlag{Name: "milestone", Destination: &o.filter.Milestone,
				Usage: "only issues of the milestone with this `TITLE` or number"},
			&cli.IntFlag{Name: "limit", DefaultText: "all", Destination: &o.filter.Limit,
				Usage: "at most `N` new issues, oldest first"},
			&cli.StringFlag{Name: "remote", Value: "origin", Destination: &o.remote,
				Usage: "the git remote, by `NAME`, whose issues are read"},
			&cli.StringFlag{Name: "repo", Usage: "read the issues of `OWNER/NAME` instead", Destination: &o.repo},
			switchFlag(&o.yes, "yes", "take them all without asking"),
			jsonFlag(&o.asJSON),
		},
		Action: func(c *cli.Context) error {
			if o.filter.Limit < 0 {
				return usageError(c, "--limit is %d", o.filter.Limit)
			}
			checkout, f, err := h.editablePlan(c)
			if err != nil {
				return err
			}
			issues, err := h.newIssues(c.Context, checkout, f, o)
			if err == nil && len(issues) > 0 && !o.yes && h.canAsk() {
				issues, err = h.chooseIssues(c.Context, issues)
			}
			if err == nil {
				_, f, err = h.editablePlan(c) // as it is now, so that an edit made meanwhile is kept
			}
			if err != nil {
				return err
			}
			return h.addIssues(checkout, f, issues, o.asJSON)
		},
	}
}

// newIssues reads the open issues that neither the plan nor the archive has.
func (h *host) newIssues(
	ctx context.Context, checkout *git.Checkout, f planFile, o importOptions,
) ([]github.Issue, error) {
	client, err := h.issueClient(ctx, checkout, o)
	if err == nil {
		o.filter.Except, err = archivedIssues(checkout.Root())
	}
	if err != nil {
		return nil, refused(err)
	}
	for _, item := range f.Items {
		o.filter.Except = append(o.filter.Except, item.GitHubIssue)
	}
	for label := range strings.SplitSeq(strings.Join(o.labels.Value(), ","), ",") {
		if label := strings.TrimSpace(label); label != "" {
			o.filter.Labels = append(o.filter.Labels, label)
		}
	}
	return client.Issues(ctx, o.filter)
}

func (h *host) issueClient(ctx context.Context, checkout *git.Checkout, o importOptions) (*github.Client, error) {
	remote := o.repo
	if remote == "" {
		var err error
		remote, err = checkout.RemoteURL(ctx, o.remote)
		if err != nil {
			return nil, err
		}
	} else if !strings.Contains(remote, ":") {
		remote = "https://" + cmp.Or(h.env.Get("GH_HOST"), "github.com") + "/" + remote
	}
	repo, err := github.ParseRemote(remote)
	if err != nil {
		return nil, hint.Errorf("name it with --repo OWNER/NAME", "%w", err)
	}
	return github.ForRepo(repo, h.env.Get)
}

func (h *host) chooseIssues(ctx context.Context, issues []github.Issue) ([]github.Issue, error) {
	for _, issue := range issues {
		number := "#" + strconv.Itoa(issue.Number)
		h.log.Printf(term.Plain, "%6s  %s  %s", number, issue.Title, strings.Join(issue.Labels, ", "))
	}
	for {
		answer, err := h.ask(ctx, "Import which? [a]ll, [n]one, or their numbers:")
		if err != nil {
			return nil, errors.New("cancelled; the plan is as it was")
		}
		chosen, err := pickIssues(issues, answer)
		if err == nil {
			return chosen, nil
		}
		h.log.Printf(term.Warn, "%v", err)
	}
}

func pickIssues(issues []github.Issue, answer string) ([]github.Issue, error) {
	words := strings.Fields(strings.NewReplacer(",", " ", "#", " ").Replace(strings.ToLower(answer)))
	switch strings.Join(words, " ") {
	case "a", "all":
		return issues, nil
	case "n", "none":
		return nil, nil
	case "":
		return nil, errors.New("answer all, none, or numbers such as 12 15")
	}
	for _, word := range words {
		if !slices.ContainsFunc(issues, func(i github.Issue) bool { return strconv.Itoa(i.Number) == word }) {
			return nil, fmt.Errorf("%q is not the number of an issue in the list", word)
		}
	}
	unnamed := func(i github.Issue) bool { return !slices.Contains(words, strconv.Itoa(i.Number)) }
	return slices.DeleteFunc(slices.Clone(issues), unnamed), nil
}

func (h *host) addIssues(checkout *git.Checkout, f planFile, issues []github.Issue, asJSON bool) error {
	var drafts []plan.Draft
	for _, issue := range issues {
		drafts = append(drafts, issue.Draft())
	}
	result := importResult{Plan: f.name, Items: []plan.Item{}}
	if len(drafts) > 0 {
		data, _, err := f.Append(drafts)
		var now *plan.Plan
		if err == nil {
			now, err = plan.Parse(f.name, data)
		}
		if err != nil {
			return refused(err)
		}
		if err := writeLoopFile(checkout, f.name, data); err != nil {
			return err
		}
		for _, item := range now.Items {
			if _, had := f.Item(item.Key); !had {
				result.Items = append(result.Items, item)
			}
		}
	}
	if asJSON {
		return h.printJSON(result)
	}
	for _, item := range result.Items {
		h.out.Printf(term.Plain, "  %s%s", oneLine(item.Title), itemFacts(item))
	}
	h.out.Printf(term.Plain, "added %s to %s", term.Count(len(result.Items), "item", "items"), f.name)
	if len(result.Items) > 0 {
		h.log.Printf(term.Warn, "The agent will read the issues' text, which anyone may have written: read it first.")
	}
	return nil
}
