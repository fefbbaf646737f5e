package preflight

import (
	"context"
	"errors"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Amend is the pre-flight of a change to an ended run's branch that needs the check, and no agent.
// The Findings are Ready unless there is an error, and have no agents in their brief.
func Amend(ctx context.Context, h Host, id string) (Findings, error) {
	r := &runCheck{inspection: &inspection{Host: h, label: id}, resumed: true}
	err := r.prepareToAmend(ctx)
	found := r.findings()
	if err == nil {
		found.Ready = r.ready()
	}
	return found, err
}

func (r *runCheck) prepareToAmend(ctx context.Context) error {
	if err := r.openStore(); err != nil {
		return err
	}
	if err := r.reopenRecord(); err != nil {
		return err
	}
	if !r.state.Approved {
		return hint.Errorf("edit the plan", "run %s never began", r.label)
	}
	if r.checkRepository(ctx) {
		r.work.check(ctx)
	}
	r.checkKillSwitch()
	if err := r.table.refusal(); err != nil {
		return err
	}
	if end, err := r.openRecord(ctx); end != nil {
		return errors.New(end.Detail)
	} else if err != nil {
		return err
	}
	maker, err := r.baseMakerWithoutModel(ctx, ledgerEntry{spent: r.recordedCost(), estimated: r.found.EstimatedUSD})
	if err != nil {
		return err
	}
	r.gateway = maker.gateway
	r.pool, err = maker.find(ctx)
	return err
}

func (r *runCheck) baseMakerWithoutModel(ctx context.Context, entry ledgerEntry) (maker baseMaker, err error) {
	maker.site = site{project: r.project, state: &r.state, private: r.private, inputs: r.work.inputs}
	r.machine, err = r.machineWithoutModel(ctx, maker.site)
	if err != nil {
		return maker, err
	}
	maker.machine = r.machine
	maker.gateway, err = r.machine.startGateway(entry)
	if err == nil {
		r.machine.engine.Sweep(ctx, r.label)
	}
	return maker, err
}
