package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Logged is one commit of a [Checkout.Log].
type Logged struct {
	ID      ID
	Tree    ID
	Parent  ID   // the first; "" if there is none
	Merged  []ID // the other parents
	Message string
}

// Log lists every commit that to has and from lacks, parents before children. If from is "", it lists all.
func (c *Checkout) Log(ctx context.Context, from, to ID) ([]Logged, error) {
	revs, err := revisionsSince(from, to)
	if err != nil {
		return nil, err
	}
	// Unlike git log, rev-list heeds none of the user's log.* settings. No message holds a NUL.
	out, err := c.git.filter(ctx, strings.NewReader(revs),
		"rev-list", "--topo-order", "--reverse", "--encoding=UTF-8", "--format=%x00%T %H %P%x00%B%x00", "--stdin")
	if err != nil {
		return nil, err
	}
	var log []Logged
	for record := range slices.Chunk(strings.Split(out, "\x00")[1:], 3) { // ids, message, git's own heading
		var ids []ID
		for id := range strings.FieldsSeq(record[0]) {
			ids = append(ids, ID(id))
		}
		if len(record) != 3 || len(ids) < 2 || checkIDs(ids...) != nil {
			return nil, fmt.Errorf("git rev-list printed %.80q", record[0])
		}
		commit := Logged{Tree: ids[0], ID: ids[1], Message: record[1]}
		if len(ids) > 2 {
			commit.Parent = ids[2]
			commit.Merged = ids[3:]
		}
		log = append(log, commit)
	}
	return log, nil
}
