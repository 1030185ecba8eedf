package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/pin"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// leg is a request's way to one server: its policy, charges, record and exchange.
type leg struct {
	*request
	access account.Access
	policy *policy.Policy
	// pin is nil until it has been read, and for a server without one.
	pin *pin.Check
	// session is zero outside one.
	session  relay.Session
	decision policy.Decision
	// values are the arguments that the policy wants recorded, or nil.
	values     []byte
	valuesKept bool

	// claimed is the approval that the leg holds, until it is settled.
	claimed *approval.Ref
	// notified is closed when the first try of an approval's notification has ended.
	notified <-chan struct{}
	// charged is what the store has acknowledged.
	charged []policy.Charge

	open         *relay.Exchange
	outcome      relay.Outcome
	upstreamTime time.Duration

	record audit.Record
	// recording says what becomes of record.
	recording recording
}

func (r *request) newLeg(now time.Time) *leg {
	return &leg{request: r, record: audit.Record{ID: r.id, Time: now.UTC().Truncate(time.Millisecond), Decision: audit.Pending, Outcome: audit.Unknown}}
}

// leadTo gives the leg its server and grant, and reads the grant's policy.
func (l *leg) leadTo(access account.Access) refusal {
	l.access, l.policy, l.pin, l.values = access, nil, nil, nil
	r := &l.record
	r.Server, r.ServerID, r.Grant, r.Label = access.Server.Name, access.Server.ID, access.Grant.ID, access.Grant.Label
	r.Policy, r.PolicyVersion = "", 0
	if l.governed() {
		r.Method, r.Tool, r.Args = l.message.Method, l.message.Targets[0].Name, l.message.ArgNames
		l.recording = recordDue
	}
	if live := access.Policy(); live != nil {
		r.Policy, r.PolicyVersion = live.Name, live.Version
	}
	compiled, err := l.gateway.policyOf(l.ctx, access)
	if errors.Is(err, policystore.ErrBusy) {
		return notJudged{}
	}
	if err != nil {
		return fault{"reading the policy", err}
	}
	l.policy = compiled
	return nil
}

// policyOf returns a grant's policy, or nil if it has none.
func (g *Gateway) policyOf(ctx context.Context, access account.Access) (*policy.Policy, error) {
	live := access.Policy()
	if live == nil {
		return nil, nil //nolint:nilnil // A nil policy refuses everything.
	}
	return g.Policies.Compiled(ctx, access.Tenant.ID, live.Hash)
}

// logFault reports a fault under the request's id, which the agent also has.
func (l *leg) logFault(activity string, err error) {
	l.gateway.Log.ErrorContext(l.ctx, activity, "server", l.record.Server, "grant", l.record.Grant, "error", err)
}
