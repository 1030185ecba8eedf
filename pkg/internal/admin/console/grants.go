package console

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/clientconfig"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// shownLimits is how many limits of one grant its own page reads.
const shownLimits = 1000

// meter is a limit of a grant, with how full it is.
type meter struct {
	client.Limit
	Grant   client.Grant
	Percent float64
}

// Name is that of its counter and, for a bundle's grant, of the server or bundle whose policy has it.
func (m meter) Name() string {
	if m.Server == "" {
		return m.Counter
	}
	return m.Server + " / " + m.Counter
}

// Sharers says at which scope its count is shared with other grants, or is empty.
func (m meter) Sharers() string {
	switch {
	case m.Scope == "grant":
		return ""
	case m.Scope == "person":
		return "by the person's grants"
	case m.Scope == "server" && m.Grant.Bundle && m.Server == m.Grant.Server:
		return "across the bundle"
	}
	return "at the scope " + m.Scope
}

// Span words its window.
func (m meter) Span() string {
	if m.Sliding {
		return perWindow(m.Window) + ", sliding"
	}
	return perWindow(m.Window)
}

// Turn says what its count does at Resets.
func (m meter) Turn() string {
	if m.Sliding {
		return "falls"
	}
	return "resets"
}

// Tone is the colour of its bar.
func (m meter) Tone() string {
	switch {
	case m.Percent >= 100:
		return "bad"
	case m.Percent >= nearEnd:
		return "warn"
	}
	return "good"
}

// grantLimits are the first limits of a grant, the fullest first.
type grantLimits struct {
	Meters []meter
	// More is set if it has others, and Damaged if a policy could not be read.
	More, Damaged bool
}

// limitsOf reads at most so many. A grant whose policy is damaged can still be seen and revoked.
func (req *request) limitsOf(grant client.Grant, most int) (found grantLimits, err error) {
	if grant.Status != "active" {
		return found, nil
	}
	limits, err := optional(req.svc.GrantLimits(req.ctx, req.who, grant.ID, control.Paging{Limit: most}))
	if errors.Is(err, policystore.ErrDamaged) {
		return grantLimits{Damaged: true}, nil
	}
	for _, limit := range limits.Items {
		found.Meters = append(found.Meters, meter{limit, grant, percent(limit)})
	}
	slices.SortStableFunc(found.Meters, func(a, b meter) int { return cmp.Compare(b.Percent, a.Percent) })
	found.More = limits.Next != ""
	return found, err
}

// metersOf reads the first limits of each grant.
func (req *request) metersOf(grants []client.Grant) ([][]meter, error) {
	meters := make([][]meter, len(grants))
	var group errgroup.Group
	group.SetLimit(8)
	for i, grant := range grants {
		group.Go(func() error {
			limits, err := req.limitsOf(grant, 200)
			meters[i] = limits.Meters
			return err
		})
	}
	return meters, group.Wait()
}

func percent(limit client.Limit) float64 {
	used, err := strconv.ParseFloat(limit.Used, 64)
	most, _ := strconv.ParseFloat(limit.Max, 64)
	if err != nil || most == 0 {
		return 0
	}
	return min(100*used/most, 100)
}

func grantsPage(req *request) error {
	grants, err := req.svc.Grants(req.ctx, req.who, req.Query("server"), req.paging(25))
	if err != nil {
		return err
	}
	meters, err := req.metersOf(grants.Items)
	if err != nil {
		return err
	}
	menu, err := req.grantMenu()
	if err != nil {
		return err
	}
	var through reach
	if name := req.Query("server"); name != "" {
		if through.Places, err = optional(req.svc.Places(req.ctx, req.who, name)); err != nil {
			return err
		}
	}
	return show(req, "grants", "Grants", struct {
		client.Page[client.Grant]
		Meters  [][]meter
		Menu    grantMenu
		Through reach
	}{grants, meters, menu, through})
}

// grantMenu offers the first bundles and servers for a new grant, and has the cursors of the others.
type grantMenu struct {
	Holders                  []holder
	MoreBundles, MoreServers string
}

// grantMenu is empty for those who may not add a grant.
func (req *request) grantMenu() (menu grantMenu, err error) {
	if !req.who.May(account.Admin) {
		return menu, nil
	}
	bundles, err := req.bundles(control.Paging{Limit: 25})
	if err != nil {
		return menu, err
	}
	for _, bundle := range bundles.Items {
		menu.Holders = append(menu.Holders, bundle.holder())
	}
	servers, err := req.svc.Servers(req.ctx, req.who, control.Paging{})
	for _, server := range servers.Items {
		menu.Holders = append(menu.Holders, serverHolder(server))
	}
	menu.MoreBundles, menu.MoreServers = bundles.Next, servers.Next
	return menu, err
}

