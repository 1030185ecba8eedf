package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

const (
	revoked = "revoked"
	// afterRevocation is the detail of each of a plan's Recreates.
	afterRevocation = "it was revoked, and gets a new key"
)

// grants plans the grants of a server or bundle, and the pruning of the others, but for the
// one labelled spared.
func (p *planner) grants(ctx context.Context, holder string, want []grant, live []client.Grant, spared string) error {
	byLabel, wasRevoked := map[string]client.Grant{}, map[string]client.Grant{}
	for _, have := range live {
		if have.Status == revoked {
			wasRevoked[have.Label] = have
		} else {
			byLabel[have.Label] = have
		}
	}
	for _, w := range want {
		have, exists := byLabel[w.label]
		delete(byLabel, w.label)
		past := !w.expires.IsZero() && !w.expires.After(p.now)
		switch {
		case exists && w.person != "" && w.person != have.Person:
			return mistakeAt(w.personAt, "grant %q belongs to %s, and that cannot change. Give it another label, which makes a new grant and key, and let --prune revoke the old one",
				w.label, cmp.Or(have.Person, "nobody"))
		case exists && past && have.Status != "expired":
			return fmt.Errorf("the expiry of grant %q is in the past; to end the grant, disable it or take it out of the file", w.label)
		case exists && past:
			w.expires = have.Expires
			p.updateGrant(holder, w, have)
		case past:
		case exists:
			p.updateGrant(holder, w, have)
		case w.disabled != nil && *w.disabled:
		default:
			if err := p.newGrant(ctx, holder, w, wasRevoked[w.label]); err != nil {
				return err
			}
		}
	}
	for _, have := range live {
		if _, unnamed := byLabel[have.Label]; unnamed && have.Label != spared {
			delete(p.excepted, have.ID)
			p.ends = append(p.ends, newStep("revoke", "grant", holder, have.Label, "", func(ctx context.Context, _ Sink) error {
				_, err := p.c.RevokeGrant(ctx, have.ID)
				return err
			}))
		}
	}
	return nil
}

// newGrant plans a grant that the tenant lacks. former is zero unless one of its label was
// revoked, whose person then keeps it if the file names none.
func (p *planner) newGrant(ctx context.Context, holder string, want grant, former client.Grant) error {
	if want.person = cmp.Or(want.person, former.Person); want.person != "" {
		people, err := p.livePeople(ctx)
		if err != nil {
			return err
		}
		switch have := people[want.person]; {
		case have.Email == "" && p.file.people == nil:
			return mistakeAt(want.personAt, "there is no person %s; name them under the file's people, or run `tollgate person add`", want.person)
		case p.file.disables(want.person, nil): // The file says so itself.
			return nil
		case isOff(have):
			p.leaveUnmet("Grant %s/%s is not made, since %s is disabled. Take it out of the file.", holder, want.label, want.person)
			return nil
		}
	}
	switch {
	case former.ID != "":
		p.Recreates = append(p.Recreates, p.createGrant(holder, want, afterRevocation))
	case want.person != "":
		p.personal = append(p.personal, p.createGrant(holder, want, "of "+want.person))
	default:
		p.add(p.createGrant(holder, want, ""))
	}
	return nil
}

func (p *planner) createGrant(server string, want grant, detail string) Step {
	return newStep("create", "grant", server, want.label, detail, func(ctx context.Context, to Sink) error {
		made, err := p.c.CreateGrant(ctx, client.NewGrant{Server: server, Label: want.label, Policy: want.policy, Expires: want.expires, Person: want.person})
		if isRefusal(err) {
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
	}).withSecret(true)
}

func (p *planner) updateGrant(server string, want grant, have client.Grant) {
	if have.Policy != want.policy {
		p.moveGrant(server, have, want.policy)
	}
	update := func(detail string, change client.GrantChange) Step {
		return newStep("update", "grant", server, want.label, detail, func(ctx context.Context, _ Sink) error {
			_, err := p.c.UpdateGrant(ctx, have.ID, change)
			return err
		})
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

// moveGrant gives a grant another policy, and keeps it from the new version of the one that it leaves.
func (p *planner) moveGrant(server string, have client.Grant, policy string) {
	attach := func(policy, detail string) Step {
		return newStep("update", "grant", server, have.Label, detail, func(ctx context.Context, _ Sink) error {
			_, err := p.c.SetStandingPolicy(ctx, have.ID, policy)
			return err
		})
	}
	detail := "policy " + policy
	if p.pushed[policyRef{server, have.Policy}] {
		p.withdrawals, detail = append(p.withdrawals, attach("", withdrawing+"no policy")), readmitting+detail
	}
	p.add(attach(policy, detail))
}
