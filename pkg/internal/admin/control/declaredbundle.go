package control

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// The use cases in this file belong to `serve --bundle`. No face may offer them.

// lastPlace is where one of serve's servers was last seen in its bundle. It tells what a
// person has set from what serve has, and keeps that for a server's return.
type lastPlace struct {
	account.Bundled
	// Away is set when serve, and not an admin, has taken the server out.
	Away bool `json:"away,omitzero"`
}

// Listed is a server in serve's file.
type Listed struct {
	// Served is false for one that cannot start, which stays where it is.
	Served    bool
	HasPolicy bool
}

// DeclareBundle makes an empty bundle for serve, unless it has made it before.
func (s *Service) DeclareBundle(ctx context.Context, who Caller, name string) error {
	_, err := checkAndAudit(ctx, s, who, useCase{account.Admin, "bundle.declare", name}, func(*auditNote) (account.Server, error) {
		holder, known, err := s.declaredServer(ctx, who, name)
		switch {
		case problem.NotFound.Is(err):
			return s.addDeclaredBundle(ctx, who, name)
		case err != nil:
		case holder.Bundle == nil:
			err = problem.Conflict.Errorf("a server is named %q, and servers and bundles share their names; give the bundle another", name)
		case !known.Exists():
			err = problem.Conflict.Errorf("a bundle named %q was made through the API; remove it, or give this one another name", name)
		}
		return holder, err
	})
	return err
}

// addDeclaredBundle notes the id first, as addDeclared does.
func (s *Service) addDeclaredBundle(ctx context.Context, who Caller, name string) (account.Server, error) {
	bundle := s.newServer(name)
	bundle.ID, bundle.Bundle = account.NewBundleID(), &account.Bundle{}
	if err := s.changeDeclaration(ctx, who, bundle, func(*declaration) {}); err != nil {
		return bundle, err
	}
	return bundle, s.bundleCap(ctx, who.tenant).create(ctx, bundle.ID, func(ctx context.Context) error { return s.dir.CreateServer(ctx, who.tenant.ID, bundle) })
}

// FillDeclaredBundle has the bundle of DeclareBundle follow serve's file, whose servers are
// given by name. It returns why each served one that is not in the bundle is not.
func (s *Service) FillDeclaredBundle(ctx context.Context, who Caller, name string, listed map[string]Listed) (map[string]string, error) {
	return checkAndAudit(ctx, s, who, useCase{account.Admin, "bundle.update", name}, func(n *auditNote) (map[string]string, error) {
		bundle, known, err := s.declaredServer(ctx, who, name)
		if err != nil {
			return nil, err
		}
		f := filling{listed: listed}
		if f.stored, err = client.Collect(s.dir.AllServers(ctx, who.tenant.ID)); err != nil {
			return nil, err
		}
		_, err = s.dir.Update(ctx, who.tenant.ID, bundle, func(bundle *account.Server) error {
			f.leftBehind = func(away []account.Access) (string, error) { return s.ruleLeftBehind(ctx, who, *bundle, away) }
			return f.follow(bundle.Bundle, known.Value.Places)
		})
		if err != nil {
			return nil, err
		}
		n.detail = strings.Join(f.changed, "; ")
		return f.outside, s.changeDeclaration(ctx, who, bundle, func(d *declaration) { d.Places = f.places })
	})
}

// filling brings a bundle in step with a file.
type filling struct {
	listed map[string]Listed
	// stored are all the tenant's servers, by name.
	stored []account.Server
	// leftBehind describes a rule of the bundle's policy that names one of these servers, or returns "".
	leftBehind func(away []account.Access) (string, error)

	bundle  *account.Bundle
	places  map[string]lastPlace
	outside map[string]string
	changed []string
}

// follow changes a bundle under the rules of store.Update.
func (f *filling) follow(bundle *account.Bundle, places map[string]lastPlace) error {
	f.bundle, f.places, f.outside, f.changed = bundle, map[string]lastPlace{}, map[string]string{}, nil
	maps.Copy(f.places, places)
	f.takeOut()
	// Of a-b and a_b, the first gets the alias that is its name, since it sorts first.
	for _, server := range f.stored {
		if f.listed[server.Name].Served {
			f.putIn(server)
		}
	}
	slices.SortFunc(bundle.Servers, func(x, y account.Bundled) int { return strings.Compare(x.Alias, y.Alias) })
	if f.changed == nil {
		return store.ErrUnchanged
	}
	return nil
}

