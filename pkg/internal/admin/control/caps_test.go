package control_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/jobs"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// countedDocs counts the documents that are read, and dies after a number of writes.
type countedDocs struct {
	store.Docs
	read atomic.Int64
	// writesLeft is negative for no end.
	writesLeft atomic.Int64
}

func (d *countedDocs) Get(ctx context.Context, keys ...store.Key) ([]store.Doc, error) {
	d.read.Add(int64(len(keys)))
	return d.Docs.Get(ctx, keys...)
}

func (d *countedDocs) List(ctx context.Context, page store.Listing) ([]store.Doc, error) {
	docs, err := d.Docs.List(ctx, page)
	d.read.Add(int64(len(docs)))
	return docs, err
}

func (d *countedDocs) Put(ctx context.Context, doc store.Doc) (store.Rev, error) {
	if d.writesLeft.Load() == 0 {
		return store.Absent, errors.New("the process has died")
	}
	d.writesLeft.Add(-1)
	return d.Docs.Put(ctx, doc)
}

// capped is a tenant with one server, on a plan that caps servers and grants.
type capped struct {
	*admintest.Fixture
	*control.Service
	t    *testing.T
	docs *countedDocs
	who  control.Caller
}

func newCapped(t *testing.T, most int) *capped {
	t.Helper()
	c := &capped{Fixture: admintest.New(t, nil), t: t}
	c.docs = &countedDocs{Docs: c.Store.Docs}
	c.docs.writesLeft.Store(-1)
	c.Store.Docs = c.docs
	c.Service = control.New(c.Deployment, control.Options{})
	c.setCap(most)
	admintest.OK(t, c.addServer("shop"))
	return c
}

func (c *capped) setCap(most int) {
	admintest.Must(c.SetPlan(c.t.Context(), c.Operator, "small", client.PlanChange{MaxServers: new(most + 1), MaxGrants: new(most)}))(c.t)
	admintest.Must(c.SetTenantPlan(c.t.Context(), c.Operator, "default", client.PlanChoice{Plan: "small"}))(c.t)
	c.who = c.As(c.Token())
}

func (c *capped) addServer(name string) error {
	return admintest.Err(c.AddServer(c.t.Context(), c.who, client.NewServer{Name: name, URL: "http://127.0.0.1:9/mcp"}))
}

func (c *capped) addGrant(label string) error {
	return admintest.Err(c.CreateGrant(c.t.Context(), c.who, client.NewGrant{Server: "shop", Label: label}))
}

func (c *capped) grants() []client.Grant {
	return admintest.Must(c.Grants(c.t.Context(), c.who, "", control.Paging{}))(c.t).Items
}

// fill makes grants until the cap refuses, and returns how many it made.
func (c *capped) fill(prefix string) (made int) {
	c.t.Helper()
	for ; made < 20; made++ {
		if err := c.addGrant(fmt.Sprint(prefix, made)); err != nil {
			admintest.Refused(c.t, err, problem.Conflict, "plan allows")
			break
		}
	}
	return made
}

func TestTenTimesAsManyUnderACapReadTenTimesAsMuch(t *testing.T) {
	for what, add := range map[string]func(*capped, string) error{"grants": (*capped).addGrant, "servers": (*capped).addServer} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			read := func(n int) int64 {
				c := newCapped(t, n)
				c.docs.read.Store(0)
				for i := range n {
					admintest.OK(t, add(c, fmt.Sprint("n", i)))
				}
				admintest.Refused(t, add(c, "one-more"), problem.Conflict, what)
				return c.docs.read.Load()
			}
			small := 100
			if testing.Short() {
				small = 10
			}
			few, many := read(small), read(10*small)
			t.Logf("%d read %d documents, and ten times as many %d", small, few, many)
			if many > 12*few {
				t.Error("that is too many")
			}
		})
	}
}

func TestARaceFillsACapExactly(t *testing.T) {
	t.Parallel()
	c := newCapped(t, 10)
	var racing sync.WaitGroup
	for i := range 8 {
		racing.Go(func() { c.fill(fmt.Sprint("racer-", i, "-")) })
	}
	racing.Wait()
	admintest.Equal(t, "the grants", len(c.grants()), 10)
}

func TestACrashNeitherPassesACapNorLosesAPlace(t *testing.T) {
	t.Parallel()
	for writes := range int64(6) {
		c := newCapped(t, 2)
		c.docs.writesLeft.Store(writes)
		_ = c.addGrant("crashed")
		c.docs.writesLeft.Store(-1)
		if c.fill("soon"); len(c.grants()) > 2 {
			t.Errorf("a crash after %d writes passed the cap", writes)
		}
		c.Advance(time.Minute)
		c.fill("later")
		admintest.Equal(t, fmt.Sprint("the grants after a crash at write ", writes), len(c.grants()), 2)
	}
}

func TestACapFollowsWhatIsRefusedRevokedRemovedOrMadeWithoutIt(t *testing.T) {
	t.Parallel()
	c := newCapped(t, 3)
	admintest.OK(t, c.addGrant("first"))
	if err := c.addGrant("first"); err == nil || !strings.Contains(err.Error(), "already") {
		t.Errorf("a repeated label: %v", err)
	}
	admintest.Equal(t, "room after a refusal", c.fill("a"), 2)
	admintest.Must(c.RevokeGrant(t.Context(), c.who, c.grants()[0].ID))(t)
	admintest.Equal(t, "room after a revocation", c.fill("b"), 1)
	admintest.Must(c.RemoveServer(t.Context(), c.who, "shop", true))(t)
	admintest.OK(t, errors.Join(c.addServer("shop"), c.addGrant("first")))
	c.setCap(0)
	admintest.OK(t, c.addGrant("uncapped"))
	c.setCap(3)
	admintest.Equal(t, "room after a time without the cap", c.fill("c"), 1)
}

func TestACapHoldsAfterAVersionThatKeepsNoTally(t *testing.T) {
	t.Parallel()
	c := newCapped(t, 3)
	admintest.OK(t, c.addGrant("first"))
	tenant := admintest.Must(c.Directory().Tenant(t.Context(), "default"))(t)
	server := admintest.Must(c.Directory().Server(t.Context(), tenant.ID, "shop"))(t)
	admintest.OK(t, c.Directory().CreateGrant(t.Context(), tenant.ID, account.Grant{ID: secret.NewID(), Server: server.ID, Label: "untallied"}))
	c.Advance(time.Second)
	c.Service = control.New(c.Deployment, control.Options{})
	admintest.Equal(t, "room after the next upgrade", c.fill("a"), 1)
}

func TestAResumedTenantIsDueForTheJobs(t *testing.T) {
	t.Parallel()
	c := newCapped(t, 1)
	admintest.Must(c.SuspendTenant(t.Context(), c.Operator, "default", true))(t)
	c.Advance(time.Hour)
	admintest.Must(jobs.Scheduled(t.Context(), c.Deployment))(t)
	admintest.Must(c.SuspendTenant(t.Context(), c.Operator, "default", false))(t)
	admintest.Equal(t, "the tenants visited", admintest.Must(jobs.Scheduled(t.Context(), c.Deployment))(t).Tenants, 1)
}
