package report

import (
	"maps"
	"slices"
	"time"

	"github.com/ralph-box/ralph-box/internal/record"
)

// bar is a stretch of a track, in per cent.
type bar struct{ X, Width float64 }

func barOf(from, length, whole float64) bar {
	if whole <= 0 || length <= 0 {
		return bar{}
	}
	return bar{min(99, 100*from/whole), max(1, 100*length/whole)}
}

// stretchOf returns when the first pass began, and the seconds from then to the last one's end.
func stretchOf(passes []record.Pass) (start time.Time, length float64) {
	if len(passes) == 0 {
		return start, 0
	}
	first := slices.MinFunc(passes, func(a, b record.Pass) int { return a.StartedAt.Compare(b.StartedAt) })
	last := slices.MaxFunc(passes, func(a, b record.Pass) int { return a.EndedAt.Compare(b.EndedAt) })
	return first.StartedAt, last.EndedAt.Sub(first.StartedAt).Seconds()
}

// lane is a row of the timeline. Number 0 has the passes that took every lane.
type lane struct {
	Number int
	Passes []passView
}

// lanesOf returns nil for a run that had one lane.
func lanesOf(passes []passView) (lanes []lane) {
	byLane := map[int][]passView{}
	for _, p := range passes {
		byLane[p.Lane] = append(byLane[p.Lane], p)
	}
	if len(byLane) < 2 {
		return nil
	}
	for _, number := range slices.Sorted(maps.Keys(byLane)) {
		lanes = append(lanes, lane{number, byLane[number]})
	}
	return lanes
}
