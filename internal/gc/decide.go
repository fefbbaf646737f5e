// Package gc removes what a user's dead runs left on the engine and in the state folder.
//
// It never removes anything of a live run or of another owner, a base in use, or
// a branch. A record that holds work found nowhere else stays, unless forced.
// When in doubt it keeps. A run may start or resume while it works: the engine is
// listed before the records are read, each removal is decided again just before
// it is done, and a record is removed under its lock.
package gc

import (
	"time"

	"github.com/ralph-box/ralph-box/sandbox"
)

const (
	// MaxAge is how long a record is kept after its run last updated it.
	MaxAge = 30 * 24 * time.Hour
	// grace covers a command that has made a draft or a container, and not yet locked or started it.
	grace = time.Minute
)

// Kind is a kind of Entry: a [sandbox.Kind], or one of these.
type Kind string

// The kinds that are in the state folder.
const (
	Record Kind = "record"
	Draft  Kind = "draft"
)

// Entry is something that gc has judged.
type Entry struct {
	Kind   Kind   `json:"kind"`
	ID     string `json:"id"`
	Run    string `json:"run_id"`
	Size   int64  `json:"bytes"`
	Reason string `json:"reason"`
}

// run is what gc knows of a record or a draft.
type run struct {
	draft   bool
	alive   bool
	base    string // the image that it works from; "" until it has settled on one
	touched time.Time
	holds   string // work that is nowhere else, in words
}

// world is all that a decision rests on.
type world struct {
	now     time.Time
	force   bool
	runs    map[string]run  // by id
	running map[string]bool // the runs that have a running container
}

type verdict struct {
	remove bool
	reason string // "" for what is kept as a matter of course
}

// started is the time in a run's id, or zero.
func started(id string) time.Time {
	const layout = "20060102-150405"
	t, _ := time.Parse(layout, id[:min(len(id), len(layout))])
	return t
}

// live reports whether a process stands behind a run. Some commands, such as
// doctor, have boxes and hold no lock.
func (w world) live(id string) bool {
	if r, recorded := w.runs[id]; recorded {
		return r.alive
	}
	return w.running[id] || w.now.Sub(started(id)).Abs() < grace
}

func (w world) decideResource(r sandbox.Resource) verdict {
	if w.live(r.Run) {
		return verdict{false, "its run is live"}
	}
	if r.Kind != sandbox.BaseImage {
		return verdict{true, "its run is over"}
	}
	unsettled := false
	for _, other := range w.runs {
		if other.alive && other.base == r.ID {
			return verdict{false, "a live run uses it"}
		}
		unsettled = unsettled || (other.alive && other.base == "")
	}
	for id := range w.running {
		_, recorded := w.runs[id]
		unsettled = unsettled || !recorded
	}
	if unsettled {
		return verdict{false, "a live run may be about to use it"}
	}
	return verdict{true, "no live run uses it"}
}

func (w world) decideRecord(r run) verdict {
	age := w.now.Sub(r.touched)
	switch {
	case r.alive || age < grace:
		return verdict{}
	case r.draft:
		return verdict{true, "a crash left it"}
	case age <= MaxAge:
		return verdict{}
	case r.holds == "":
		return verdict{true, "older than 30 days"}
	case w.force:
		return verdict{true, "forced, although it " + r.holds}
	default:
		return verdict{false, "it " + r.holds + "; --force removes it"}
	}
}
