package console

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/signin"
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

// keep sets a cookie, or with the zero cookie removes it. It is Lax, since a
// link in a notification must open signed in.
func (v *visit) keep(name string, cookie signin.Cookie) {
	base, err := url.Parse(v.site.Base(v.r))
	c := &http.Cookie{ //nolint:gosec // Secure is off only for plain HTTP to this machine.
		Name: name, Value: string(cookie.Value), MaxAge: -1, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: err != nil || base.Scheme == "https" || !web.IsLoopback(base),
	}
	if cookie.Value != "" {
		c.MaxAge = max(int(cookie.Expires.Sub(v.now)/time.Second), 1)
	}
	http.SetCookie(v.w, c)
}

func (v *visit) resume() (err error) {
	if v.cookie(sessionCookie) == "" {
		return problem.Unauthenticated.Errorf("you are not signed in")
	}
	if v.who, err = v.signIn.Resume(v.ctx, v.cookie(sessionCookie), v.site.Base(v.r)); err == nil {
		v.Me = v.who.Identity()
	}
	return err
}

// ownPage matches only addresses that stay below the console's root.
var ownPage = regexp.MustCompile(`^([\w-]+/)*[\w-]*(\?[\w%=&+.~-]*)?$`)

// admit begins a session, and goes on to the page that was wanted.
func (v *visit) admit(cookie signin.Cookie, next string) error {
	v.keep(sessionCookie, cookie)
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
	}{v.signIn.ProviderHost(), err == nil && strings.HasPrefix(base, "http:") && !web.IsLoopback(u)})
}

func signInWithToken(v *visit) error {
	if v.Posted("token") == "" {
		return problem.Field("token", "paste your token")
	}
	cookie, err := v.signIn.WithToken(v.ctx, control.Credentials{Token: v.Posted("token")})
	if err != nil {
		return err
	}
	return v.admit(cookie, v.Query("next"))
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
	cookie, err := v.signIn.RedeemLink(v.ctx, v.Query("code"))
	if err == nil {
		return v.admit(cookie, "")
	}
	if v.resume() == nil {
		return v.redirect("")
	}
	return err
}

func signOut(v *visit) error {
	if err := v.signIn.SignOut(v.ctx, v.cookie(sessionCookie)); err != nil {
		return err
	}
	v.keep(sessionCookie, signin.Cookie{})
	v.keep(providerCookie, signin.Cookie{})
	return v.redirect("sign-in", "done", "out")
}

func switchTenant(v *visit) error {
	if err := v.resume(); err != nil {
		return err
	}
	cookie, err := v.signIn.SwitchTenant(v.ctx, v.who, v.cookie(sessionCookie), v.Posted("tenant"))
	if err != nil {
		return err
	}
	return v.admit(cookie, "")
}

func goToProvider(v *visit) error {
	target, cookie, err := v.signIn.BeginAtProvider(v.ctx, v.site.Base(v.r))
	if err != nil {
		return err
	}
	v.keep(providerCookie, cookie)
	v.keep(nextCookie, signin.Cookie{Value: secret.Box(ownPage.FindString(v.Query("next"))), Expires: cookie.Expires})
	http.Redirect(v.w, v.r, target, http.StatusSeeOther)
	return nil
}

func returnFromProvider(v *visit) error {
	cookie, err := v.signIn.FinishAtProvider(v.ctx, v.site.Base(v.r), v.cookie(providerCookie), v.r.URL.Query())
	if err != nil {
		return err
	}
	v.keep(providerCookie, cookie)
	return v.redirect("doors")
}

func doorsPage(v *visit) error {
	doors, err := v.signIn.Choices(v.ctx, v.cookie(providerCookie))
	if err != nil {
		return err
	}
	return show(v, "doors", "Choose a team", doors)
}

func enterTenant(v *visit) error {
	return v.pass(v.signIn.EnterTenant(v.ctx, v.cookie(providerCookie), v.Posted("tenant")))
}

func signUp(v *visit) error {
	return v.pass(v.signIn.SignUp(v.ctx, v.cookie(providerCookie), v.Posted("name")))
}

// pass ends a sign-in through the provider.
func (v *visit) pass(cookie signin.Cookie, err error) error {
	if err != nil {
		return err
	}
	v.keep(providerCookie, signin.Cookie{})
	v.keep(nextCookie, signin.Cookie{})
	return v.admit(cookie, string(v.cookie(nextCookie)))
}
