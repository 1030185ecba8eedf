package control

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/agree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

// One request compares the marks of so many policies, of which those with marks have so many
// bytes. A push looks for its policy in so many bundles, and compares it in so many of them.
const (
	policiesCompared = 2 * (account.MaxBundled + 1)
	bytesCompared    = 4 << 20
	bundlesSearched  = 200
	bundlesCompared  = 5
)

var errComparedEnough = errors.New("one request compares no more")

// markReader reads what policies do with marks. It gives only warnings, so nothing that it meets is an error.
type markReader struct {
	service *Service
	who     Caller
	// read holds the parties by the hash of their policy, and bytes is what has been compiled.
	read  map[string]agree.Party
	bytes int
}

func (s *Service) markReader(who Caller) *markReader {
	return &markReader{service: s, who: who, read: map[string]agree.Party{}}
}

// know spares the reading of a policy that is at hand.
func (r *markReader) know(hash string, p *policy.Policy) { r.read[hash] = agree.PartyOf("", p) }

func (r *markReader) party(ctx context.Context, holder, name, hash string) agree.Party {
	party, known := r.read[hash]
	if !known {
		var err error
		if party, err = r.compile(ctx, hash); err != nil {
			r.service.deployment.Log.DebugContext(ctx, "reading a policy's marks", "server", holder, "policy", name, "error", err)
		}
		party.Unread = err != nil
		r.read[hash] = party
	}
	party.Name = agree.Name(holder, name)
	return party
}

func (r *markReader) compile(ctx context.Context, hash string) (none agree.Party, err error) {
	if len(r.read) >= policiesCompared || !hasTime(ctx) {
		return none, errComparedEnough
	}
	stored, err := r.service.deployment.Policies.Read(ctx, r.who.tenant.ID, hash)
	// Each key that has to do with marks holds this word.
	if err != nil || !bytes.Contains(stored, []byte("mark")) {
		return none, err
	}
	if r.bytes += len(stored); r.bytes > bytesCompared {
		return none, errComparedEnough
	}
	return InPolicyTurn(ctx, len(stored), func() (agree.Party, error) {
		compiled, err := policy.Compile(stored)
		return agree.PartyOf("", compiled), err
	})
}

// bundle returns the policies of a bundle's servers, and own unless that is nil.
func (r *markReader) bundle(ctx context.Context, bundle account.Server, own *account.Policy, servers []account.Access) (parties agree.Bundle) {
	for _, at := range servers {
		if live := at.Server.Policies.ByID(at.Place.Policy); live != nil {
			parties = append(parties, r.party(ctx, at.Server.Name, live.Name, live.Hash))
		}
	}
	if own != nil {
		parties = append(parties, r.party(ctx, bundle.Name, own.Name, own.Hash))
	}
	return parties
}

// pushed warns of the marks that a policy names, or named before, in the bundles that it is part
// of. Of alone, its warnings by itself, it keeps those that no such bundle answers.
func (r *markReader) pushed(
	ctx context.Context, holder account.Server, live account.Policy, replaced *client.Policy, alone []source.Diagnostic,
) (warnings []string, kept []source.Diagnostic) {
	var before agree.Party
	now := r.party(ctx, holder.Name, live.Name, live.Hash)
	if replaced != nil {
		before = r.party(ctx, holder.Name, replaced.Name, replaced.Hash)
	}
	if len(now.Uses)+len(before.Uses) == 0 {
		return nil, alone
	}
	bundles, all := r.bundlesOf(ctx, holder, live)
	for _, bundle := range bundles {
		servers, err := r.service.dir.BundledServers(ctx, &r.who.tenant, &bundle, nil)
		if err != nil {
			all = false
			continue
		}
		own := &live
		if holder.Bundle == nil {
			own = bundle.Policies.ByID(bundle.Bundle.Policy)
		}
		parties := r.bundle(ctx, bundle, own, servers)
		for _, warning := range parties.Warnings(now, before) {
			warnings = append(warnings, fmt.Sprintf("in bundle %q, %s", bundle.Name, warning))
		}
		alone = parties.Unanswered(alone)
	}
	if !all {
		warnings = append(warnings, "the policy's marks were not compared in every bundle that may use it, so look at each bundle's own warnings")
	}
	return warnings, alone
}

// bundlesOf returns the first bundles that a policy is part of, and whether those are all.
func (r *markReader) bundlesOf(ctx context.Context, holder account.Server, live account.Policy) (bundles []account.Server, all bool) {
	if holder.Bundle != nil {
		return []account.Server{holder}, true
	}
	page, err := r.service.dir.Bundles(ctx, r.who.tenant.ID, "", bundlesSearched)
	bundles = slices.DeleteFunc(page.Items, func(bundle account.Server) bool {
		place := bundle.Bundle.ByServer(holder.ID)
		return place == nil || place.Policy != live.ID
	})
	return bundles[:min(len(bundles), bundlesCompared)], err == nil && page.Next == "" && len(bundles) <= bundlesCompared
}
