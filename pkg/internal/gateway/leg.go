package gateway

import (
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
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
	// session is the upstream's id of the MCP session.
	session  string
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
	live := access.Policy()
	if live == nil {
		return nil
	}
	r.Policy, r.PolicyVersion = live.Name, live.Version
	compiled, err := l.gateway.Policies.Compiled(l.ctx, access.Tenant.ID, live.Hash)
	if errors.Is(err, policystore.ErrBusy) {
		return notJudged{}
	}
	if err != nil {
		return fault{"reading the policy", err}
	}
	l.policy = compiled
	return nil
}

// openSession finds the upstream's session in the agent's sealed id of it.
func (l *leg) openSession() refusal {
	sealed := l.in.Header.Get(mcp.HeaderSession)
	if sealed == "" {
		return nil
	}
	session, err := l.gateway.Ring.Open(l.ctx, l.sessionPurpose(), secret.Box(sealed))
	if errors.Is(err, secret.ErrForged) {
		return unknownSession{}
	}
	if err != nil {
		return fault{"opening the session", err}
	}
	const digits = 16
	l.session = string(session)
	l.record.Session = secret.Hash(l.access.Grant.ID + l.session)[:digits]
	return nil
}

// sealSession keeps the seal of an unchanged session: the Go SDK fails on a second spelling.
func (l *leg) sealSession(upstream string) (string, error) {
	if upstream == l.session {
		return l.in.Header.Get(mcp.HeaderSession), nil
	}
	sealed, err := l.gateway.Ring.Seal(l.ctx, l.sessionPurpose(), []byte(upstream))
	if err != nil {
		l.logFault("sealing a session", err)
	}
	return string(sealed), err
}

// sessionPurpose binds a session's id to the grant that opened it.
func (l *leg) sessionPurpose() string {
	return "session/" + l.access.Tenant.ID + "/" + l.access.Server.ID + "/" + l.access.Grant.ID
}

// logFault reports a fault under the request's id, which the agent also has.
func (l *leg) logFault(activity string, err error) {
	l.gateway.Log.ErrorContext(l.ctx, activity, "server", l.record.Server, "grant", l.record.Grant, "error", err)
}
