package control

import (
	"context"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// ReplayPolicy reports what a draft would have decided on the recorded calls of a server
// or bundle. A draft's decisions reveal kept values, so it is not for viewers.
func (s *Service) ReplayPolicy(ctx context.Context, who Caller, serverName string, in client.ReplayRequest) (client.Replay, error) {
	return checkAndRead(ctx, s, who, account.PolicyManager, func() (none client.Replay, err error) {
		server, err := s.dir.ServerOrBundle(ctx, who.tenant.ID, serverName)
		if err == nil && in.Policy != "" {
			_, err = namedPolicy(server, in.Policy)
		}
		if err != nil {
			return none, err
		}
		draft, err := parseInTurn(ctx, in.PolicySource)
		if err != nil {
			return none, err
		}
		r := replayer{
			recordWalk: recordWalk{Service: s, tenant: who.tenant.ID, server: server, policy: in.Policy, grant: in.Grant, people: map[string]*account.Person{}},
			draft:      replay.Draft{Policy: draft.Policy, Bundle: server.Bundle},
			holders:    map[string]account.Server{},
		}
		r.purpose = "replay/" + r.tenant + "/" + server.ID + "/" + in.Policy + "/" + policystore.Hash(draft.JSON) + in.Grant
		// Any call of the tenant's may change a mark, under a policy that may go by groups.
		r.everyCall = slices.ContainsFunc(draft.Policy.MarkUses(), func(use policy.MarkUse) bool { return use.Reads })
		r.ignoreGroups = !r.everyCall && !draft.Policy.ReadsCaller()
		if err := r.resume(ctx, in); err != nil {
			return none, err
		}
		return r.goOn(ctx)
	})
}

type replayer struct {
	recordWalk
	draft replay.Draft
	run   *replay.Run
	// holders has those that were read in this request, by name.
	holders map[string]account.Server
}

func (r *replayer) resume(ctx context.Context, in client.ReplayRequest) error {
	if in.Cursor == "" {
		since, until, err := r.period(in.Since, in.Until, 24*time.Hour)
		r.run = replay.New(since, until)
		return err
	}
	encoded, err := r.open(ctx, in.Cursor, "draft, policy and grant")
	if err == nil {
		r.run, err = replay.Decode(encoded)
	}
	return err
}

// goOn does the work of one request.
func (r *replayer) goOn(ctx context.Context) (_ client.Replay, err error) {
	run := r.run
	run.Resume(r.draft)
	for first := true; !run.Closed && !run.Tired() && (first || hasTime(ctx)); first = false {
		run.After, err = r.page(ctx, run.Totals.Since, run.Totals.Until, run.After, func(record audit.Record, kept []byte) (bool, error) {
			known := len(r.people) + len(r.holders)
			err := r.take(ctx, record, kept)
			readMore := len(r.people)+len(r.holders) > known
			return run.Tired() || readMore && !hasTime(ctx), err
		})
		if err != nil {
			return client.Replay{}, err
		}
		run.Closed = run.After == ""
		run.Resume(r.draft)
		run.DropEnded(run.Reached)
	}
	report := run.Report()
	if run.Done() && report.Calls+report.Skipped == 0 {
		return report, r.checkGrant(ctx)
	}
	if run.Done() {
		return report, nil
	}
	encoded, err := run.Encode()
	if err == nil {
		report.Next, err = r.seal(ctx, encoded, "the draft has too many counts and marks open at once to replay so long a period")
	}
	return report, err
}

func (r *replayer) take(ctx context.Context, record audit.Record, kept []byte) error {
	call := replay.Call{Record: record, Kept: kept, Foreign: !r.covers(record)}
	if call.Foreign && record.Outcome == audit.Refused {
		return nil
	}
	others, err := r.otherPolicies(ctx, call)
	if err != nil || call.Foreign && len(others) == 0 {
		return err
	}
	if call.Identity, err = r.identify(ctx, record); err != nil {
		return err
	}
	for _, other := range others {
		r.run.Suspect(r.draft, other, &call)
	}
	r.run.Queue(r.draft, call)
	return nil
}

// otherPolicies returns, as they are today, the policies with marks that a call has passed,
// but for the one whose place the draft takes.
func (r *replayer) otherPolicies(ctx context.Context, call replay.Call) (others []replay.Draft, err error) {
	for _, passed := range []struct{ holder, policy string }{{call.Server, call.Policy}, {call.Bundle, call.BundlePolicy}} {
		if !r.everyCall || passed.policy == "" || !call.Foreign && passed.holder == r.server.Name {
			continue
		}
		holder, read := r.holders[passed.holder]
		if !read {
			if holder, err = r.dir.ServerOrBundle(ctx, r.tenant, passed.holder); err != nil && !problem.NotFound.Is(err) {
				return nil, err
			}
			r.holders[passed.holder] = holder
		}
		live, err := r.deployment.Compiled(ctx, r.tenant, holder.Policies.ByName(passed.policy))
		if err != nil {
			return nil, err
		}
		if len(live.MarkUses()) > 0 {
			others = append(others, replay.Draft{Policy: live, Bundle: holder.Bundle})
		}
	}
	return others, nil
}
