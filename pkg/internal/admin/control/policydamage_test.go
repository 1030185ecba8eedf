package control_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/policystore"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const commented = "// The shop's rules.\n" + denyAll

func (s *shop) policyKey(hash string) string { return s.tenant.ID + "/policies/" + hash }

func (s *shop) alter(key string) {
	s.t.Helper()
	admintest.OK(s.t, s.Store.Blobs.Put(s.ctx, key, strings.NewReader(`{"tools":[]}`)))
}

func (s *shop) remove(key string) {
	s.t.Helper()
	admintest.OK(s.t, s.Store.Blobs.Delete(s.ctx, key))
}

func (s *shop) isDamaged() bool {
	s.t.Helper()
	return admintest.Must(s.CheckedPolicies(s.ctx, s.Operator, "shop", control.Paging{}))(s.t).Items[0].Damaged
}

func TestPushingAgainMendsAPolicy(t *testing.T) {
	s := newShop(t)
	live := admintest.Must(s.push("main", commented, nil))(t)
	for _, damage := range []func(string){s.alter, s.remove} {
		for _, hash := range []string{live.Hash, policystore.Hash([]byte(commented))} {
			damage(s.policyKey(hash))
			admintest.Equal(t, "it is listed as damaged", s.isDamaged(), true)
			admintest.Refused(t, admintest.Err(s.Policy(s.ctx, s.Operator, "shop", "main", 0)), problem.Unavailable, "tollgate policy push shop main")
			pushed := admintest.Must(s.push("main", commented, nil))(t)
			admintest.Equal(t, "mended, changed, damaged", []bool{pushed.Mended, pushed.Changed, s.isDamaged()}, []bool{true, false, false})
			admintest.Equal(t, "the audit trail", s.newestChange().Detail, "version 2, unchanged, mended")
		}
	}
	admintest.Equal(t, "a whole one is mended", admintest.Must(s.push("main", commented, nil))(t).Mended, false)
}

func TestRollbackMendsAVersionOrRefusesIt(t *testing.T) {
	s := newShop(t)
	earlier := admintest.Must(s.push("main", commented, nil))(t)
	admintest.Must(s.push("main", allowAll, nil))(t)
	rollback := func() (client.PushedPolicy, error) {
		return s.RollbackPolicy(s.ctx, s.Operator, "shop", "main", client.PolicyRollback{Version: earlier.Version})
	}
	s.alter(s.policyKey(earlier.Hash))
	back := admintest.Must(rollback())(t)
	admintest.Equal(t, "mended, changed, damaged", []bool{back.Mended, back.Changed, s.isDamaged()}, []bool{true, true, false})

	live := admintest.Must(s.push("main", allowAll, nil))(t)
	s.remove(s.policyKey(policystore.Hash([]byte(commented))))
	admintest.Refused(t, admintest.Err(rollback()), problem.Unavailable, `version 2 of policy "main" is damaged`)
	admintest.Equal(t, "the live version", admintest.Must(s.Policy(s.ctx, s.Operator, "shop", "main", 0))(t).Version, live.Version)
}

// deafBlobs answers each write with err, and stores nothing.
type deafBlobs struct {
	store.Blobs
	err error
}

func (d deafBlobs) Put(context.Context, string, io.ReadSeeker) error { return d.err }

func TestAPushThatCannotMendFails(t *testing.T) {
	s := newShop(t)
	s.alter(s.policyKey(admintest.Must(s.push("main", commented, nil))(t).Hash))
	for _, err := range []error{nil, errors.New("read-only")} {
		s.Deployment.Policies = policystore.New(deafBlobs{s.Store.Blobs, err})
		admintest.Refused(t, admintest.Err(s.push("main", commented, nil)), problem.Unavailable, "did not take a whole copy")
	}
}

func TestPinningAgainMendsAPinAndAScan(t *testing.T) {
	s := newShop(t)
	admintest.Must(s.PinServer(s.ctx, s.Operator, "shop", client.PinRequest{}))(t)
	for folder, says := range map[string]string{"/pins/": "stored pin is damaged", "/scans/": `scan of server "shop" is damaged`} {
		for _, damage := range []func(string){s.alter, s.remove} {
			for _, key := range admintest.Must(s.Store.Blobs.List(s.ctx, s.tenant.ID+folder, "", 99))(t) {
				damage(key)
			}
			_, err := s.DiffServer(s.ctx, s.Operator, "shop")
			if err == nil || !strings.Contains(s.Explain(s.ctx, "diff", err).Message, says) {
				t.Errorf("with damage in %s, the diff gave %v", folder, err)
			}
			admintest.Must(s.PinServer(s.ctx, s.Operator, "shop", client.PinRequest{}))(t)
			admintest.Equal(t, "the pinned tools", admintest.Must(s.DiffServer(s.ctx, s.Operator, "shop"))(t).Tools, 2)
		}
	}
}
