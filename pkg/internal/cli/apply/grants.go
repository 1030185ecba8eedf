package apply

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

const (
	revoked = "revoked"
	// afterRevocation is the detail of each of a plan's Recreates.
	afterRevocation = "it was revoked, and gets a new key"
)

// grants plans the grants of a server or bundle, and returns the steps that prune the
// others, but for the one labelled spared.
func (p *planner) grants(holder string, want []grant, live []client.Grant, spared string) (prunes []Step, err error) {
	byLabel, wasRevoked := map[string]client.Grant{}, map[string]bool{}
	for _, have := range live {
		if have.Status == revoked {
			wasRevoked[have.Label] = true
		} else {
			byLabel[have.Label] = have
		}
	}
	for _, w := range want {
		have, exists := byLabel[w.label]
		delete(byLabel, w.label)
		past := !w.expires.IsZero() && !w.expires.After(p.now)
		switch {
		case exists && past && have.Status != "expired":
			return nil, fmt.Errorf("the expiry of grant %q is in the past; to end the grant, disable it or take it out of the file", w.label)
		case exists && past:
			w.expires = have.Expires
			p.updateGrant(holder, w, have)
		case past:
		case exists:
			p.updateGrant(holder, w, have)
		case w.disabled != nil && *w.disabled:
		case wasRevoked[w.label]:
			p.Recreates = append(p.Recreates, p.createGrant(holder, w, afterRevocation))
		default:
			p.add(p.createGrant(holder, w, ""))
		}
	}
	for _, have := range live {
		if _, unnamed := byLabel[have.Label]; unnamed && have.Label != spared {
			prunes = append(prunes, Step{"revoke", "grant", holder, have.Label, "", func(ctx context.Context, _ Sink) error {
				_, err := p.c.RevokeGrant(ctx, have.ID)
				return err
			}})
		}
	}
	return prunes, nil
}

func (p *planner) createGrant(server string, want grant, detail string) Step {
	return Step{"create", "grant", server, want.label, detail, func(ctx context.Context, to Sink) error {
		made, err := p.c.CreateGrant(ctx, client.NewGrant{Server: server, Label: want.label, Policy: want.policy, Expires: want.expires})
		if refusal, ok := errors.AsType[*client.Problem](err); ok && refusal.Status < http.StatusInternalServerError {
			return err
		}
		if err != nil {
			return fmt.Errorf("%w\nIf `tollgate grant list` shows the grant all the same, its key was lost on the way: get one with `tollgate grant rotate`", err)
		}
		// A grant whose key nobody has would look done to the next run.
		if err := to.Key(made); err != nil {
			if _, undoErr := p.c.RevokeGrant(ctx, made.ID); undoErr != nil {
				return errors.Join(err, undoErr)
			}
			return fmt.Errorf("%w\nIts key could not be kept, so the grant was revoked; the next run needs --recreate to make it", err)
		}
		return nil
	}}
}

func (p *planner) updateGrant(server string, want grant, have client.Grant) {
	if have.Policy != want.policy {
		p.add(Step{"update", "grant", server, want.label, "policy " + want.policy, func(ctx context.Context, _ Sink) error {
			_, err := p.c.AttachPolicy(ctx, have.ID, want.policy)
			return err
		}})
	}
	update := func(detail string, change client.GrantChange) Step {
		return Step{"update", "grant", server, want.label, detail, func(ctx context.Context, _ Sink) error {
			_, err := p.c.UpdateGrant(ctx, have.ID, change)
			return err
		}}
	}
	if want.disabled != nil && *want.disabled != have.Disabled {
		p.addToggle(*want.disabled, update("", client.GrantChange{Disabled: want.disabled}))
	}
	switch {
	case want.expires.Equal(have.Expires):
	case want.expires.IsZero():
		p.add(update("never expires", client.GrantChange{NeverExpires: true}))
	default:
		p.add(update("expires "+want.expires.Format(time.RFC3339), client.GrantChange{Expires: want.expires}))
	}
}
