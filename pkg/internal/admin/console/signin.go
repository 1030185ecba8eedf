package console

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
)

const (
	sessionCookie = "tollgate_session"
	// providerCookie holds a sign-in that has been begun, and then the address that it proved.
	providerCookie = "tollgate_provider"
	nextCookie     = "tollgate_next"
)

func (v *visit) cookie(name string) secret.Box {
	if c, err := v.r.Cookie(name); err == nil {
		return secret.Box(c.Value)
	}
	return ""
}

// keep sets a cookie, or with the zero ticket removes it. It is Lax, since a
// link in a notification must open signed in.
func (v *visit) keep(name string, ticket control.Ticket) {
	base, err := url.Parse(v.site.Base(v.r))
	c := &http.Cookie{ //nolint:gosec // Secure is off only for plain HTTP to this machine.
		Name: name, Value: string(ticket.Box), MaxAge: -1, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: err != nil || base.Scheme == "https" || !web.IsLoopback(base),
	}
	if ticket.Box != "" {
		c.MaxAge = max(int(ticket.Expires.Sub(v.now)/time.Second), 1)
	}
	http.SetCookie(v.w, c)
}

func (v *visit) resume() (err error) {
	if v.cookie(sessionCookie) == "" {
		return problem.Unauthenticated.Errorf("you are not signed in")
	}
	if v.who, err = v.svc.Resume(v.ctx, v.cookie(sessionCookie), v.site.Base(v.r)); err == nil {
		v.Me = v.who.Identity()
	}
	return err
}

// ownPage matches only addresses that stay below the console's root.
var ownPage = regexp.MustCompile(`^([\w-]+/)*[\w-]*(\?[\w%=&+.~-]*)?$`)

// admit begins a session, and goes on to the page that was wanted.
func (v *visit) admit(ticket control.Ticket, next string) error {
	v.keep(sessionCookie, ticket)
	if !ownPage.MatchString(next) {
		next = ""
	}
	return v.redirect(next)
}

func signInPage(v *visit) error {
	base := v.site.Base(v.r)
	u, err := url.Parse(base)
	return show(v, "sign-in", "Sign in", struct {
		Provider string
		// Plain is set where a browser would not keep the session's cookie.
		Plain bool
	}{v.svc.ProviderHost(), err == nil && strings.HasPrefix(base, "http:") && !web.IsLoopback(u)})
}

func signInWithToken(v *visit) error {
	if v.Posted("token") == "" {
		return problem.Field("token", "paste your token")
	}
	ticket, err := v.svc.SignIn(v.ctx, control.Credentials{Token: v.Posted("token")})
	if err != nil {
		return err
	}
	return v.admit(ticket, v.Query("next"))
}

func enterByLink(v *visit) error {
	// Programs that preview links must not use this one up.
	if v.r.Method == http.MethodHead {
		return nil
	}
	// Another site must not move this browser into a tenant of its own choice.
	if from := v.r.Header.Get("Sec-Fetch-Site"); from == "cross-site" || from == "same-site" {
		return problem.Forbidden.Errorf("another site opened this link; if you made it yourself, paste it into the address bar")
	}
	ticket, err := v.svc.RedeemLink(v.ctx, v.Query("code"))
	if err == nil {
		return v.admit(ticket, "")
	}
	if v.resume() == nil {
		return v.redirect("")
	}
	return err
}

func signOut(v *visit) error {
	if err := v.svc.SignOut(v.ctx, v.cookie(sessionCookie)); err != nil {
		return err
	}
	v.keep(sessionCookie, control.Ticket{})
	v.keep(providerCookie, control.Ticket{})
	return v.redirect("sign-in", "done", "out")
}

func switchTenant(v *visit) error {
	if err := v.resume(); err != nil {
		return err
	}
	ticket, err := v.svc.SwitchTenant(v.ctx, v.who, v.cookie(sessionCookie), v.Posted("tenant"))
	if err != nil {
		return err
	}
	return v.admit(ticket, "")
}

func goToProvider(v *visit) error {
	target, ticket, err := v.svc.BeginProviderSignIn(v.ctx, v.site.Base(v.r))
	if err != nil {
		return err
	}
	v.keep(providerCookie, ticket)
	v.keep(nextCookie, control.Ticket{Box: secret.Box(ownPage.FindString(v.Query("next"))), Expires: ticket.Expires})
	http.Redirect(v.w, v.r, target, http.StatusSeeOther)
	return nil
}

func returnFromProvider(v *visit) error {
	ticket, err := v.svc.FinishProviderSignIn(v.ctx, v.site.Base(v.r), v.cookie(providerCookie), v.r.URL.Query())
	if err != nil {
		return err
	}
	v.keep(providerCookie, ticket)
	return v.redirect("doors")
}

func doorsPage(v *visit) error {
	doors, err := v.svc.Doors(v.ctx, v.cookie(providerCookie))
	if err != nil {
		return err
	}
	return show(v, "doors", "Choose a team", doors)
}

func enterTenant(v *visit) error {
	return v.pass(v.svc.EnterTenant(v.ctx, v.cookie(providerCookie), v.Posted("tenant")))
}

func signUp(v *visit) error {
	return v.pass(v.svc.SignUp(v.ctx, v.cookie(providerCookie), v.Posted("name")))
}

// pass ends a sign-in through the provider.
func (v *visit) pass(ticket control.Ticket, err error) error {
	if err != nil {
		return err
	}
	v.keep(providerCookie, control.Ticket{})
	v.keep(nextCookie, control.Ticket{})
	return v.admit(ticket, string(v.cookie(nextCookie)))
}
