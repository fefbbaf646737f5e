package git

import "context"

const heldRefs = "refs/held/"

// Hold points a ref of that name at a commit, durably; "" deletes it. Nothing here removes an
// object, so the ref serves whoever looks into the repository, or runs git gc on it.
func (p *Private) Hold(ctx context.Context, name string, commit ID) error {
	ref, err := refName(heldRefs, name)
	if err != nil {
		return err
	}
	p.holding.Lock()
	defer p.holding.Unlock()
	if commit == "" {
		return p.git.write(ctx, nil, "update-ref", "-d", ref)
	}
	if err := checkIDs(commit); err != nil {
		return err
	}
	return p.git.write(ctx, nil, "update-ref", ref, string(commit))
}
