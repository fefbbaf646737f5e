package scratch

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ralph-box/ralph-box/internal/record"
	"github.com/ralph-box/ralph-box/sandbox"
)

// OnCluster reports whether boxes are pods.
func (s *Stage) OnCluster() bool { return s.cluster != nil }

func (s *Stage) openCluster(ctx context.Context) (err error) {
	for i, file := range s.cluster.Kubeconfig { // runs here have another folder
		s.cluster.Kubeconfig[i], err = filepath.Abs(file)
		if err != nil {
			return err
		}
	}
	proved := *s.cluster
	proved.Prove = true
	s.engine, err = sandbox.Open(ctx, sandbox.Config{
		Cluster: &proved, Owner: "scratch", Run: record.NewID(), CacheDir: filepath.Join(s.dir, "cache"),
		Memory: 1 << 30, CPUs: 1, Disk: 1 << 30, Runtime: s.opts.Engine.Runtime,
	})
	if err == nil {
		s.onClose(s.engine.Close)
	}
	return err
}

// useCluster gives the project's user the stage's cluster.
func (p *Project) useCluster(ctx context.Context, owner string) (err error) {
	c := p.stage.cluster
	p.Env = append(p.Env, "KUBECONFIG="+strings.Join(c.Kubeconfig, string(filepath.ListSeparator)))
	p.config.Data = fmt.Appendf(nil, "engine = \"kubernetes\"\nnamespace = %q\nhelper_image = %q\n",
		c.Namespace, c.HelperImage)
	p.engine, err = sandbox.Open(ctx, sandbox.Config{Cluster: c, Owner: owner, Run: "scratch", CacheDir: p.stage.cache})
	return err
}

// DescribePod returns the cluster's own account of a box, as JSON.
func (s *Stage) DescribePod(ctx context.Context, id string) ([]byte, error) {
	return s.engine.DescribePod(ctx, id)
}
