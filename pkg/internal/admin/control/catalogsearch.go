package control

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/catalog"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

// toolSearch is one page of a search in the making. Its cursor is the name of a
// server and the place of a tool in that server's scan.
type toolSearch struct {
	filter      catalog.Filter
	most, bytes int
	page        client.Page[client.CatalogTool]
}

// SearchCatalog lists the scanned tools that match, server by server.
func (s *Service) SearchCatalog(ctx context.Context, who Caller, q client.CatalogQuery, paging Paging) (client.Page[client.CatalogTool], error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.Page[client.CatalogTool], error) {
		filter, err := catalog.NewFilter(q)
		search := toolSearch{filter: filter, most: paging.size(), page: client.Page[client.CatalogTool]{Items: []client.CatalogTool{}}}
		if err == nil {
			err = s.searchFrom(ctx, who, &search, q.Server, paging.Cursor)
		}
		return search.page, err
	})
}

func (s *Service) searchFrom(ctx context.Context, who Caller, search *toolSearch, only, cursor string) error {
	first, place, _ := strings.Cut(cursor, ":")
	start, err := strconv.Atoi("0" + place)
	if err != nil {
		return errBadCatalogCursor()
	}
	for server, err := range s.serversToSearch(ctx, who, only) {
		switch {
		case err != nil:
			return err
		case server.Name < first:
			continue
		case server.Name > first:
			start = 0
		}
		if server.Name != first && !hasTime(ctx) {
			search.page.Next = server.Name + ":0"
			return nil
		}
		_, report, err := s.scanner.Report(ctx, who.tenant.ID, server, risk.Recommended)
		if err != nil && !errors.Is(err, catalog.ErrNotScanned) {
			return err
		}
		search.take(server.Name, report.Tools, start)
		if search.page.Next != "" {
			return nil
		}
	}
	return nil
}

func (s *Service) serversToSearch(ctx context.Context, who Caller, only string) iter.Seq2[account.Server, error] {
	if only == "" {
		return s.dir.AllServers(ctx, who.tenant.ID)
	}
	return func(yield func(account.Server, error) bool) { yield(s.dir.Server(ctx, who.tenant.ID, only)) }
}

func (t *toolSearch) take(server string, tools []client.ToolRisk, start int) {
	for i := start; i < len(tools); i++ {
		if !t.filter.Matches(server, tools[i]) {
			continue
		}
		if len(t.page.Items) == t.most || t.bytes > recordsRoom {
			t.page.Next = server + ":" + strconv.Itoa(i)
			return
		}
		t.bytes += jsonSize(tools[i])
		t.page.Items = append(t.page.Items, client.CatalogTool{Server: server, ToolRisk: tools[i]})
	}
}
