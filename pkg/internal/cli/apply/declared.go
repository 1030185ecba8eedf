package apply

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// declarations returns what belongs to the flags or file of serve, by server. A
// deployment of an earlier version cannot tell.
func declarations(ctx context.Context, c *client.Client) (map[string]client.Declaration, error) {
	all, err := client.Collect(c.Declarations(ctx))
	if refusal, ok := errors.AsType[*client.Problem](err); ok && refusal.Status == http.StatusNotFound {
		err = nil
	}
	byServer := map[string]client.Declaration{}
	for _, declared := range all {
		byServer[declared.Server] = declared
	}
	return byServer, err
}

// checkAddressless checks a server that the file gives no URL, which serve must do.
func (p *planner) checkAddressless(want server, live holdings) error {
	declared, ok := p.declared[want.Name]
	if !ok {
		return errors.New(`it needs "url", since the deployment does not list it as a server that ` + "`tollgate serve`" + ` was given in its flags or file`)
	}
	own := declared.Policy
	for _, g := range want.grants {
		served := g.policy == own && slices.ContainsFunc(live.policies, func(have client.Policy) bool { return have.Name == own })
		if !served && !want.namesPolicy(g.policy) {
			return fmt.Errorf("grant %q has the policy %s, which is neither among the server's policies in the file nor serve's policy file for the server", g.label, tree.Quote(g.policy))
		}
	}
	return nil
}

// spared returns the label of the grant that serve keeps for a server, and the policies
// that go with it. Pruning takes none of them.
func (p *planner) spared(want server, live holdings) (label string, policies []string) {
	declared, ok := p.declared[want.Name]
	if !ok {
		return "", nil
	}
	policies = []string{declared.Policy}
	named := slices.ContainsFunc(want.grants, func(g grant) bool { return g.label == declared.Grant })
	for _, have := range live.grants {
		if have.Label == declared.Grant && have.Status != revoked && !named {
			policies = append(policies, have.Policy)
		}
	}
	return declared.Grant, policies
}
