package control

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Declarations lists the servers and bundles that are serve's own. A page may be empty and
// still not be the last.
func (s *Service) Declarations(ctx context.Context, who Caller, paging Paging) (client.Page[client.Declaration], error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.Page[client.Declaration], error) {
		servers, err := s.dir.ServersAndBundles(ctx, who.tenant.ID, paging.Cursor, paging.size())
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
				page.Items = append(page.Items, declarationView(servers.Items[i]))
			}
		}
		return page, err
	})
}

func declarationView(server account.Server) client.Declaration {
	if server.Bundle != nil {
		return client.Declaration{Server: server.Name, Grant: declaredLabel, Bundle: true}
	}
	return client.Declaration{Server: server.Name, Grant: declaredLabel, Policy: DeclaredPolicy}
}
