package console

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// visit is one request. What it exports is for templates.
type visit struct {
	*console
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context
	who control.Caller
	// path is the request's, below the prefix.
	path string
	now  time.Time

	// Me is zero until a session has been checked.
	Me client.Identity
	// Problem is why the form that was posted changed nothing.
	Problem *problem.Error
}

func (v *visit) explain(err error) *problem.Error {
	return v.svc.Explain(v.ctx, "console "+v.r.Pattern, err)
}

// Can reports whether the person's role includes this one.
func (v *visit) Can(role account.Role) bool { return v.who.May(role) }

// Root is the console's address, relative to this page.
func (v *visit) Root() string { return "./" + strings.Repeat("../", strings.Count(v.path, "/")) }

// Address is this page's, relative to the root, with these names and values
// changed in its query.
func (v *visit) Address(pairs ...string) string {
	query := v.r.URL.Query()
	query.Del("done")
	return address(v.path, query, pairs)
}

// address leaves out a name whose value is empty.
func address(path string, query url.Values, pairs []string) string {
	for i := 0; i+1 < len(pairs); i += 2 {
		if query.Del(pairs[i]); pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// redirect goes to a path below the root, with the names and values of a query.
func (v *visit) redirect(path string, pairs ...string) error {
	v.w.Header().Set("Location", v.Root()+address(path, url.Values{}, pairs))
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// done comes back to this page with a notice, unless the change failed.
func (v *visit) done(notice string, err error) error {
	if err != nil {
		return err
	}
	return v.redirect(v.Address("done", notice))
}

// Notice is what the last change asked this page to say.
func (v *visit) Notice() string {
	if v.r.Method == http.MethodPost {
		return ""
	}
	return notices()[v.Query("done")]
}

// Query returns a parameter of the page's address.
func (v *visit) Query(name string) string { return strings.TrimSpace(v.r.URL.Query().Get(name)) }

func (v *visit) paging(size int) control.Paging {
	return control.Paging{Cursor: v.Query("cursor"), Limit: size}
}

func (v *visit) server() string { return v.r.PathValue("server") }

// InSetup reports whether the page is a step of the first run.
func (v *visit) InSetup() bool { return strings.HasPrefix(v.path, "setup") }

// Section is the entry of the navigation that the page belongs to.
func (v *visit) Section() string {
	first, _, _ := strings.Cut(v.path, "/")
	switch {
	case strings.Contains(v.r.Pattern, "polic") && !v.InSetup():
		return "policies"
	case first == "tools", first == "setup":
		return "servers"
	case first == "statement":
		return "usage"
	}
	return first
}

// Waiting counts pending approvals, up to ten. A page is worth showing without it.
func (v *visit) Waiting() int {
	pending, _ := v.svc.Approvals(v.ctx, v.who, control.ApprovalQuery{Status: "pending", Paging: control.Paging{Limit: 10}})
	return len(pending.Items)
}

// optional passes over the absence of what a page can do without.
func optional[T any](value T, err error) (T, error) {
	if problem.NotFound.Is(err) {
		var none T
		return none, nil
	}
	return value, err
}

// removed turns a removal that ran out of time into advice.
func removed(removal client.Removal, err error) error {
	if err == nil && !removal.Done {
		return problem.Conflict.Errorf("there was too much to remove at once; do it again to finish")
	}
	return err
}
