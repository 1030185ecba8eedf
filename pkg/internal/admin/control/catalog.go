package control

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/catalog"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

// recordsRoom is how many bytes of risk records one reply holds, beside a policy.
const recordsRoom = 2 << 20

func jsonSize(record client.ToolRisk) int {
	data, _ := json.Marshal(record) // A record always has an encoding.
	return len(data)
}

func profileNamed(name string) (risk.Profile, error) {
	profile, err := risk.ParseProfile(name)
	if err != nil {
		return "", problem.Field("profile", "%v", err)
	}
	return profile, nil
}

func errBadCatalogCursor() error {
	return problem.Field("cursor", "the cursor is not one that this list gave; start again without it")
}

// ScanServer scans a registered server and keeps the result.
func (s *Service) ScanServer(ctx context.Context, who Caller, name, profile string) (client.Scan, error) {
	return checkAndAudit(ctx, s, who, useCase{account.PolicyManager, "server.scan", name}, func(*auditNote) (client.Scan, error) {
		if _, err := profileNamed(profile); err != nil {
			return client.Scan{}, err
		}
		server, err := s.dir.Server(ctx, who.tenant.ID, name)
		if err == nil {
			_, err = s.scanner.Scan(ctx, who.tenant, server)
		}
		if err != nil {
			return client.Scan{}, err
		}
		return s.KeptScan(ctx, who, name, profile, "")
	})
}

// KeptScan returns a server's latest scan, with as many of its tools as fit a
// reply. A server that has none is a NotFound problem.
func (s *Service) KeptScan(ctx context.Context, who Caller, name, profile, cursor string) (client.Scan, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.Scan, error) {
		scan, err := s.wholeScan(ctx, who, name, profile)
		if err != nil {
			return client.Scan{}, err
		}
		start, err := strconv.Atoi("0" + cursor)
		if err != nil || start > len(scan.Tools) {
			return client.Scan{}, errBadCatalogCursor()
		}
		end := start
		for size := 0; end < len(scan.Tools) && size < recordsRoom; end++ {
			size += jsonSize(scan.Tools[end])
		}
		if end < len(scan.Tools) {
			scan.Next = strconv.Itoa(end)
		}
		scan.Tools = slices.Clone(scan.Tools[start:end])
		return scan, nil
	})
}

// KeptTool returns one tool of a server's latest scan.
func (s *Service) KeptTool(ctx context.Context, who Caller, name, tool, profile string) (client.CatalogTool, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.CatalogTool, error) {
		scan, err := s.wholeScan(ctx, who, name, profile)
		if err != nil {
			return client.CatalogTool{}, err
		}
		// Of tools that share a name, the worst is the one to know about.
		for _, record := range risk.WorstFirst(scan.Tools) {
			if record.Name == tool {
				return client.CatalogTool{Server: name, ToolRisk: record}, nil
			}
		}
		return client.CatalogTool{}, problem.Advise(problem.NotFound.Errorf("the scan of server %q has no tool %q", name, risk.Printable(tool, 128)),
			"see `tollgate catalog show "+name+"`", "the server's page lists its tools, and can scan it again")
	})
}

func (s *Service) wholeScan(ctx context.Context, who Caller, name, profileName string) (client.Scan, error) {
	profile, err := profileNamed(profileName)
	if err != nil {
		return client.Scan{}, err
	}
	server, err := s.dir.Server(ctx, who.tenant.ID, name)
	if err != nil {
		return client.Scan{}, err
	}
	entry, report, err := s.scanner.Report(ctx, who.tenant.ID, server, profile)
	if errors.Is(err, catalog.ErrNotScanned) {
		err = problem.Advise(problem.NotFound.Errorf("server %q has not been scanned", name), "run `tollgate scan --server "+name+"`", "scan it on the server's page")
	}
	return client.Scan{Server: name, ID: entry.Hash, Scanned: entry.Scanned, RiskReport: report}, err
}

// Scans lists every server with the summary of its latest scan.
func (s *Service) Scans(ctx context.Context, who Caller, paging Paging) (client.Page[client.ScanSummary], error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.Page[client.ScanSummary], error) {
		servers, err := s.dir.Servers(ctx, who.tenant.ID, paging.Cursor, min(paging.size(), 100))
		if err != nil {
			return client.Page[client.ScanSummary]{}, err
		}
		entries, err := s.scanner.Entries(ctx, who.tenant.ID, servers.Items...)
		page := client.Page[client.ScanSummary]{Items: make([]client.ScanSummary, len(entries)), Next: servers.Next}
		for i, e := range entries {
			page.Items[i] = scanSummary(servers.Items[i], e)
		}
		return page, err
	})
}

func scanSummary(server account.Server, e catalog.Entry) client.ScanSummary {
	return client.ScanSummary{
		Server: server.Name, Pinned: server.Pin != nil, Scanned: e.Scanned, Grade: e.Grade, Tools: e.Tools, Flagged: e.Flagged,
		Failure: e.Failure, Tried: e.Tried, Outdated: e.Blob != "" && e.Scanned.Before(server.URLChanged),
	}
}
