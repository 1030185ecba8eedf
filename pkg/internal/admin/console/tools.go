package console

import (
	"cmp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
)

func toolsPage(req *request) error {
	q := client.CatalogQuery{Text: plain.Cut(req.Query("q"), 200), Server: req.Query("server"), Category: req.Query("category")}
	found, err := req.svc.SearchCatalog(req.ctx, req.who, q, req.paging(50))
	if err != nil {
		req.Problem = req.explain(err)
	}
	return show(req, "tools", "Tools", found)
}

// toolView is a tool's risk record beside what one policy does with it.
type toolView struct {
	client.CatalogTool
	Policies []string
	// Policy is zero if the server has none.
	Policy    client.Policy
	Treatment form.Treatment
	Present   string
	// Applied is set when the recommended rule would change nothing.
	Applied bool
	// Seen stands for the recommended rule, which a scan may change.
	Seen string
}

func (req *request) tool() (client.CatalogTool, error) {
	return req.svc.KeptTool(req.ctx, req.who, req.server(), req.in.URL.Query().Get("name"), "")
}

func toolPage(req *request) error {
	server, err := req.svc.Server(req.ctx, req.who, req.server())
	if err != nil {
		return err
	}
	page := toolView{Policies: server.Policies}
	if page.CatalogTool, err = req.tool(); err != nil {
		return err
	}
	page.Seen = secret.Hash(string(page.Rule))
	if len(server.Policies) > 0 {
		live, form, err := req.livePolicy(cmp.Or(req.Query("policy"), server.Policies[0]))
		if err != nil {
			return err
		}
		adopted, _ := form.Adopt(page.Name, page.Rule) // The button says why, if it cannot be done.
		page.Policy, page.Treatment, page.Present, page.Applied = live.Policy, form.Row(page.Name).Treatment, form.Excerpt(page.Name), adopted == form
	}
	return show(req, "tool", plain.Line(page.Name), page)
}

func applyRecommendation(req *request) error {
	tool, err := req.tool()
	if err != nil {
		return err
	}
	if req.Posted("seen") != secret.Hash(string(tool.Rule)) {
		return problem.Conflict.Errorf("the recommendation has changed since you saw it, so nothing was applied")
	}
	live, form, err := req.livePolicy(req.Posted("policy"))
	if err != nil {
		return err
	}
	if form, err = form.Adopt(tool.Name, tool.Rule); err != nil {
		return problem.Conflict.Errorf("the rule cannot be applied here; use the policy's editor. %v", err)
	}
	_, err = req.push(live.Name, string(form.Text), req.postedVersion("base"))
	return req.done(saved(), err)
}
