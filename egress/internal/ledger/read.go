package ledger

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/egress/prices"
)

func (s store) eachDay(f func(day string, lines []line) error) error {
	days, err := s.days()
	for _, day := range days {
		lines, err := s.read(day)
		if err == nil {
			err = f(day, lines)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// ifPresent is locked, for a ledger that may never have been made.
func (s store) ifPresent(f func() error) error {
	if _, err := os.Stat(string(s)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return s.locked(f)
}

// spent counts reservations only when their run has died.
func (s store) spent(l line) prices.Money {
	if l.reserved > 0 && s.live(l.run) {
		return l.settled
	}
	return l.total()
}

// Read returns what one run has spent, and what all runs spent on now's UTC day.
func Read(stateDir, run string, now time.Time) (ofRun, ofDay prices.Money, err error) {
	s := storeIn(stateDir)
	err = s.ifPresent(func() error {
		return s.eachDay(func(day string, lines []line) error {
			for _, l := range lines {
				if l.run == run {
					ofRun += s.spent(l)
				}
				if day == dayOf(now) {
					ofDay += s.spent(l)
				}
			}
			return nil
		})
	})
	return ofRun, ofDay, err
}

// Prune removes the days before yesterday in which no run is live or kept.
func Prune(stateDir string, now time.Time, keep func(run string) bool) error {
	s := storeIn(stateDir)
	return s.ifPresent(func() error {
		err := s.eachDay(func(day string, lines []line) error {
			needed := func(l line) bool { return l.run != "" && (keep(l.run) || s.live(l.run)) }
			if day >= dayOf(now.Add(-24*time.Hour)) || slices.ContainsFunc(lines, needed) {
				return nil
			}
			return os.Remove(s.path(day + daySuffix))
		})
		entries, listErr := os.ReadDir(string(s))
		for _, e := range entries {
			if run, ok := strings.CutSuffix(e.Name(), ".run"); ok && !s.live(run) {
				err = errors.Join(err, os.Remove(filepath.Join(string(s), e.Name())))
			}
		}
		return errors.Join(err, listErr)
	})
}
