// Package secrets finds the credentials in what a box would be given: a
// commit's files and message, its submodules, its LFS files and its history.
//
// It knows the shapes that [clean.FindSecrets] does, and the run's own keys
// whatever their shape. It does not open archives or decode anything but UTF-16.
// A [Finding] never holds a value.
package secrets

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/text/clean"
)

// OwnKey is the kind of a credential that the run itself uses. Nothing allows it.
const OwnKey = "the run's own key"

// A Finding is a credential in a file, or in a commit's message.
type Finding struct {
	Path   string // "" for a message
	Commit git.ID // set unless it is in a file of the commit that was asked about
	clean.Finding
}

func (f Finding) String() string {
	if f.Path == "" {
		return fmt.Sprintf("the message of commit %s (%s)", f.Commit.Short(), f.Kind)
	}
	if f.Commit != "" {
		return fmt.Sprintf("%s:%d at %s (%s)", f.Path, f.Line, f.Commit.Short(), f.Kind)
	}
	return fmt.Sprintf("%s:%d (%s)", f.Path, f.Line, f.Kind)
}

// Report is what one commit holds.
type Report struct {
	Files    int       // how many were read
	Refused  []Finding // must not enter a box
	Allowed  []Finding // in files that the operator or the project named
	Fixtures int       // in tests and examples, or under a passphrase, where they do not count
}

// A Scanner applies one run's rules. It is not safe for concurrent use.
type Scanner struct {
	allows func(path string) bool
	reader reader
	read   map[git.ID][]sighting // every object so far
}

// New returns a Scanner that also looks for ownKeys, as they are and in the spellings of [clean.New].
// allows says whether a file may hold other credentials.
func New(ownKeys []string, allows func(path string) bool) *Scanner {
	return &Scanner{allows: allows, reader: newReader(ownKeys), read: map[git.ID][]sighting{}}
}

// Commit reads a commit's files and message, with its submodules and LFS files.
func (s *Scanner) Commit(ctx context.Context, repo git.Contents, commit git.ID, extras git.Extras) (Report, error) {
	var report Report
	if err := s.tree(ctx, &report, repo, commit, ""); err != nil {
		return Report{}, err
	}
	for _, sub := range extras.Submodules {
		if err := s.tree(ctx, &report, sub.Contents(), sub.Commit, sub.Path); err != nil {
			return Report{}, fmt.Errorf("submodule %q: %w", sub.Path, err)
		}
	}
	for _, file := range extras.LFS {
		found, err := s.readLFS(ctx, file)
		if err != nil {
			return Report{}, fmt.Errorf("LFS file %q: %w", file.Path, err)
		}
		s.classify(&report, file.Path, found)
	}
	return report, nil
}

func (s *Scanner) tree(ctx context.Context, report *Report, repo git.Contents, commit git.ID, dir string) error {
	files, err := repo.Files(ctx, commit)
	if err != nil {
		return err
	}
	ids := []git.ID{commit}
	for _, file := range files {
		ids = append(ids, file.ID)
	}
	if err := s.objects(ctx, repo, ids); err != nil {
		return err
	}
	for _, f := range s.read[commit] {
		report.Refused = append(report.Refused, Finding{Commit: commit, Finding: f.Finding})
	}
	for _, file := range files {
		s.classify(report, path.Join(dir, file.Name), s.read[file.ID])
	}
	report.Files += len(files)
	return nil
}

func (s *Scanner) readLFS(ctx context.Context, file git.LFSFile) ([]sighting, error) {
	data, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer data.Close()
	return s.reader.read(ctx, data)
}

// objects reads those objects that no earlier call has.
func (s *Scanner) objects(ctx context.Context, repo git.Contents, ids []git.ID) error {
	queued := make(map[git.ID]bool, len(ids))
	ids = slices.DeleteFunc(ids, func(id git.ID) bool {
		_, known := s.read[id]
		again := queued[id]
		queued[id] = true
		return known || again
	})
	return repo.Read(ctx, ids, func(id git.ID, data io.Reader) error {
		found, err := s.reader.read(ctx, data)
		if err == nil {
			s.read[id] = found
		}
		return err
	})
}

// classify adds what a file holds to the part of the report where it belongs.
func (s *Scanner) classify(report *Report, name string, found []sighting) {
	for _, f := range found {
		switch {
		case f.Kind != OwnKey && f.harmlessIn(name):
			report.Fixtures++
		case f.Kind != OwnKey && s.allows(name):
			report.Allowed = append(report.Allowed, Finding{Path: name, Finding: f.Finding})
		default:
			report.Refused = append(report.Refused, Finding{Path: name, Finding: f.Finding})
		}
	}
}
