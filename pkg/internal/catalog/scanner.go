package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/core"
	"github.com/tollgate-mcp/tollgate/pkg/internal/pin"
	"github.com/tollgate-mcp/tollgate/pkg/internal/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/scan"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream"
)

// ScanTime is how long a registered server gets to list its tools. It leaves an
// admin request time to store the result.
const ScanTime = 20 * time.Second

// Scanner scans registered servers into a catalog.
type Scanner struct {
	*Catalog
	Pins *pin.Pins
	core *core.Core
}

// NewScanner returns the scanner of a deployment.
func NewScanner(c *core.Core) *Scanner {
	return &Scanner{Catalog: New(c.Store), Pins: pin.New(c.Store), core: c}
}

// Scan lists a server's tools with its stored credentials, holds those that
// differ from its pin, and keeps the result.
func (s *Scanner) Scan(ctx context.Context, tenant account.Tenant, server account.Server) (scan.Result, error) {
	result, err := s.look(ctx, tenant, server)
	now := s.core.Now().UTC().Truncate(time.Millisecond)
	if p, ok := errors.AsType[*problem.Error](err); ok {
		if err := s.Fail(ctx, tenant.ID, server.ID, p.Message, now); err != nil {
			return result, err
		}
		return result, p.Kind.Errorf("scanning %s: %s", server.Name, p.Message)
	}
	if err == nil {
		err = s.hold(ctx, tenant, server, result)
	}
	if err == nil {
		err = s.Keep(ctx, tenant.ID, server.ID, result, now)
	}
	return result, err
}

func (s *Scanner) look(ctx context.Context, tenant account.Tenant, server account.Server) (scan.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, ScanTime)
	defer cancel()
	target, err := s.Target(ctx, tenant, server)
	if err != nil {
		return scan.Result{}, err
	}
	return scan.Server(ctx, target)
}

func (s *Scanner) hold(ctx context.Context, tenant account.Tenant, server account.Server, result scan.Result) error {
	// The server may have been pinned while it was being scanned.
	server, err := s.core.Directory().ServerByID(ctx, tenant.ID, server.ID)
	if err != nil {
		return err
	}
	state, err := s.core.Directory().ServerState(ctx, tenant.ID, server.ID)
	if err != nil {
		return err
	}
	check, err := s.Pins.Check(ctx, tenant.ID, &server, state)
	if err != nil {
		return err
	}
	for _, t := range result.Tools {
		check.Shows(t.Name, t.Raw)
	}
	held, err := check.Save(ctx)
	if len(held) > 0 {
		s.core.Log.WarnContext(ctx, "tools differ from their pin", "tenant", tenant.Name, "server", server.Name, "tools", len(held))
	}
	return err
}

// Target returns the means of scanning a registered server.
func (s *Scanner) Target(ctx context.Context, tenant account.Tenant, server account.Server) (scan.Target, error) {
	state, err := s.core.Directory().ServerState(ctx, tenant.ID, server.ID)
	if err != nil {
		return scan.Target{}, err
	}
	endpoint, err := upstream.Open(ctx, s.core, upstream.Target{Tenant: &tenant, Server: &server, State: &state})
	if err != nil {
		return scan.Target{}, err
	}
	target := scan.Target{Header: endpoint.Header, Transport: endpoint.Transport}
	if !server.Command {
		target.URL = endpoint.URL.String()
	}
	return target, nil
}
