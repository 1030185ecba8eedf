package console

import (
	"cmp"
	"strconv"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
)

func toolsPage(v *visit) error {
	q := client.CatalogQuery{Text: plain.Cut(v.Query("q"), 200), Server: v.Query("server"), Category: v.Query("category")}
	found, err := v.svc.SearchCatalog(v.ctx, v.who, q, v.paging(50))
	if err != nil {
		v.Problem = v.explain(err)
	}
	return show(v, "tools", "Tools", found)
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

func (v *visit) tool() (client.CatalogTool, error) {
	return v.svc.KeptTool(v.ctx, v.who, v.server(), v.r.URL.Query().Get("name"), "")
}

func toolPage(v *visit) error {
	server, err := v.svc.Server(v.ctx, v.who, v.server())
	if err != nil {
		return err
	}
	page := toolView{Policies: server.Policies}
	if page.CatalogTool, err = v.tool(); err != nil {
		return err
	}
	if page.Seen = secret.Hash(string(page.Rule)); len(server.Policies) > 0 {
		live, form, err := v.livePolicy(cmp.Or(v.Query("policy"), server.Policies[0]))
		if err != nil {
			return err
		}
		adopted, _ := form.Adopt(page.Name, page.Rule) // The button says why, if it cannot be done.
		page.Policy, page.Treatment, page.Present, page.Applied = live.Policy, form.Row(page.Name).Treatment, form.Excerpt(page.Name), adopted == form
	}
	return show(v, "tool", plain.Line(page.Name), page)
}

func applyRecommendation(v *visit) error {
	tool, err := v.tool()
	if err != nil {
		return err
	}
	if v.Posted("seen") != secret.Hash(string(tool.Rule)) {
		return problem.Conflict.Errorf("the recommendation has changed since you saw it, so nothing was applied")
	}
	live, form, err := v.livePolicy(v.Posted("policy"))
	if err != nil {
		return err
	}
	if form, err = form.Adopt(tool.Name, tool.Rule); err != nil {
		return problem.Conflict.Errorf("the rule cannot be applied here; use the policy's editor. %v", err)
	}
	base, _ := strconv.Atoi(v.Posted("base")) // Zero is refused, as the policy exists.
	_, err = v.push(live.Name, string(form.Text), base)
	return v.done("saved", err)
}
