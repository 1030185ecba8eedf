package control

import (
	"context"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const (
	walkPage = 1000
	// walkBatch is how many calls' kept values, of up to 64 KiB each, are held at once.
	walkBatch = 100
	// maxWalkState leaves room for a draft beside the sealed state in a request.
	maxWalkState = 3 << 19
)

// recordWalk goes through the recorded calls of a server or bundle, the oldest first and with
// their kept values, in as many requests as that takes.
type recordWalk struct {
	*Service
	tenant string
	server account.Server
	// policy and grant, if set, leave out the calls of other policies and grants.
	policy, grant string
	// everyCall adds the tenant's calls that the walk does not cover, without their values.
	everyCall bool
	// purpose ties a cursor, which carries the state, to the request that made it.
	purpose string
	// people has those who were read in this request, by address. With ignoreGroups nobody is.
	people       map[string]*account.Person
	ignoreGroups bool
}

// recordTaker is given a record and its kept values, if any. It may stop the walk after that record.
type recordTaker func(record audit.Record, kept []byte) (stop bool, err error)

// period fills in the ends that were left out. usual is its length if since was.
func (w recordWalk) period(since, until time.Time, usual time.Duration) (from, to time.Time, err error) {
	now := w.Now().Add(time.Millisecond)
	if until.IsZero() || until.After(now) {
		until = now
	}
	if since.IsZero() {
		since = until.Add(-usual)
	}
	switch {
	case since.After(now):
		err = problem.Field("since", "since lies in the future, so no call could match")
	case since.After(until):
		err = problem.Field("until", "until lies before since, so no call could match")
	}
	return since.UTC(), until.UTC(), err
}

// identify returns who made a call, with the groups that its person has today, or nil if that is not known.
func (w recordWalk) identify(ctx context.Context, record audit.Record) (*policy.Identity, error) {
	person, read := w.people[record.Person]
	switch {
	case read || record.Person == "":
	case w.ignoreGroups:
		person = new(account.Person)
	default:
		found, err := w.dir.Person(ctx, w.tenant, record.Person)
		if err == nil {
			person = &found
		} else if !problem.NotFound.Is(err) {
			return nil, err
		}
		w.people[record.Person] = person
	}
	return replay.Identify(record, person), nil
}

// seal returns the cursor that carries a state. tooLarge says why there may be none.
func (w recordWalk) seal(ctx context.Context, state []byte, tooLarge string) (string, error) {
	if len(state) > maxWalkState {
		return "", problem.Field("since", "%s; choose a later since", tooLarge)
	}
	cursor, err := w.deployment.Ring.Seal(ctx, w.purpose, state)
	return string(cursor), err
}

// open returns a cursor's state. same names what the purpose stands for.
func (w recordWalk) open(ctx context.Context, cursor, same string) ([]byte, error) {
	state, err := w.deployment.Ring.Open(ctx, w.purpose, secret.Box(cursor))
	if err != nil {
		return nil, problem.Field("cursor", "the cursor must be the next of the reply before, for the same %s", same)
	}
	return state, nil
}

// page takes some of the records that follow after. next is where to go on, or empty at the end.
func (w recordWalk) page(ctx context.Context, since, until time.Time, after string, take recordTaker) (next string, err error) {
	filter := audit.Filter{Since: since, Until: until}
	if !w.everyCall {
		filter.Server, filter.Grant = w.server.Name, w.grant
	}
	page, err := audit.Search(ctx, w.recordSource(), audit.Query{Tenant: w.tenant, Filter: filter, OldestFirst: true, Cursor: after, Limit: walkPage})
	if err != nil {
		return "", err
	}
	records := slices.DeleteFunc(page.Records, func(record audit.Record) bool { return !w.everyCall && !w.covers(record) })
	for batch := range slices.Chunk(records, walkBatch) {
		if stopped, err := w.batch(ctx, batch, take); err != nil || stopped != "" {
			return stopped, err
		}
	}
	return page.Next, nil
}

// covers tells the wanted records from those of other policies and grants, and of an earlier server
// or bundle of the same name. A record has no bundle's id, so that goes by the time.
func (w recordWalk) covers(record audit.Record) bool {
	own, under := record.ServerID == w.server.ID, record.Policy
	if w.server.Bundle != nil {
		own, under = record.Bundle == w.server.Name && !record.Time.Before(w.server.Created.Truncate(time.Millisecond)), record.BundlePolicy
	}
	return own && (w.policy == "" || w.policy == under) && audit.Filter{Grant: w.grant}.Matches(&record)
}

// checkGrant is for a walk that met no call, which may be because its grant is misspelt.
func (w recordWalk) checkGrant(ctx context.Context) error {
	if w.grant == "" {
		return nil
	}
	exists, err := w.hasGrant(ctx, w.tenant, w.grant)
	if err == nil && !exists {
		err = problem.Field("grant", "there is no grant %s, and no call of %s in that period names one", account.Quoted(w.grant), w.server.Name)
	}
	return err
}

// batch returns the id of the record at which take stopped, if it did.
func (w recordWalk) batch(ctx context.Context, records []audit.Record, take recordTaker) (stopped string, err error) {
	var ids []string
	for _, record := range records {
		if record.Values && w.covers(record) {
			ids = append(ids, record.ID)
		}
	}
	values, err := w.deployment.Values().Get(ctx, w.tenant, ids...)
	if err != nil {
		return "", err
	}
	for _, record := range records {
		var kept []byte
		if record.Values && w.covers(record) {
			kept, values = values[0], values[1:]
		}
		if stop, err := take(record, kept); err != nil || stop {
			return record.ID, err
		}
	}
	return "", nil
}
