package control

import (
	"context"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
)

const (
	replayPage = 1000
	// valuesPage is how many calls' kept values, of up to 64 KiB each, are held at once.
	valuesPage = 100
	// maxReplayState leaves room for the draft beside the sealed state in a request.
	maxReplayState = 3 << 19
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
		r := replayer{Service: s, tenant: who.tenant.ID, server: server, only: in.Policy, draft: replay.Draft{Policy: draft.Policy, Bundle: server.Bundle}}
		r.purpose = "replay/" + r.tenant + "/" + server.ID + "/" + in.Policy + "/" + policystore.Hash(draft.JSON)
		if err := r.resume(ctx, in); err != nil {
			return none, err
		}
		for {
			if more, err := r.page(ctx); err != nil || !more {
				return r.run.Report(), err
			}
			if !hasTime(ctx) || r.run.Tired() {
				return r.suspend(ctx)
			}
		}
	})
}

type replayer struct {
	*Service
	tenant, only string
	server       account.Server
	draft        replay.Draft
	// purpose ties a cursor, which carries the counters, to the request that made it.
	purpose string
	run     *replay.Run
}

func (r *replayer) begin(since, until time.Time) error {
	now := r.Now().Add(time.Millisecond)
	if until.IsZero() || until.After(now) {
		until = now
	}
	if since.IsZero() {
		since = until.Add(-24 * time.Hour)
	}
	r.run = replay.New(since.UTC(), until.UTC())
	switch {
	case since.After(now):
		return problem.Field("since", "since lies in the future, so no call could match")
	case since.After(until):
		return problem.Field("until", "until lies before since, so no call could match")
	}
	return nil
}

func (r *replayer) resume(ctx context.Context, in client.ReplayRequest) error {
	if in.Cursor == "" {
		return r.begin(in.Since, in.Until)
	}
	encoded, err := r.deployment.Ring.Open(ctx, r.purpose, secret.Box(in.Cursor))
	if err != nil {
		return problem.Field("cursor", "the cursor must be the next of the reply before, for the same draft")
	}
	r.run, err = replay.Decode(encoded)
	return err
}

func (r *replayer) suspend(ctx context.Context) (client.Replay, error) {
	report := r.run.Report()
	encoded, err := r.run.Encode()
	if err != nil {
		return report, err
	}
	if len(encoded) > maxReplayState {
		return report, problem.Field("since", "the draft has too many counts open at once to replay so long a period; choose a later since")
	}
	cursor, err := r.deployment.Ring.Seal(ctx, r.purpose, encoded)
	report.Next = string(cursor)
	return report, err
}

func (r *replayer) page(ctx context.Context) (more bool, err error) {
	page, err := audit.Search(ctx, r.recordSource(), audit.Query{
		Tenant: r.tenant, Filter: audit.Filter{Since: r.run.Totals.Since, Until: r.run.Totals.Until, Server: r.server.Name},
		OldestFirst: true, Cursor: r.run.After, Limit: replayPage,
	})
	if err != nil {
		return false, err
	}
	records := slices.DeleteFunc(page.Records, func(record audit.Record) bool { return !r.covers(record) })
	for batch := range slices.Chunk(records, valuesPage) {
		if err := r.add(ctx, batch); err != nil || r.run.Tired() {
			return true, err
		}
	}
	if len(records) > 0 {
		r.run.DropEndedWindows(records[len(records)-1].Time)
	}
	r.run.After = page.Next
	return page.Next != "", nil
}

// covers tells the wanted records from those of other policies, and of an earlier server or
// bundle of the same name. A record has no bundle's id, so that goes by the time.
func (r *replayer) covers(record audit.Record) bool {
	own, under := record.ServerID == r.server.ID, record.Policy
	if r.server.Bundle != nil {
		own, under = record.Bundle == r.server.Name && !record.Time.Before(r.server.Created.Truncate(time.Millisecond)), record.BundlePolicy
	}
	return own && (r.only == "" || r.only == under)
}

// add stops early, and notes where, once the run is tired.
func (r *replayer) add(ctx context.Context, records []audit.Record) error {
	var ids []string
	for _, record := range records {
		if record.Values {
			ids = append(ids, record.ID)
		}
	}
	values, err := r.deployment.Values().Get(ctx, r.tenant, ids...)
	if err != nil {
		return err
	}
	for _, record := range records {
		var kept []byte
		if record.Values {
			kept, values = values[0], values[1:]
		}
		r.run.Add(r.draft, record, kept)
		if r.run.Tired() {
			r.run.After = record.ID
			r.run.DropEndedWindows(record.Time)
			break
		}
	}
	return nil
}
