package git

import (
	"context"
	"strings"
)

// RemoteBranches returns the tips of a remote's branches whose names begin so, as last fetched.
func (c *Checkout) RemoteBranches(ctx context.Context, remote, prefix string) (map[string]ID, error) {
	place := "refs/remotes/" + remote + "/"
	out, err := c.git.output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", place+prefix+"*")
	tips := map[string]ID{}
	for _, line := range fields(out, "\n") {
		tip, ref, _ := strings.Cut(line, " ")
		tips[strings.TrimPrefix(ref, place)] = ID(tip)
	}
	return tips, err
}
