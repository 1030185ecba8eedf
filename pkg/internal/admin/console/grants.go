package console

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/clientconfig"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

// meter is a limit of a grant, with how full it is.
type meter struct {
	client.Limit
	Grant   client.Grant
	Percent float64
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

// metersOf reads the limits of each active grant, the fullest first.
func (v *visit) metersOf(grants []client.Grant) ([][]meter, error) {
	meters := make([][]meter, len(grants))
	var group errgroup.Group
	group.SetLimit(8)
	for i, grant := range grants {
		if grant.Status != "active" {
			continue
		}
		group.Go(func() error {
			limits, err := optional(v.svc.GrantLimits(v.ctx, v.who, grant.ID, control.Paging{Limit: 200}))
			for _, limit := range limits.Items {
				meters[i] = append(meters[i], meter{limit, grant, percent(limit)})
			}
			slices.SortStableFunc(meters[i], func(a, b meter) int { return cmp.Compare(b.Percent, a.Percent) })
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

func grantsPage(v *visit) error {
	grants, err := v.svc.Grants(v.ctx, v.who, v.Query("server"), v.paging(25))
	if err != nil {
		return err
	}
	meters, err := v.metersOf(grants.Items)
	if err != nil {
		return err
	}
	servers, err := v.svc.Servers(v.ctx, v.who, control.Paging{})
	if err != nil {
		return err
	}
	return show(v, "grants", "Agents", struct {
		client.Page[client.Grant]
		Meters  [][]meter
		Servers []client.Server
	}{grants, meters, servers.Items})
}

func newGrantPage(v *visit) error {
	server, err := v.svc.Server(v.ctx, v.who, v.server())
	if err != nil {
		return err
	}
	return show(v, "new-grant", "Name an agent", server)
}

func createGrant(v *visit) error {
	r := reading{v: v}
	in := client.NewGrant{Server: v.server(), Label: v.Posted("label"), Policy: v.Posted("policy"), ExpiresInMs: r.millis("expires")}
	if r.err != nil {
		return r.err
	}
	return v.showKey(v.svc.CreateGrant(v.ctx, v.who, in))
}

// showKey reads nothing more from the store, so that a new key is not lost.
func (v *visit) showKey(grant client.GrantKey, err error) error {
	if err != nil {
		return err
	}
	return show(v, "key", "Connect "+grant.Label, struct {
		client.GrantKey
		Configs []clientconfig.Config
	}{grant, clientconfig.All(clientconfig.Target{Name: grant.Server, URL: grant.URL, Key: grant.Key})})
}

func (v *visit) grant() string { return v.r.PathValue("grant") }

type grantView struct {
	client.Grant
	Policies []string
	Meters   []meter
	Calls    []client.Record
}

// readGrant returns a grant with its latest calls. It looks back an hour at
// most, since the page asks again every few seconds.
func (v *visit) readGrant() (page grantView, err error) {
	if page.Grant, err = v.svc.Grant(v.ctx, v.who, v.grant()); err != nil {
		return page, err
	}
	// Another instance's clock may be behind.
	since := slices.MaxFunc([]time.Time{v.now.Add(-time.Hour), page.Created.Add(-time.Minute)}, time.Time.Compare)
	calls, err := v.svc.Records(v.ctx, v.who, control.RecordQuery{Grant: page.ID, Since: since, Paging: control.Paging{Limit: 8}})
	page.Calls = calls.Items
	return page, err
}

func firstCallsPage(v *visit) error {
	page, err := v.readGrant()
	if err != nil {
		return err
	}
	return show(v, "first-calls", "Calls of "+page.Label, page)
}

func grantPage(v *visit) error {
	page, err := v.readGrant()
	if err != nil {
		return err
	}
	server, err := v.svc.Server(v.ctx, v.who, page.Server)
	if err != nil {
		return err
	}
	meters, err := v.metersOf([]client.Grant{page.Grant})
	if err != nil {
		return err
	}
	page.Policies, page.Meters = append([]string{""}, server.Policies...), meters[0]
	return show(v, "grant", page.Label, page)
}

func attachPolicy(v *visit) error {
	_, err := v.svc.AttachPolicy(v.ctx, v.who, v.grant(), v.Posted("policy"))
	return v.done("saved", err)
}

func rotateGrant(v *visit) error {
	r := reading{v: v}
	in := client.Rotation{OverlapMs: r.millis("overlapMs")}
	if r.err != nil {
		return r.err
	}
	return v.showKey(v.svc.RotateGrant(v.ctx, v.who, v.grant(), in))
}

func resetGrant(v *visit) error {
	_, err := v.svc.ResetGrant(v.ctx, v.who, v.grant())
	return v.done("reset", err)
}

func switchGrant(v *visit) error {
	_, err := v.svc.UpdateGrant(v.ctx, v.who, v.grant(), client.GrantChange{Disabled: new(v.Posted("disabled") == "true")})
	return v.done("saved", err)
}

func revokeGrant(v *visit) error {
	_, err := v.svc.RevokeGrant(v.ctx, v.who, v.grant())
	return v.done("revoked", err)
}
