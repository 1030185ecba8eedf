package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/pin"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// ArgumentPaths returns, by tool, the paths that the schemas of a server's latest scan declare.
func (s *Service) ArgumentPaths(ctx context.Context, who Caller, name string) (map[string][]string, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (map[string][]string, error) {
		server, err := s.dir.Server(ctx, who.tenant.ID, name)
		if err != nil {
			return nil, err
		}
		_, latest, err := s.scanner.Latest(ctx, who.tenant.ID, server)
		paths := map[string][]string{}
		for _, tool := range latest.Tools {
			paths[tool.Name] = tool.Paths()
		}
		return paths, err
	})
}

// DraftCall is a tool call under a policy that may not be saved.
type DraftCall struct {
	Draft *policy.Policy
	// Policy is the id of the policy that the draft would replace, or empty.
	Policy string
	Tool   string
	// Args is a JSON object.
	Args []byte
}

// Trial is what the gateway would do with a DraftCall now.
type Trial struct {
	policy.Decision
	// Obstacle is the rule by which the gateway would stop the call whatever the draft
	// says, such as audit.Pinned, or NeedsConsent.
	Obstacle string
	// Full is a limit that has no room for any of the policy's grants.
	Full *policy.Charge
	// Spent labels the grants for which some limit has no room.
	Spent []string
}

// NeedsConsent is the obstacle of a server for which the gateway has no usable OAuth token.
const NeedsConsent = "(needs consent)"

// triedGrants bounds the grants of a server that a trial reads, and triedCounts those whose counts it reads.
const triedGrants, triedCounts = 1000, 50

// TryCall judges a call as the gateway would, and neither sends nor counts it.
func (s *Service) TryCall(ctx context.Context, who Caller, name string, call DraftCall) (Trial, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (t Trial, err error) {
		server, err := s.dir.Server(ctx, who.tenant.ID, name)
		if err != nil {
			return t, err
		}
		t.Decision = call.Draft.Evaluate(policy.Request{Name: call.Tool, Args: call.Args}, s.Now())
		if t.Obstacle = callObstacle(who.tenant, server, call); t.Obstacle != "" || t.Effect == policy.Deny && !call.Draft.Shadow() {
			return t, nil
		}
		if t.Obstacle, err = s.serverObstacle(ctx, who, server, call.Tool); err != nil || t.Obstacle != "" {
			return t, err
		}
		if t.Full = t.OverLimit(); t.Full != nil {
			return t, nil
		}
		if t.Effect == policy.Approval && !call.Draft.Shadow() && (len(call.Args) > approval.MaxArguments || len(call.Tool) > approval.MaxTool) {
			t.Obstacle = audit.NotReviewable
			return t, nil
		}
		err = s.findRoom(ctx, who, server, call, &t)
		return t, err
	})
}

// callObstacle is what the gateway checks before it asks the policy.
func callObstacle(tenant account.Tenant, server account.Server, call DraftCall) string {
	name, _ := jsontext.AppendQuote(nil, call.Tool) // What is not UTF-8 is replaced, as a client would.
	_, unread := mcp.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":{"name":%s,"arguments":%s}}`, mcp.MethodCallTool, name, call.Args))
	switch {
	case unread != nil:
		return audit.Malformed
	case tenant.Suspended:
		return audit.NoAccess
	case server.Disabled:
		return audit.ServerDisabled
	case tenant.Standing.Exhausted:
		return audit.NoCredit
	}
	return ""
}

// serverObstacle is what stops a call that the policy lets go on.
func (s *Service) serverObstacle(ctx context.Context, who Caller, server account.Server, tool string) (string, error) {
	state, err := s.dir.ServerState(ctx, who.tenant.ID, server.ID)
	if err != nil {
		return "", err
	}
	check, err := s.scanner.Pins.Check(ctx, who.tenant.ID, &server, state)
	switch {
	case errors.Is(err, pin.ErrDamaged), err == nil && !check.Allows(tool):
		return audit.Pinned, nil
	case server.NeedsAuthorization(state, s.Now()):
		return NeedsConsent, err
	}
	return "", err
}

// findRoom reads the counts that the call would be charged to.
func (s *Service) findRoom(ctx context.Context, who Caller, server account.Server, call DraftCall, t *Trial) error {
	// A count for each value tells whether that value was ever sent, which is not for viewers.
	charges := slices.DeleteFunc(slices.Clone(t.Charges), func(c policy.Charge) bool { return c.Per != "" && !who.May(account.PolicyManager) })
	if len(charges) == 0 {
		return nil
	}
	grants, err := s.grantsUnder(ctx, who, server, call.Policy)
	if err != nil {
		return err
	}
	var full *policy.Charge
	spent := 0
	for _, grant := range grants {
		owner := counter.Owner{Tenant: who.tenant.ID, Grant: &grant, Shadow: call.Draft.Shadow()}
		lacking, err := s.firstFull(ctx, owner, charges)
		if err != nil {
			return err
		}
		if lacking == nil {
			continue
		}
		if full, spent = lacking, spent+1; grant.Label != "" {
			t.Spent = append(t.Spent, grant.Label)
		}
	}
	if spent == len(grants) {
		t.Full = full
	}
	return nil
}

// grantsUnder returns the first active grants of a policy or, if it has none, one as it would be made.
func (s *Service) grantsUnder(ctx context.Context, who Caller, server account.Server, id string) ([]account.Grant, error) {
	page, err := s.dir.Grants(ctx, who.tenant.ID, server.ID, "", triedGrants)
	grants := slices.DeleteFunc(page.Items, func(g account.Grant) bool { return id == "" || g.Policy != id || g.Status(s.Now()) != account.Active })
	if len(grants) == 0 {
		grants = []account.Grant{{Server: server.ID, Policy: id}}
	}
	return grants[:min(len(grants), triedCounts)], err
}

func (s *Service) firstFull(ctx context.Context, owner counter.Owner, charges []policy.Charge) (*policy.Charge, error) {
	counters := make([]store.Counter, len(charges))
	for i, charge := range charges {
		counters[i] = owner.Counter(charge)
	}
	used, err := s.deployment.Store.Calls.Used(ctx, counters)
	if err != nil {
		return nil, fmt.Errorf("reading counters: %w", err)
	}
	for i, charge := range charges {
		if policy.Amount(used[i])+charge.Amount > charge.Max {
			return &charge, nil
		}
	}
	return nil, nil //nolint:nilnil // Every limit has room.
}
