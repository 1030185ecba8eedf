package signin_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/admintest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/signin"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const ended = "your sign-in has ended"

// browser keeps cookies for a test.
type browser struct {
	*admintest.Fixture
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T, env map[string]string) browser {
	t.Helper()
	return browser{admintest.New(t, env), t, t.Context()}
}

func (b browser) signIn(token string) signin.Cookie {
	b.t.Helper()
	return admintest.Must(b.SignIn.WithToken(b.ctx, control.Credentials{Token: token}))(b.t)
}

// resume says whom a session stands for, as "NAME, ROLE of TENANT".
func (b browser) resume(session signin.Cookie) (string, error) {
	who, err := b.SignIn.Resume(b.ctx, session.Value, admintest.Base)
	me := who.Identity()
	return me.Name + ", " + me.Role + " of " + me.Tenant, err
}

func TestASessionEndsWithWhatItRestsOn(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, nil)
	for name, end := range map[string]func(tenant string, admin control.Caller, session signin.Cookie) error{
		"time": func(string, control.Caller, signin.Cookie) error { b.Advance(time.Millisecond); return nil },
		"sign-out": func(_ string, _ control.Caller, session signin.Cookie) error {
			return b.SignIn.SignOut(b.ctx, session.Value)
		},
		"token": func(_ string, admin control.Caller, _ signin.Cookie) error {
			return admintest.Err(b.Control.RotateMember(b.ctx, admin, "ann"))
		},
		"member": func(_ string, admin control.Caller, _ signin.Cookie) error {
			return admintest.Err(b.Control.RemoveMember(b.ctx, admin, "ann"))
		},
		"tenant": func(tenant string, _ control.Caller, _ signin.Cookie) error {
			return admintest.Err(b.Control.DeleteTenant(b.ctx, b.Operator, tenant, true))
		},
	} {
		admin := b.As(b.AddTenant(name))
		session := b.signIn(admintest.Must(b.Control.AddMember(b.ctx, admin, client.NewMember{Name: "ann", Role: "approver"}))(t).Token)
		admintest.Must(b.Control.UpdateMember(b.ctx, admin, "ann", client.MemberChange{Role: new("viewer")}))(t)
		b.Advance(12*time.Hour - time.Millisecond)
		admintest.Equal(t, "the session", admintest.Must(b.resume(session))(t), "ann, viewer of "+name)
		admintest.OK(t, end(name, admin, session))
		admintest.Refused(t, admintest.Err(b.resume(session)), problem.Unauthenticated, ended)
		admintest.OK(t, b.SignIn.SignOut(b.ctx, session.Value))
	}
}

func TestOnlyASealedSessionIsOne(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, nil)
	admintest.Refused(t, admintest.Err(b.SignIn.WithToken(b.ctx, control.Credentials{Token: "wrong"})), problem.Unauthenticated, "not valid")
	session := b.signIn(b.Token()).Value
	content := admintest.Must(b.Ring.Open(b.ctx, "console/session", session))(t)
	for _, value := range []secret.Box{"", "text", session[:len(session)-4], admintest.Must(b.Ring.Seal(b.ctx, "console/attempt", content))(t)} {
		admintest.Refused(t, admintest.Err(b.resume(signin.Cookie{Value: value})), problem.Unauthenticated, ended)
	}
}

// Browsers keep sessions across an upgrade.
func TestTheFormOfASession(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, nil)
	token := b.TokenFor(account.Viewer)
	tenant, member, _ := account.ParseMemberToken(token)
	session := b.signIn(token)
	content := string(admintest.Must(b.Ring.Open(b.ctx, "console/session", session.Value))(t))
	want := fmt.Sprintf(`{"value":{"id":"ID","tenant":"default","tenantId":%q,"member":%q,"token":%q},"expires":%q}`,
		tenant, member, secret.Hash(secret.Hash(token)), session.Expires.Format(time.RFC3339))
	admintest.Equal(t, "the content", regexp.MustCompile(`"id":"\w+"`).ReplaceAllString(content, `"id":"ID"`), want)
}

func TestOnlyTheOperatorSwitchesTenant(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, nil)
	token := b.AddTenant("acme")
	admintest.Refused(t, admintest.Err(b.SignIn.SwitchTenant(b.ctx, b.As(token), b.signIn(token).Value, "default")), problem.Forbidden, "only the operator")

	first := b.signIn(b.Token())
	b.Advance(time.Hour)
	admintest.Refused(t, admintest.Err(b.SignIn.SwitchTenant(b.ctx, b.Operator, first.Value, "absent")), problem.NotFound, "no tenant")
	moved := admintest.Must(b.SignIn.SwitchTenant(b.ctx, b.Operator, first.Value, "acme"))(t)
	admintest.Equal(t, "the session", admintest.Must(b.resume(moved))(t), "operator, admin of acme")
	admintest.Equal(t, "its end", moved.Expires, first.Expires)

	admintest.Must(b.Control.DeleteTenant(b.ctx, b.Operator, "acme", true))(t)
	b.AddTenant("acme")
	admintest.Equal(t, "once another tenant has the name", admintest.Must(b.resume(moved))(t), "operator, admin of default")
	admintest.OK(t, b.SignIn.SignOut(b.ctx, first.Value))
	admintest.Refused(t, admintest.Err(b.resume(moved)), problem.Unauthenticated, ended)

	last := b.signIn(b.Token())
	b.Env["TOLLGATE_TOKEN"] = "another token"
	admintest.Refused(t, admintest.Err(b.resume(last)), problem.Unauthenticated, ended)
}

func TestALinkWorksOnceAndNotForLong(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, nil)
	viewer := b.As(b.TokenFor(account.Viewer))
	newCode := func() string {
		code, ok := strings.CutPrefix(admintest.Must(b.SignIn.NewLink(b.ctx, viewer))(t).URL, admintest.Base+"/console/enter?code=")
		admintest.Equal(t, "the link leads to the console", ok, true)
		return code
	}
	admintest.Refused(t, admintest.Err(b.SignIn.NewLink(b.ctx, control.Caller{})), problem.Forbidden, "")

	code, late := newCode(), newCode()
	sessions := make(chan signin.Cookie, 4)
	var racing sync.WaitGroup
	for range cap(sessions) {
		racing.Go(func() {
			if session, err := b.SignIn.RedeemLink(b.ctx, code); err != nil {
				admintest.Refused(t, err, problem.Unauthenticated, "used already")
			} else {
				sessions <- session
			}
		})
	}
	racing.Wait()
	if len(sessions) != 1 {
		t.Fatalf("the link began %d sessions", len(sessions))
	}
	admintest.Equal(t, "the session", admintest.Must(b.resume(<-sessions))(t), "viewer, viewer of default")
	b.Advance(15 * time.Minute)
	admintest.Refused(t, admintest.Err(b.SignIn.RedeemLink(b.ctx, late)), problem.Unauthenticated, "15 minutes old")
}
