package control

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// invitation points from an e-mail address to a tenant that has given it to a
// member. It is written before the member, and is checked against the tenant's
// members on use.
type invitation struct {
	Tenant string `json:"tenant"`
}

func invitationPrefix(email string) string { return "identity/" + secret.Hash(email) + "/" }

// invite lets a member with an address be found by it.
func (s *Service) invite(ctx context.Context, tenant string, member account.Member) error {
	if member.Email == "" {
		return nil
	}
	key := store.Key{Partition: store.System, Sort: invitationPrefix(member.Email) + tenant}
	_, err := store.Update(ctx, s.deployment.Store.Docs, key, func(it *store.Item[invitation]) error {
		it.Value.Tenant = tenant
		return nil
	})
	return err
}

// InvitingTenants returns the ids of the tenants that have ever given an address
// to a member. It takes no Caller, so its answer is for sign-in to check, and
// not for a face to show.
func (s *Service) InvitingTenants(ctx context.Context, email string) ([]string, error) {
	const most = 200
	items, err := store.List[invitation](ctx, s.deployment.Store.Docs, store.Listing{Partition: store.System, Prefix: invitationPrefix(email), Limit: most})
	ids := make([]string, len(items))
	for i, it := range items {
		ids[i] = it.Value.Tenant
	}
	return ids, err
}
