package gateway

import (
	"errors"
	"net/http"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// key returns the agent's key. A proxy in front may use Authorization for a
// token of its own.
func key(r *http.Request) string {
	bearer, header := web.Bearer(r), strings.TrimSpace(r.Header.Get("X-Api-Key"))
	if header == "" || strings.HasPrefix(bearer, account.KeyPrefix) {
		return bearer
	}
	return header
}

// authenticate reads the key's tenant, server, grant and policy as they are now.
func (c *call) authenticate() bool {
	access, err := c.g.keys.Authenticate(c.ctx, key(c.r), c.server, c.g.Now())
	if refusal, ok := errors.AsType[*problem.Error](err); ok {
		c.turnAway(refusal)
		return false
	}
	if err != nil {
		return c.fail("reading the key", err)
	}
	c.access, c.policy = access, nil
	c.describe()
	if live := access.Policy(); live != nil {
		if c.policy, err = c.g.Policies.Compiled(c.ctx, access.Tenant.ID, live.Hash); err != nil {
			return c.fail("reading the policy", err)
		}
	}
	return true
}

func (c *call) turnAway(refusal *problem.Error) {
	c.markRefused(audit.NoAccess)
	if refusal.Kind == problem.Unauthenticated {
		c.w.Header().Set("WWW-Authenticate", "Bearer")
	}
	c.message.Fail(c.w, int(refusal.Kind), mcp.CodeUnauthenticated, refusal.Message, mcp.Details{})
}

// describe fills in the record what the key and the request say.
func (c *call) describe() {
	r, a := &c.record, c.access
	r.Server, r.ServerID, r.Grant, r.Label = a.Server.Name, a.Server.ID, a.Grant.ID, a.Grant.Label
	r.Policy, r.PolicyVersion = "", 0
	if live := a.Policy(); live != nil {
		r.Policy, r.PolicyVersion = live.Name, live.Version
	}
	if c.governed() {
		r.Method, r.Tool, r.Args = c.message.Method, c.message.Targets[0].Name, c.message.ArgNames
	}
}

// sessionPurpose binds a session's id to the grant that opened it.
func (c *call) sessionPurpose() string {
	return "session/" + c.access.Tenant.ID + "/" + c.access.Server.ID + "/" + c.access.Grant.ID
}

func (c *call) openSession() bool {
	sealed := c.r.Header.Get(mcp.HeaderSession)
	if sealed == "" {
		return true
	}
	session, err := c.g.Ring.Open(c.ctx, c.sessionPurpose(), secret.Box(sealed))
	if errors.Is(err, secret.ErrForged) {
		c.markRefused(audit.UnknownSession)
		mcp.SessionLost(c.w)
		return false
	}
	if err != nil {
		return c.fail("opening the session", err)
	}
	const digits = 16
	c.session = string(session)
	c.record.Session = secret.Hash(c.access.Grant.ID + c.session)[:digits]
	return true
}

func (c *call) sealSession(upstream string) string {
	sealed, err := c.g.Ring.Seal(c.ctx, c.sessionPurpose(), []byte(upstream))
	if err != nil {
		c.log("sealing a session", err)
	}
	return string(sealed)
}

func (c *call) noteUse() {
	if c.access.Grant == nil {
		return
	}
	if err := c.g.uses.Note(c.ctx, c.access.Tenant.ID, c.access.Grant.ID, c.g.Now()); err != nil {
		c.log("noting a grant's use", err)
	}
}
