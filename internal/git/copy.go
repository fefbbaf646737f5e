package git

import (
	"context"
	"io"
)

// Copy takes a commit from another run's private repository. p must have its parent.
func (p *Private) Copy(ctx context.Context, from *Private, commit, parent ID) error {
	pack, err := scratchFile(p.dir)
	if err != nil {
		return err
	}
	defer pack.Close()
	if err := from.Pack(ctx, pack, commit, parent); err != nil {
		return err
	}
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return p.git.write(ctx, pack, "index-pack", "--strict", "--stdin")
}
