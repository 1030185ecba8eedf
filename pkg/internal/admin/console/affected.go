package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// directGrants returns the grants of a server or a bundle that are not revoked.
func (req *request) directGrants(server string) ([]client.Grant, error) {
	var grants []client.Grant
	for paging := (control.Paging{Limit: 1000}); ; {
		page, err := req.svc.Grants(req.ctx, req.who, server, paging)
		for _, grant := range page.Items {
			if grant.Status != "revoked" {
				grants = append(grants, grant)
			}
		}
		if paging.Cursor = page.Next; err != nil || page.Next == "" {
			return grants, err
		}
	}
}

// reach is who can call a server or a bundle.
type reach struct {
	// Grants are those that are not revoked. For a server they include its bundles' grants, each
	// with the server's policy there, and with its bundle in its label.
	Grants []client.Grant
	Places []control.Place
}

func (req *request) serverReach(server string) (r reach, err error) {
	if r.Grants, err = req.directGrants(server); err != nil {
		return r, err
	}
	if r.Places, err = req.svc.Places(req.ctx, req.who, server); err != nil {
		return r, err
	}
	for _, place := range r.Places {
		grants, err := optional(req.directGrants(place.Bundle))
		if err != nil {
			return r, err
		}
		for _, grant := range grants {
			grant.Policy, grant.Label = place.Policy, grant.Label+" through "+place.Bundle
			if place.Refused {
				grant.Stopped = "policy_removed"
			}
			r.Grants = append(r.Grants, grant)
		}
	}
	return r, nil
}

// reachOf gives a bundle's grants the bundle's own policy, if one is in force.
func (req *request) reachOf(h holder) (reach, error) {
	if h.Bundle == nil {
		return req.serverReach(h.Name)
	}
	grants, err := req.directGrants(h.Name)
	for i := range grants {
		grants[i].Policy = h.Bundle.Policy
	}
	return reach{Grants: grants}, err
}

// under returns the part of it that a policy judges.
func (r reach) under(policy string) reach {
	return reach{
		slices.DeleteFunc(slices.Clone(r.Grants), func(g client.Grant) bool { return g.Policy != policy }),
		slices.DeleteFunc(slices.Clone(r.Places), func(p control.Place) bool { return p.Policy != policy }),
	}
}

// byPolicy returns the grants by the name of their policy, which is empty for none.
func (r reach) byPolicy() map[string][]client.Grant {
	users := map[string][]client.Grant{}
	for _, grant := range r.Grants {
		users[grant.Policy] = append(users[grant.Policy], grant)
	}
	return users
}

// Bundles makes "the bundle a" or "the bundles a and b", or is empty.
func (r reach) Bundles() string {
	var names []string
	for _, place := range r.Places {
		names = append(names, place.Bundle)
	}
	switch len(names) {
	case 0:
		return ""
	case 1:
		return "the bundle " + names[0]
	}
	return "the bundles " + listed(names)
}

// grantsNamed makes "2 grants (a and b)".
func grantsNamed(grants []client.Grant) string {
	return counted(len(grants), "grant") + " (" + labelsOf(grants) + ")"
}

// labelsOf names the first grants, and counts the rest.
func labelsOf(grants []client.Grant) string {
	labels := make([]string, len(grants))
	for i, grant := range grants {
		labels[i] = grant.Label
	}
	return listed(labels)
}

// listed makes "a, b and c" of names. Of many it gives the first few, and counts the rest.
func listed(names []string) string {
	const most, longest = 5, 60
	var parts []string
	for _, name := range first(names, most) {
		parts = append(parts, plain.Cut(name, longest))
	}
	if len(names) > most {
		parts = append(parts, fmt.Sprintf("%s more", count(int64(len(names)-most))))
	}
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}

// counted makes "1 grant" or "3 grants".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(int64(n)) + " " + noun
}