func newGrantPage(req *request) error {
	server, err := req.holder(req.server())
	if err != nil {
		return err
	}
	return show(req, "new-grant", "Create a grant", server)
}

func createGrant(req *request) error {
	server, err := req.holder(req.server())
	if err == nil {
		err = req.checkSeen("the "+server.Kind(), server.ID)
	}
	if err != nil {
		return err
	}
	expires, err := req.postedExpiry()
	if err != nil {
		return err
	}
	in := client.NewGrant{Server: req.server(), Label: req.Posted("label"), Policy: req.Posted("policy"), Expires: expires, Person: req.Posted("person")}
	return req.showKey(req.svc.CreateGrant(req.ctx, req.who, in))
}

// showKey reads nothing more from the store, so that a new key is not lost.
func (req *request) showKey(grant client.GrantKey, err error) error {
	if err != nil {
		return err
	}
	return show(req, "key", "Connect "+grant.Label, struct {
		client.GrantKey
		Configs []clientconfig.Config
		Shared  sharedConfigs
	}{grant, clientconfig.All(clientconfig.Target{Name: grant.Server, URL: grant.URL, Key: grant.Key}), configsWith(grant.Grant, clientconfig.KeyVariable)})
}

// sharedConfigs is configuration that can be committed, since it names a variable in the key's place.
type sharedConfigs struct {
	Variable string
	Configs  []clientconfig.Config
}

func configsWith(grant client.Grant, variable string) sharedConfigs {
	return sharedConfigs{variable, clientconfig.All(clientconfig.Target{Name: grant.Server, URL: grant.URL, KeyEnv: variable})}
}

func grantClientsPage(req *request) error {
	grant, err := req.svc.Grant(req.ctx, req.who, req.grant())
	if err != nil {
		return err
	}
	if grant.SignedIn {
		return req.redirect("grants/" + grant.ID)
	}
	var shared sharedConfigs
	variable := cmp.Or(req.Query("keyEnv"), clientconfig.KeyVariable)
	if err := clientconfig.CheckKeyEnv(variable); err != nil {
		req.Problem = req.explain(problem.Field("keyEnv", "%v", err))
	} else {
		shared = configsWith(grant, variable)
	}
	return show(req, "grant-clients", "Connect "+grant.Label, struct {
		client.Grant
		sharedConfigs
	}{grant, shared})
}

func (req *request) grant() string { return req.in.PathValue("grant") }

type grantView struct {
	client.Grant
	Holder holder
	Limits grantLimits
	Marks  client.Page[client.Mark]
	Calls  []client.Record
	// Choices are the policies that an exception can have.
	Choices []string
}

// Revision is that of the forms that change the grant.
func (v grantView) Revision() string { return grantRevision(v.Grant) }

// readGrant returns a grant with its latest calls. It looks back an hour at
// most, since the page asks again every few seconds.
func (req *request) readGrant() (page grantView, err error) {
	if page.Grant, err = req.svc.Grant(req.ctx, req.who, req.grant()); err != nil {
		return page, err
	}
	// Another instance's clock may be behind.
	since := slices.MaxFunc([]time.Time{req.now.Add(-time.Hour), page.Created.Add(-time.Minute)}, time.Time.Compare)
	calls, err := req.svc.Records(req.ctx, req.who, control.RecordQuery{Grant: page.ID, Since: since, Paging: control.Paging{Limit: 8}})
	page.Calls = calls.Items
	return page, err
}

func firstCallsPage(req *request) error {
	page, err := req.readGrant()
	if err != nil {
		return err
	}
	return show(req, "first-calls", "Calls of "+page.Label, page)
}

func grantPage(req *request) error {
	page, err := req.readGrant()
	if err != nil {
		return err
	}
	if page.Holder, err = req.holder(page.Server); err != nil {
		return err
	}
	if page.Choices = page.Holder.Policies; page.Bundle {
		if page.Choices, err = req.svc.BundledPolicies(req.ctx, req.who, page.Server); err != nil {
			return err
		}
	}
	if page.Limits, err = req.limitsOf(page.Grant, shownLimits); err != nil {
		return err
	}
	if page.Marks, err = req.marksOf(page.Grant); err != nil {
		return err
	}
	return show(req, "grant", page.Label, page)
}

func (req *request) liveRules(holder, name string) (*policy.Policy, error) {
	live, err := req.svc.Policy(req.ctx, req.who, holder, name, 0)
	if err != nil {
		return nil, err
	}
	f, err := req.openPolicy(live)
	if err != nil {
		return nil, err
	}
	return f.Policy, nil
}
