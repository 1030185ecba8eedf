package console

import (
	"errors"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
)

// shownMarks is how many marks of one grant its page reads.
const shownMarks = 200

// marksOf finds none for a revoked grant, nor for one whose policy is damaged, as its limits say.
func (req *request) marksOf(grant client.Grant) (marks client.Page[client.Mark], err error) {
	if grant.Status == "revoked" {
		return marks, nil
	}
	marks, err = optional(req.svc.GrantMarks(req.ctx, req.who, grant.ID, control.Paging{Limit: shownMarks}))
	if errors.Is(err, policystore.ErrDamaged) {
		return marks, nil
	}
	return marks, err
}

func unmarkGrant(req *request, grant client.Grant) error {
	cleared, err := req.svc.Unmark(req.ctx, req.who, grant.ID, client.Unmarking{Name: req.Posted("mark"), Scope: req.Posted("scope")})
	if cleared.WasClear {
		return req.done(warning("The mark %s was no longer set.", cleared.Name), err)
	}
	return req.grantChanged("The mark "+cleared.Name+" is cleared for "+cleared.Affects+".", grant, err)
}

// sharedMarks names those that a reset leaves, and that are or may be set.
func (req *request) sharedMarks(grant client.Grant) (names []string) {
	marks, _ := req.marksOf(grant) // The page that follows says if they cannot be read.
	for _, m := range marks.Items {
		if m.Shared() && m.MayBeSet() && !m.Shadow {
			names = append(names, m.Name)
		}
	}
	return names
}
