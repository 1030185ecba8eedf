package jobs

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/catalog"
)

const (
	rescanEvery = time.Hour
	// retryScanAfter is the wait after a scan that failed.
	retryScanAfter = 10 * time.Minute
	rescansAtOnce  = 4
	// rescanTime is what must be left of the deadline to begin a scan.
	rescanTime = 10 * time.Second
)

// runRescan scans each pinned server once an hour, so that a changed tool is
// held even if no agent lists the tools again. A server that cannot be scanned
// has that noted in the catalog, which is no failure of the job.
func runRescan(ctx context.Context, d *deployment.Deployment, tenant account.Tenant) error {
	if tenant.Suspended {
		return nil
	}
	scanner := catalog.NewScanner(d)
	due, err := dueForRescan(ctx, d, scanner, tenant)
	var group errgroup.Group
	group.SetLimit(rescansAtOnce)
	for _, server := range due {
		group.Go(func() error {
			if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < rescanTime {
				return nil
			}
			_, err := scanner.Scan(ctx, tenant, server)
			if p, ok := errors.AsType[*problem.Error](err); ok {
				d.Log.WarnContext(ctx, "a pinned server could not be scanned", "tenant", tenant.Name, "server", server.Name, "error", p.Message)
				return nil
			}
			return err
		})
	}
	return errors.Join(err, group.Wait())
}

func dueForRescan(ctx context.Context, d *deployment.Deployment, scanner *catalog.Scanner, tenant account.Tenant) ([]account.Server, error) {
	var pinned, due []account.Server
	for server, err := range d.Directory().AllServers(ctx, tenant.ID) {
		if err != nil {
			return nil, err
		}
		if server.Pin != nil && !server.Disabled {
			pinned = append(pinned, server)
		}
	}
	entries, err := scanner.Entries(ctx, tenant.ID, pinned...)
	for i, entry := range entries {
		if age := d.Now().Sub(entry.Tried); age >= rescanEvery || entry.Failure != "" && age >= retryScanAfter {
			due = append(due, pinned[i])
		}
	}
	return due, err
}
