package console

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/rewrite"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
)

func policiesPage(req *request) error {
	servers, err := req.svc.Servers(req.ctx, req.who, req.paging(50))
	if err != nil {
		return err
	}
	var bundles client.Page[bundleView]
	if req.Query("cursor") == "" {
		if bundles, err = req.bundles(control.Paging{Limit: 25}); err != nil {
			return err
		}
	}
	return show(req, "policies", "Policies", struct {
		client.Page[client.Server]
		Bundles client.Page[bundleView]
	}{servers, bundles})
}

func (req *request) openForm(text string) (*form.Form, error) {
	return control.InPolicyTurn(req.ctx, len(text), func() (*form.Form, error) { return form.Open(text) })
}

// openPolicy opens the author's text or, if that includes files, the JSON into
// which they were folded.
func (req *request) openPolicy(p client.PolicyDetail) (*form.Form, error) {
	f, err := req.openForm(plain.UnixLines(p.Text))
	if err != nil && !problem.Unavailable.Is(err) && p.Document != nil {
		f, err = req.openForm(form.Layout(p.Document))
	}
	return f, err
}

// policyUse is who uses a policy.
type policyUse struct {
	holder
	reach
	policy string
}

// useOf is for a policy of the page's server or bundle.
func (req *request) useOf(policy string) (policyUse, error) {
	h, err := req.holder(req.server())
	if err != nil {
		return policyUse{}, err
	}
	all, err := req.reachOf(h)
	return policyUse{h, all.under(policy), policy}, err
}

// Idle reports whether the policy is a bundle's, and not the one in force.
func (u policyUse) Idle() bool { return u.Bundle != nil && u.Bundle.Policy != u.policy }

// inShadow reads a version's mode without compiling it.
func inShadow(p client.PolicyDetail) bool {
	var document struct {
		Mode string `json:"mode"`
	}
	return json.Unmarshal(p.Document, &document) == nil && document.Mode == "shadow"
}

// pushNotice says what a push or a rollback has done, and to whom.
func (req *request) pushNotice(pushed client.PushedPolicy) notice {
	n := good("Saved.")
	switch {
	case pushed.Mended:
		n.Text += " The stored policy was damaged, and is whole again."
	case !pushed.Changed:
		return warning("Nothing had changed, so no version was added.")
	case pushed.Replaced != nil && pushed.Replaced.Hash == pushed.Hash:
		n.Text += " Only comments or layout have changed."
	}
	// One without a line is about the policy in a bundle, so the editor has not shown it.
	if i := slices.IndexFunc(pushed.Warnings, func(w client.PolicyWarning) bool { return w.Line == 0 }); i >= 0 {
		n = n.but(sentence(pushed.Warnings[i].Message))
	}
	live, readErr := req.svc.Policy(req.ctx, req.who, pushed.Server, pushed.Name, pushed.Version)
	use, err := req.useOf(pushed.Name)
	switch version := fmt.Sprintf("Version %d of %s", pushed.Version, pushed.Name); {
	case readErr != nil || err != nil:
		return n.but(version + " is live, but whom it affects could not be read.")
	case use.Idle():
		return n.but(version+" is not in force in the bundle, so no agent is affected.").leadingTo(use.Page(), "Choose the bundle's policy")
	case use.size() == 0:
		return n.but(version+" is live, but no grant uses it, so no agent is affected.").leadingTo("grants?server="+pushed.Server, "See the grants")
	case inShadow(live):
		return n.but(fmt.Sprintf("%s is in shadow mode, so it only records what it would decide, and refuses no call of %s.", version, use.Who()))
	default:
		n.Text += fmt.Sprintf(" %s applies from the next request to %s.", version, use.Who())
		return n
	}
}

// FromFile reports whether serve keeps this server's policy in step with a file.
func (req *request) FromFile(policy string) (bool, error) {
	return req.svc.PolicyFromFile(req.ctx, req.who, req.server(), policy)
}

// postedVersion reads the version of a policy that a form showed, from the fields NAME and
// NAME_id. One that is left out is zero, which can replace no version.
func (req *request) postedVersion(name string) client.Policy {
	version, _ := strconv.Atoi(req.Posted(name))
	return client.Policy{ID: req.Posted(name + "_id"), Version: version}
}

// push saves a text, unless another version than base is live. Its lines end as those
// of the live version do, since a browser does not keep that.
func (req *request) push(name, text string, base client.Policy) (client.PushedPolicy, error) {
	if live, err := req.svc.PolicyRemains(req.ctx, req.who, req.server(), name, 0); err == nil {
		text = rewrite.EndLinesAs(live.Text, text)
	}
	in := client.PolicyPush{PolicySource: client.PolicySource{Text: text}, Base: &base.Version, BaseID: base.ID}
	return req.svc.PushPolicy(req.ctx, req.who, req.server(), name, in)
}
