package oauth

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const (
	// leaseTime outlasts a request to the token endpoint and the write after it.
	leaseTime = 30 * time.Second
	// renewalWait is how long a call waits for another's renewal.
	renewalWait  = 12 * time.Second
	firstPause   = 20 * time.Millisecond
	longestPause = 500 * time.Millisecond
	saveAttempts = 3
)

// renewOrWait renews the tokens, or waits for whoever holds the lease to do so.
func (k Keeper) renewOrWait(ctx context.Context) (Bearer, error) {
	lease, timeout := secret.NewID(), time.After(renewalWait)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		tokens, err := k.update(ctx, func(tokens *account.Tokens) error {
			if now := k.Now(); k.needsRenewal(tokens) && !now.Before(tokens.LeaseEnds) {
				tokens.Lease, tokens.LeaseEnds = lease, now.UTC().Add(leaseTime)
				return nil
			}
			return store.ErrUnchanged
		})
		switch {
		case err != nil:
			return Bearer{}, err
		case tokens != nil && tokens.Lease == lease:
			// A renewal that has begun is seen through, or its tokens would be lost.
			return k.renew(context.WithoutCancel(ctx), tokens)
		case tokens == nil || !tokens.Renewable || tokens.Usable(k.Now()):
			return k.bearerOf(ctx, tokens)
		}
		select {
		case <-time.After(pause):
		case <-timeout:
			return Bearer{}, problem.Upstream.Errorf("the token of server %q is being renewed; retry in 20 s", k.Server.Name)
		case <-ctx.Done():
			return Bearer{}, ctx.Err()
		}
	}
}

// renew does the work that held's lease is for.
func (k Keeper) renew(ctx context.Context, held *account.Tokens) (Bearer, error) {
	issued, err := k.Open(ctx, held)
	if err != nil {
		return k.endFailedRenewal(ctx, held, false, err)
	}
	next, err := issued.renew(ctx, k.HTTP)
	if err != nil {
		return k.endFailedRenewal(ctx, held, errors.Is(err, errFinal), err)
	}
	tokens, err := k.seal(ctx, next)
	if err != nil {
		return Bearer{}, err
	}
	// The old refresh token may be spent, so this write is worth insisting on.
	for range saveAttempts {
		if _, err = k.updateIfCurrent(ctx, held.Serial, func(stored *account.Tokens) { *stored = *tokens }); err == nil {
			break
		}
	}
	return Bearer{Token: next.Access, serial: tokens.Serial}, err
}

// endFailedRenewal gives up the lease. The call goes on if the token that is
// stored now, the old one or another's newer one, still works.
func (k Keeper) endFailedRenewal(ctx context.Context, held *account.Tokens, final bool, cause error) (Bearer, error) {
	tokens, err := k.updateIfCurrent(ctx, held.Serial, func(stored *account.Tokens) {
		stored.Renewable = stored.Renewable && !final
		if stored.Lease == held.Lease {
			stored.Lease, stored.LeaseEnds = "", time.Time{}
		}
	})
	switch {
	case err != nil:
		return Bearer{}, err
	case final || tokens == nil || tokens.Usable(k.Now()):
		return k.bearerOf(ctx, tokens)
	}
	if known, ok := errors.AsType[*problem.Error](cause); ok {
		return Bearer{}, problem.Upstream.Errorf("the token of server %q could not be renewed: %s; retry later", k.Server.Name, known.Message)
	}
	return Bearer{}, cause
}
