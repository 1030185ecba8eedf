package control

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Declarations lists the servers that are serve's own. A page may be empty and still
// not be the last.
func (s *Service) Declarations(ctx context.Context, who Caller, paging Paging) (client.Page[client.Declaration], error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.Page[client.Declaration], error) {
		servers, err := s.dir.Servers(ctx, who.tenant.ID, paging.Cursor, paging.size())
		if err != nil {
			return client.Page[client.Declaration]{}, err
		}
		keys := make([]store.Key, len(servers.Items))
		for i, server := range servers.Items {
			keys[i] = declarationKey(who, server)
		}
		marks, err := store.LoadAll[declaration](ctx, s.deployment.Store.Docs, keys)
		page := client.Page[client.Declaration]{Items: []client.Declaration{}, Next: servers.Next}
		for i, mark := range marks {
			if mark.Exists() {
				page.Items = append(page.Items, client.Declaration{Server: servers.Items[i].Name, Grant: declaredLabel, Policy: DeclaredPolicy})
			}
		}
		return page, err
	})
}
