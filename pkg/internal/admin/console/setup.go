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

func setupPage(req *request) error { return show(req, "setup", "Add a server", struct{}{}) }

// connectServer keeps a server only if it answers, so that a form that fails
// can be sent again.
func connectServer(req *request) error {
	in := client.NewServer{Name: cmp.Or(req.Posted("name"), nameFor(req.Posted("url"))), URL: req.Posted("url")}
	if req.Posted("auth") == "key" {
		in.Headers = req.postedHeader()
	}
	if _, err := req.svc.AddServer(req.ctx, req.who, in); err != nil {
		return err
	}
	next := "setup/" + in.Name + "/policy"
	var err error
	if req.Posted("auth") == "oauth" {
		err = req.askConsent(in.Name, next)
	} else if _, err = req.svc.ScanServer(req.ctx, req.who, in.Name, ""); err == nil {
		return req.redirect(next)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(req.ctx), 10*time.Second)
		defer cancel()
		return errors.Join(err, checkRemoved(req.svc.RemoveServer(ctx, req.who, in.Name, false)))
	}
	return nil
}

// postedHeader returns the credential that was typed, if one was.
func (req *request) postedHeader() map[string]string {
	if req.Posted("secret") == "" {
		return nil
	}
	return map[string]string{req.Posted("headers"): req.Posted("secret")}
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