// takeOut leaves the servers that a person has added. It also leaves the bundle's rules
// for a server that goes, which hold again at its return.
func (f *filling) takeOut() {
	for _, name := range slices.Sorted(maps.Keys(f.places)) {
		last := f.places[name]
		place := f.bundle.ByServer(last.Server)
		_, listed := f.listed[name]
		exists := slices.ContainsFunc(f.stored, func(server account.Server) bool { return server.ID == last.Server })
		if place != nil && (!listed && !last.Away || !exists) {
			f.places[name], f.changed = lastPlace{*place, true}, append(f.changed, "removed "+name)
			f.bundle.Servers = slices.DeleteFunc(f.bundle.Servers, func(p account.Bundled) bool { return p.Server == last.Server })
		}
	}
}

func (f *filling) putIn(server account.Server) {
	last, before := f.places[server.Name], account.Bundled{}
	switch place := f.bundle.ByServer(server.ID); {
	case place != nil:
		before = *place
	case last.Server == server.ID && !last.Away:
		f.outside[server.Name] = "it was taken out by hand, and `tollgate bundle update` can add it again"
		return
	case last.Server == "" && f.mayBeRenamed(server.Name):
		return
	case len(f.bundle.Servers) >= account.MaxBundled:
		f.outside[server.Name] = fmt.Sprintf("a bundle holds at most %d servers", account.MaxBundled)
		return
	default:
		f.bundle.Servers = append(f.bundle.Servers, account.Bundled{Server: server.ID, Alias: f.freeAlias(server.Name), Policy: last.Policy})
	}
	place := f.bundle.ByServer(server.ID)
	// A policy that a person has chosen for the server stays.
	if policy := policyName(&server, place.Policy); policy == "" || policy == DeclaredPolicy {
		place.Policy = ""
		if fromFile := server.Policies.ByName(DeclaredPolicy); fromFile != nil && f.listed[server.Name].HasPolicy {
			place.Policy = fromFile.ID
		}
	}
	f.places[server.Name] = lastPlace{Bundled: *place}
	if *place != before {
		f.changed = append(f.changed, server.Name+" as "+place.Alias+" under policy "+orNone(policyName(&server, place.Policy)))
	}
}

// mayBeRenamed keeps a new server out while the bundle has rules for one that has gone. If the
// two are one, it would otherwise escape them.
func (f *filling) mayBeRenamed(server string) bool {
	var away []account.Access
	for _, name := range slices.Sorted(maps.Keys(f.places)) {
		if last := f.places[name]; last.Away && !f.listed[name].Served {
			away = append(away, account.Access{Server: &account.Server{ID: last.Server}, Place: last.Bundled})
		}
	}
	switch rule, err := f.leftBehind(away); {
	case err != nil:
		f.outside[server] = "the bundle's policy could not be read, and may have rules for it under an earlier name"
	case rule != "":
		f.outside[server] = "it may be a server that was renamed, and in the bundle's policy " + rule +
			"; change that rule, or add the server with `tollgate bundle update`"
	}
	return f.outside[server] != ""
}

// freeAlias returns the alias that a server last had, or its default, with a number if
// that is taken. The alias of a server that is away counts as taken, so that no other
// comes under its rules, and it does not lose them.
func (f *filling) freeAlias(server string) string {
	taken := map[string]bool{}
	for name, last := range f.places {
		taken[last.Alias] = taken[last.Alias] || last.Away && name != server
	}
	wanted := cmp.Or(f.places[server].Alias, alias.Default(server))
	free := wanted
	for n := 2; taken[free] || f.bundle.ByAlias(free) != nil; n++ {
		const roomForNumber = 56
		free = fmt.Sprintf("%.*s-%d", roomForNumber, wanted, n)
	}
	return free
}
