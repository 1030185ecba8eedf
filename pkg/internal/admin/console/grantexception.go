package console

import (
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

// until words the end of an exception or a mark.
func until(end time.Time) string { return "until " + end.UTC().Format("2006-01-02 15:04:05") + " UTC" }

// policyNow returns the name of the policy that judges a grant's calls to a server, or "" for none.
func policyNow(g client.Grant, server, standing string) string {
	if e := g.ExceptionFor(server); e != nil {
		return e.Policy
	}
	return standing
}

// makeException takes a policy as POLICY or, for a bundle's grant, as ALIAS=POLICY.
func makeException(req *request, grant client.Grant) error {
	r := formReader{req: req}
	in := client.NewException{Policy: req.Posted("exception"), ForMs: r.millis("forMs")}
	if in.Policy == "" {
		return problem.Field("exception", "choose the policy of the exception")
	}
	if r.err != nil {
		return r.err
	}
	if alias, policy, aliased := strings.Cut(in.Policy, "="); aliased {
		in.Alias, in.Policy = alias, policy
	}
	grant, err := req.svc.MakeException(req.ctx, req.who, grant.ID, in)
	if err != nil {
		return err
	}
	for _, e := range grant.Running() {
		if e.Alias == in.Alias {
			return req.policyChanged(grant, policyRef{Holder: e.Server, Policy: e.Policy}, "the calls of "+grant.Label+" to "+e.Server+" "+until(e.Until))
		}
	}
	return req.done(warning("Saved, but the exception has ended already."), nil)
}

// endException needs the grant as it was seen, since the standing policy may allow more.
func endException(req *request, grant client.Grant) error {
	grant, err := req.svc.EndExceptions(req.ctx, req.who, grant.ID, req.Posted("alias"))
	return req.grantChanged("The exception has ended, so the standing policy judges the next call.", grant, err)
}
