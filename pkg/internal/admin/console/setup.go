package console

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func setupPage(v *visit) error { return show(v, "setup", "Add a server", struct{}{}) }

// connectServer keeps a server only if it answers, so that a form that fails
// can be sent again.
func connectServer(v *visit) error {
	in := client.NewServer{Name: cmp.Or(v.Posted("name"), nameFor(v.Posted("url"))), URL: v.Posted("url")}
	if v.Posted("auth") == "key" {
		in.Headers = v.postedHeader()
	}
	if _, err := v.svc.AddServer(v.ctx, v.who, in); err != nil {
		return err
	}
	next := "setup/" + in.Name + "/policy"
	var err error
	if v.Posted("auth") == "oauth" {
		err = v.askConsent(in.Name, next)
	} else if _, err = v.svc.ScanServer(v.ctx, v.who, in.Name, ""); err == nil {
		return v.redirect(next)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(v.ctx), 10*time.Second)
		defer cancel()
		return errors.Join(err, removed(v.svc.RemoveServer(ctx, v.who, in.Name, false)))
	}
	return nil
}

// postedHeader returns the credential that was typed, if one was.
func (v *visit) postedHeader() map[string]string {
	if v.Posted("secret") == "" {
		return nil
	}
	return map[string]string{v.Posted("headers"): v.Posted("secret")}
}

// nameFor suggests "linear" for https://mcp.linear.app/mcp.
func nameFor(address string) string {
	const fallback = "server"
	u, err := url.Parse(address)
	if err != nil {
		return fallback
	}
	if _, err := netip.ParseAddr(u.Hostname()); err == nil {
		return fallback
	}
	for label := range strings.SplitSeq(strings.ToLower(u.Hostname()), ".") {
		if !slices.Contains([]string{"mcp", "api", "www"}, label) && account.CheckName("name", label) == nil {
			return label
		}
	}
	return fallback
}

// askConsent shows the link to a server's consent page, and a button that then
// scans the server at the page next.
func (v *visit) askConsent(server, next string) error {
	in := client.NewAuthorization{ClientID: v.Posted("clientId"), ClientSecret: v.Posted("clientSecret")}
	consent, err := v.svc.AuthorizeServer(v.ctx, v.who, server, in)
	if err != nil {
		return err
	}
	return show(v, "consent", "Authorize "+server, struct{ URL, Next string }{consent.URL, next})
}
