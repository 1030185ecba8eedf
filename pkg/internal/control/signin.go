package control

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/internal/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/store"
)

// identity points from an e-mail address to a tenant that has given it to a
// member. It is written before the member, and is checked against the tenant's
// members on use.
type identity struct {
	Tenant string `json:"tenant"`
}

func identityPrefix(email string) string { return "identity/" + secret.Hash(email) + "/" }

// invite lets a member with an address be found by it.
func (s *Service) invite(ctx context.Context, tenant string, member account.Member) error {
	if member.Email == "" {
		return nil
	}
	key := store.Key{Partition: store.System, Sort: identityPrefix(member.Email) + tenant}
	_, err := store.Update(ctx, s.core.Store.Docs, key, func(it *store.Item[identity]) error {
		it.Value.Tenant = tenant
		return nil
	})
	return err
}
