package console

import (
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// grantsOf returns a server's grants that are not revoked.
func (req *request) grantsOf(server string) ([]client.Grant, error) {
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

// grantsByPolicy is grantsOf by the name of each grant's policy, which is empty for none.
func (req *request) grantsByPolicy(server string) (map[string][]client.Grant, error) {
	grants, err := req.grantsOf(server)
	users := map[string][]client.Grant{}
	for _, grant := range grants {
		users[grant.Policy] = append(users[grant.Policy], grant)
	}
	return users, err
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
