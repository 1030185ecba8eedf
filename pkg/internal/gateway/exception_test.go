package gateway

import (
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// except gives a server a further policy, and the rig's grant an exception under it for an hour.
func (r *rig) except(server, policy string) {
	r.t.Helper()
	hash, err := r.Policies.Put(r.t.Context(), r.tenant, []byte(`{"version":"1",`+policy+`}`))
	r.check(err)
	stored, err := r.Directory().UpdateServer(r.t.Context(), r.tenant, server, infallible(func(s *account.Server) {
		s.Policies = append(s.Policies, account.Policy{ID: "exception", Name: "exception", Version: 1, Hash: hash})
	}))
	r.check(err)
	r.editGrant(func(g *account.Grant) {
		g.Exceptions = append(g.Exceptions, account.Exception{Server: stored.ID, Policy: "exception", Until: r.Now().Add(time.Hour)})
	})
}

func TestAnExceptionEndsWithTheFirstRequestAfterItsTime(t *testing.T) {
	t.Parallel()
	r := newRig(t, lambda, `"default":"deny"`)
	r.except("notes", allowAll)
	r.advance(time.Hour - time.Nanosecond)
	during := r.send(deploy)
	during.expect(t, want{says: `"ran"`, record: "allow ok (default allow)"})

	// The same revision of the grant, which the gateway has decoded already, is judged by each request's time.
	r.advance(time.Nanosecond)
	after := r.send(deploy)
	after.expect(t, want{says: `"isError":true`, record: "deny refused (default deny)"})
	if during.record.Policy != "exception" || after.record.Policy != "main" {
		t.Errorf("the records name the policies %q and %q", during.record.Policy, after.record.Policy)
	}
	r.advance(-time.Minute)
	r.send(deploy).expect(t, want{says: `"ran"`, record: "allow ok (default allow)"})
}

func TestAnApprovalDoesNotOutliveTheExceptionThatAskedForIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, `"default":"deny"`)
	r.editServer(func(s *account.Server) { s.ApprovalWait = account.InMillis(account.MaxApprovalWait) })
	r.except("notes", deploys)
	r.advance(59 * time.Minute)
	answered := make(chan result)
	go func() { answered <- r.send(deploy) }()
	r.pending()
	r.advance(time.Minute)
	approving(r)
	got := <-answered
	got.expect(t, want{says: `"isError":true`, record: "deny refused (default deny)"})
	if strings.Contains(got.trace, "relay") {
		t.Errorf("the order was %q", got.trace)
	}
}

func TestAStreamHearsOfAnExceptionsStartAndEnd(t *testing.T) {
	t.Parallel()
	m := newTeam(t, serve, "a", "b")
	c := m.client().shake(`{}`)
	stream := c.listen()
	defer stream.hangUp()
	m.except("b_server", allowAll+`,"hide":["run"]`)
	stream.expect(toolsChanged)
	c.post(listTools).expect(`[{"name":"a_run"}]`)
	m.advance(time.Hour)
	stream.expect(toolsChanged)
	c.post(listTools).expect(`[{"name":"a_run"},{"name":"b_run"}]`)
}
