package console

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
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

// toolView is a tool's risk record beside what each policy does with it.
type toolView struct {
	client.CatalogTool
	// Barred says why its calls are refused whatever the policy, if they are.
	Barred   string
	Policies []toolPolicy
	Places   []control.Place
	// Next is the cursor of further policies.
	Next string
}

// Revision stands for the recommended rule, which a scan may change.
func (v toolView) Revision() string { return revisionOf(string(v.Rule)) }

// toolPolicy is a policy's part in a tool's calls, now and with the recommended rule.
type toolPolicy struct {
	client.Policy
	Users   reach
	Shadow  bool
	Excerpt string
	// Results words the rules that its results meet.
	Results    []string
	Now, Would ruling
	// Applied is set when the recommended rule would change nothing.
	Applied bool
	// Obstacle says why the recommended rule cannot be applied, and Conversion why it takes a new text.
	Obstacle, Conversion string
	// text is the policy with the recommended rule.
	text string
}

func (req *request) tool() (view toolView, err error) {
	server, err := req.svc.Server(req.ctx, req.who, req.server())
	if err != nil {
		return view, err
	}
	if view.CatalogTool, err = req.svc.KeptTool(req.ctx, req.who, server.Name, req.in.URL.Query().Get("name"), ""); err != nil {
		return view, err
	}
	pin, err := req.pinOf(server)
	switch {
	case server.Disabled:
		view.Barred = "The server is disabled, so every call is refused, whatever the policy says."
	case pin.AllHeld || slices.Contains(namesOf(pin.Changes, true), view.Name):
		view.Barred = "The server's pin refuses this tool until its changes are accepted, whatever the policy says."
	}
	for _, name := range server.Policies {
		view.Policies = append(view.Policies, toolPolicy{Policy: client.Policy{Name: name}})
	}
	return view, err
}

func toolPage(req *request) error {
	// These bound the work of one page.
	const mostPolicies, mostBytes = 10, 256 << 10
	page, err := req.tool()
	if err != nil {
		return err
	}
	reached, err := req.serverReach(req.server())
	if err != nil {
		return err
	}
	all, users := page.Policies, reached.byPolicy()
	slices.SortStableFunc(all, func(a, b toolPolicy) int { return users[b.Name].size() - users[a.Name].size() })
	page.Policies, page.Places = nil, reached.Places
	start, _ := strconv.Atoi(req.Query("cursor")) // Anything else is the first page.
	for i, size := max(start, 0), 0; i < len(all); i++ {
		if len(page.Policies) == mostPolicies || size > mostBytes {
			page.Next = strconv.Itoa(i)
			break
		}
		p, read, err := req.toolUnder(all[i].Name, page.ToolRisk)
		if err != nil {
			p = toolPolicy{Policy: all[i].Policy, Obstacle: req.explain(err).ConsoleText()}
		}
		p.Users = users[p.Name]
		page.Policies, size = append(page.Policies, p), size+read
	}
	return show(req, "tool", plain.Line(page.Name), page)
}

// toolUnder reads a policy, and tries the recommended rule in it. It also returns the policy's size.
func (req *request) toolUnder(name string, tool client.ToolRisk) (p toolPolicy, size int, err error) {
	live, err := req.svc.Policy(req.ctx, req.who, req.server(), name, 0)
	if err != nil {
		return p, 0, err
	}
	size = max(len(live.Text), len(live.Document))
	f, err := req.openPolicy(live)
	if err != nil {
		return p, size, err
	}
	p, err = control.InPolicyTurn(req.ctx, size, func() (toolPolicy, error) {
		p := toolPolicy{Policy: live.Policy, Shadow: f.Policy.Shadow(), Excerpt: f.Excerpt(tool.Name), Now: rulingIn(f, tool.Name)}
		p.Results = f.ResultsOf(tool.Name)
		if string(f.Text) != plain.UnixLines(live.Text) {
			p.Conversion = "The policy was pushed with included files. Applying the rule here folds them into one JSON text, without comments."
		}
		if err := p.adopt(f, tool); err != nil {
			p.Obstacle = "The recommended rule cannot be applied here. " + sentence(err.Error())
		}
		return p, nil
	})
	return p, size, err
}

func (p *toolPolicy) adopt(f *form.Form, tool client.ToolRisk) error {
	alone, err := form.Open(string(tool.Rule))
	if err != nil {
		return err
	}
	adopted, err := f.Adopt(tool.Name, tool.Rule)
	if errors.Is(err, form.ErrNotInPlace) {
		p.Conversion = err.Error()
		if f, err = f.Converted(); err == nil {
			adopted, err = f.Adopt(tool.Name, tool.Rule)
		}
	}
	if err != nil {
		return err
	}
	p.Would, p.Applied, p.text = rulingIn(adopted, tool.Name), adopted == f, string(adopted.Text)
	if p.Would.Verdict != "" && p.Would.Verdict != rulingIn(alone, tool.Name).Verdict {
		return fmt.Errorf("it would not act, because %s decides: the calls would be %s", p.Would.Rule, p.Would.Text)
	}
	return nil
}

func applyRecommendation(req *request) error {
	tool, err := req.tool()
	if err == nil {
		err = req.checkSeen("the recommendation", tool.Revision())
	}
	if err != nil {
		return err
	}
	p, _, err := req.toolUnder(req.Posted("policy"), tool.ToolRisk)
	switch {
	case err != nil:
		return err
	case p.Obstacle != "":
		return problem.Conflict.Errorf("%s", p.Obstacle)
	case p.Applied:
		return req.done(warning("The policy %s has the recommended rule already, so nothing was saved.", p.Name), nil)
	case p.Conversion != "" && req.Posted("convert") == "":
		return problem.Conflict.Errorf("nothing was saved, because the policy %s would have to be converted to JSON", p.Name)
	}
	pushed, err := req.push(p.Name, p.text, req.postedVersion("base"))
	if err != nil {
		return err
	}
	n := req.pushNotice(pushed)
	if tool.Barred != "" {
		n = n.but(tool.Barred)
	} else if !p.Shadow {
		n.Text += fmt.Sprintf(" Under it, calls of %s are %s.", plain.Cut(plain.Line(tool.Name), 60), p.Would.Text)
	}
	return req.done(n, nil)
}
