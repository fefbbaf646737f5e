package check

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/internal/project/runner"
)

// The results of older verdicts are let go, and their commands would run again.
const (
	keptVerdicts = 16 // whatever their size
	keptResults  = 100_000
)

// try is which run of a command a verdict is of.
type try int

const (
	firstTry  try = iota
	secondTry     // of one that was red
	together      // in one box with other commands, so it has no results of its own
)

// key is all that a verdict depends on.
type key struct {
	files   git.ID
	baseOf  git.ID
	command string
	only    string
	hidden  bool
	plain   bool
	try     try
}

func (c Checker) keyOf(ctx context.Context, job Job, which try) (key, error) {
	files, err := c.Boxes.Private.Edit(ctx, job.Commit)
	return key{files, job.BaseOf, job.Command, fmt.Sprint(job.Only), job.Hidden, c.Plain, which}, err
}

// Memory holds a run's verdicts. The zero Memory has none, and it is safe for concurrent use.
type Memory struct {
	mu       sync.Mutex
	verdicts map[key]Verdict
	running  map[key]chan struct{}
	byAge    []key // those with results, least recently used first
	results  int

	testsOf map[string][]runner.Test // that each verify command passed, when it last did so alone
	stale   map[string]bool          // the verify commands that fail on what has landed
}

// recall returns the verdict of a key. If there is none, and nobody is making it, it calls run.
func (m *Memory) recall(ctx context.Context, k key, run func() (Verdict, error)) (Verdict, error) {
	for {
		m.mu.Lock()
		verdict, known := m.get(k)
		done, busy := m.running[k]
		if !known && !busy {
			done = make(chan struct{})
			set(&m.running, k, done)
		}
		m.mu.Unlock()
		switch {
		case known:
			return verdict, nil
		case !busy:
			return m.make(k, done, run)
		}
		select {
		case <-done:
		case <-ctx.Done():
			return Verdict{}, ctx.Err()
		}
	}
}

func (m *Memory) make(k key, done chan struct{}, run func() (Verdict, error)) (Verdict, error) {
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.running, k)
		close(done)
	}()
	verdict, err := run()
	if err == nil && verdict.Name != setupName { // setup has a route, so it may do better another time
		m.put(k, verdict)
	}
	return verdict, err
}

func (m *Memory) get(k key) (Verdict, bool) {
	verdict, known := m.verdicts[k]
	if i := slices.Index(m.byAge, k); i >= 0 {
		m.byAge = append(slices.Delete(m.byAge, i, i+1), k)
	}
	return verdict, known
}

func (m *Memory) put(k key, verdict Verdict) {
	m.mu.Lock()
	defer m.mu.Unlock()
	set(&m.verdicts, k, verdict)
	if verdict.Tests == 0 {
		return
	}
	m.byAge = append(m.byAge, k)
	m.results += verdict.Tests
	for len(m.byAge) > keptVerdicts && m.results > keptResults {
		m.results -= m.verdicts[m.byAge[0]].Tests
		delete(m.verdicts, m.byAge[0])
		m.byAge = m.byAge[1:]
	}
}

func set[K comparable, V any](m *map[K]V, k K, v V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[k] = v
}

// Remember keeps the verdict of an [Attempt] that ran in the box from which the base was made.
func (c Checker) Remember(ctx context.Context, v Verdict) error {
	k, err := c.keyOf(ctx, v.job, firstTry)
	if err == nil {
		c.Memory.put(k, v)
	}
	return err
}

// greenVerdict returns the one by which a job has passed on these files, in any way. It is zero if there is none.
func (c Checker) greenVerdict(ctx context.Context, job Job) (Verdict, error) {
	k, err := c.keyOf(ctx, job, firstTry)
	return c.Memory.green(k), err
}

func (m *Memory) green(k key) Verdict {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, k.try = range []try{firstTry, secondTry, together} {
		if verdict := m.verdicts[k]; verdict.passed {
			return verdict
		}
	}
	return Verdict{}
}
