package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/catalog"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/pin"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

func pinView(server string, set pin.Set) client.Pin {
	names := map[string]bool{}
	for _, t := range set.Tools {
		names[t.Name] = true
	}
	return client.Pin{Server: server, Pinned: set.At, By: set.By, Tools: len(names)}
}

// PinServer scans a server and accepts its tools' present definitions. If it
// refuses, the scan is kept all the same, and what it found changed is held.
func (s *Service) PinServer(ctx context.Context, who Caller, name string, in client.PinRequest) (client.Pin, error) {
	return checkAndAudit(ctx, s, who, useCase{account.PolicyManager, "server.pin", name}, func(n *auditNote) (client.Pin, error) {
		server, err := s.dir.Server(ctx, who.tenant.ID, name)
		if err != nil {
			return client.Pin{}, err
		}
		review, err := s.reviewOf(ctx, who, server, in.Review)
		if err != nil {
			return client.Pin{}, err
		}
		result, err := s.scanner.Scan(ctx, who.tenant, server)
		if err != nil && !errors.Is(err, pin.ErrDamaged) {
			return client.Pin{}, err
		}
		candidates, err := s.pinCandidates(ctx, who, server, result.Tools)
		if err != nil {
			return client.Pin{}, err
		}
		if review != "" && review != candidates.ReviewID() {
			return client.Pin{}, errNotAsReviewed(server)
		}
		set := pin.Set{At: s.Now(), By: who.member.Name, Tools: candidates.Accept(in.Seen)}
		stored, err := s.scanner.Pins.Store(ctx, who.tenant.ID, server.ID, set)
		if err != nil {
			return client.Pin{}, err
		}
		n.detail = fmt.Sprintf("%d definitions, review %s", len(set.Tools), candidates.ReviewID())
		return pinView(name, set), s.setPin(ctx, who, server, stored, candidates.Earlier)
	})
}

// reviewOf lets the id of the kept scan stand for the review of a server that has no pin yet.
func (s *Service) reviewOf(ctx context.Context, who Caller, server account.Server, given string) (string, error) {
	if given == "" || server.Pin != nil {
		return given, nil
	}
	entry, latest, err := s.scanner.Latest(ctx, who.tenant.ID, server)
	if entry.Hash != given {
		return given, nil
	}
	return catalog.NewCandidates(latest.Tools, nil).ReviewID(), err
}

func errNotAsReviewed(server account.Server) error {
	command := "tollgate server diff "
	if server.Pin == nil {
		command = "tollgate catalog show "
	}
	return problem.Advise(problem.Conflict.Errorf("the tools of server %q have changed since that review, so nothing was pinned", server.Name),
		"read `"+command+server.Name+"` again", "this page now shows them as they are, so read them and try again")
}

// UnpinServer lets a server's tools change freely again.
func (s *Service) UnpinServer(ctx context.Context, who Caller, name string) (client.Removal, error) {
	return checkAndAudit(ctx, s, who, useCase{account.PolicyManager, "server.unpin", name}, func(*auditNote) (client.Removal, error) {
		server, err := s.dir.Server(ctx, who.tenant.ID, name)
		if err != nil {
			return client.Removal{}, err
		}
		return removal(s.setPin(ctx, who, server, nil, nil))
	})
}

func (s *Service) setPin(ctx context.Context, who Caller, server account.Server, to *account.Pin, reviewed []pin.Tool) error {
	var old account.Server
	_, err := s.dir.UpdateServer(ctx, who.tenant.ID, server.Name, func(now *account.Server) error {
		if now.ID != server.ID {
			return problem.Conflict.Errorf("server %q was replaced meanwhile; try again", server.Name)
		}
		old, now.Pin = *now, to
		return nil
	})
	if err != nil {
		return err
	}
	if err := s.scanner.Pins.CarryOverHolds(ctx, who.tenant.ID, &old, reviewed); err != nil {
		return fmt.Errorf("holding what changed while server %q was being pinned: %w", server.Name, err)
	}
	if err := s.scanner.Pins.RemoveSightings(ctx, who.tenant.ID, &old); err != nil {
		s.deployment.Log.WarnContext(ctx, "deleting what was seen under an earlier pin", "server", server.Name, "error", err)
	}
	return nil
}

func (s *Service) pinCandidates(ctx context.Context, who Caller, server account.Server, tools []risk.Tool) (catalog.Candidates, error) {
	if server.Pin == nil {
		return catalog.NewCandidates(tools, nil), nil
	}
	sightings, err := s.scanner.Pins.Sightings(ctx, who.tenant.ID, &server)
	return catalog.NewCandidates(tools, sightings), err
}

// DiffServer compares a server's pin with its latest scan and with what the
// gateway has seen. It does not contact the server.
func (s *Service) DiffServer(ctx context.Context, who Caller, name string) (client.PinDiff, error) {
	return s.readDiff(ctx, who, name, false)
}

// ExpectedDiff is DiffServer as it will be after the next scan, if that finds what agents have
// seen since the last one. So its review holds when pinning scans again, and only then.
func (s *Service) ExpectedDiff(ctx context.Context, who Caller, name string) (client.PinDiff, error) {
	return s.readDiff(ctx, who, name, true)
}

func (s *Service) readDiff(ctx context.Context, who Caller, name string, expected bool) (client.PinDiff, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.PinDiff, error) {
		server, err := s.dir.Server(ctx, who.tenant.ID, name)
		if err != nil {
			return client.PinDiff{}, err
		}
		if server.Pin == nil {
			return client.PinDiff{}, problem.Advise(problem.Conflict.Errorf("server %q is not pinned, so there is nothing to compare with", name),
				"run `tollgate server pin "+name+"`", "pin its tools on the server's page")
		}
		return s.diff(ctx, who, server, expected)
	})
}

func (s *Service) diff(ctx context.Context, who Caller, server account.Server, expected bool) (client.PinDiff, error) {
	set, err := s.scanner.Pins.Load(ctx, who.tenant.ID, &server)
	if err != nil {
		return client.PinDiff{}, err
	}
	state, err := s.dir.ServerState(ctx, who.tenant.ID, server.ID)
	if err != nil {
		return client.PinDiff{}, err
	}
	entry, latest, err := s.scanner.Latest(ctx, who.tenant.ID, server)
	if err != nil {
		return client.PinDiff{}, err
	}
	candidates, err := s.pinCandidates(ctx, who, server, latest.Tools)
	if expected {
		candidates = candidates.Updated(pin.HeldSinceScan(&server, state))
	}
	held := pin.Held(&server, state)
	return client.PinDiff{
		Pin: pinView(server.Name, set), Scanned: entry.Scanned, Review: candidates.ReviewID(),
		AllHeld: slices.Contains(held, pin.Everything), Changes: s.scanner.Diff(set.Tools, candidates, held),
	}, err
}
