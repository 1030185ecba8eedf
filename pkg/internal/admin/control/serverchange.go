package control

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	mcpclient "github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// changeServer checks a change and applies it to server.
func (s *Service) changeServer(ctx context.Context, who Caller, server *account.Server, in client.ServerChange) (serverChange, error) {
	change := serverChange{fields: map[string]string{}}
	if err := s.checkTimeoutFits(in.TimeoutMs); err != nil {
		return change, err
	}
	if err := change.settings(server, in.ServerSettings); err != nil {
		return change, err
	}
	if in.URL == "" && len(in.Headers) == 0 && len(in.RemoveHeaders) == 0 && !in.ReplaceHeaders {
		return change, nil
	}
	if server.Command {
		return change, problem.Field("url", "server %q is a command that `tollgate serve` starts; change it in serve's own flags or file", server.Name)
	}
	return change, s.changeAddress(ctx, who, server, in, &change)
}

// checkTimeoutFits refuses a timeout that is longer than the platform lets a request take.
func (s *Service) checkTimeoutFits(millis *int64) error {
	if millis == nil || s.deployment.Can.TakeAnyTime || *millis <= account.MaxShortTimeout.Milliseconds() {
		return nil
	}
	return problem.Field("timeoutMs", "the timeout must lie between 0.001s and %gs here, because API Gateway and Lambda end a request after five minutes; "+
		"under `tollgate serve` it can be 24h", account.MaxShortTimeout.Seconds())
}

func (c *serverChange) settings(server *account.Server, in client.ServerSettings) error {
	for _, d := range []struct {
		field, name string
		to          *int64
		value       *account.Millis
		least, most time.Duration
	}{
		{"timeoutMs", "timeout", in.TimeoutMs, &server.Timeout, time.Millisecond, account.MaxTimeout},
		{"approvalWaitMs", "approval wait", in.ApprovalWaitMs, &server.ApprovalWait, 0, account.MaxApprovalWait},
		{"approvalTtlMs", "approval lifetime", in.ApprovalTTLMs, &server.ApprovalTTL, time.Second, account.MaxApprovalTTL},
	} {
		if d.to == nil || account.Millis(*d.to) == *d.value {
			continue
		}
		if *d.to < d.least.Milliseconds() || *d.to > d.most.Milliseconds() {
			return problem.Field(d.field, "the %s must lie between %gs and %s", d.name, d.least.Seconds(), timetext.Format(d.most))
		}
		*d.value = account.Millis(*d.to)
		c.fields[d.field] = strconv.FormatInt(*d.to, 10)
	}
	c.toggle("subscriptions", &server.Subscriptions, in.Subscriptions)
	c.toggle("disabled", &server.Disabled, in.Disabled)
	return nil
}

func (c *serverChange) toggle(field string, value, to *bool) {
	if to != nil && *to != *value {
		*value, c.fields[field] = *to, strconv.FormatBool(*to)
	}
}

func (s *Service) changeAddress(ctx context.Context, who Caller, server *account.Server, in client.ServerChange, change *serverChange) error {
	var old account.Address
	if server.Address != "" {
		var err error
		if old, err = server.OpenAddress(ctx, s.deployment.Ring, who.tenant.ID); err != nil {
			return err
		}
	}
	address := account.Address{URL: old.URL, Headers: maps.Clone(old.Headers), SSEFirst: old.SSEFirst}
	if raw := strings.TrimSpace(in.URL); in.URL != "" && raw != old.URL {
		u, err := s.checkURL(who, "url", raw)
		if err != nil {
			return err
		}
		// Otherwise an admin could read a credential by pointing it at a server of their own.
		if web.Origin(u) != server.Origin {
			change.dropped = len(old.Headers) > 0 || server.OAuth != nil
			address.Headers, server.OAuth = nil, nil
		}
		address.URL, change.fields["url"], change.warning = raw, web.Origin(u), s.transportWarning(u)
	}
	var err error
	if address.Headers, err = changeHeaders(address.Headers, old.Headers, in); err != nil {
		return err
	}
	if !maps.Equal(address.Headers, old.Headers) {
		change.fields["headers"] = "[" + strings.Join(slices.Sorted(maps.Keys(address.Headers)), ", ") + "]"
	}
	return server.SetAddress(ctx, s.deployment.Ring, who.tenant.ID, address)
}

// transportWarning goes by the path, since most such servers tell nothing without a token.
// A scan or a call finds out for certain.
func (s *Service) transportWarning(u *url.URL) string {
	if s.deployment.Can.HoldStreams || !slices.Contains(strings.Split(strings.ToLower(u.Path), "/"), "sse") {
		return ""
	}
	return "An address with /sse mostly means that the server " + mcpclient.OnlySSE + ". If so, no call to it will work here. " + mcpclient.InsteadOfSSE
}

// checkURL refuses an address that the tenant may not reach. A URL may hold a
// secret, so no problem repeats it.
func (s *Service) checkURL(who Caller, field, raw string) (*url.URL, error) {
	u, err := account.ParseURL(field, raw)
	if err != nil {
		return nil, err
	}
	if err := s.deployment.Egress(&who.tenant).CheckURL(u); err != nil {
		return nil, problem.Field(field, "%s", err)
	}
	return u, nil
}

func changeHeaders(kept, before map[string]string, in client.ServerChange) (map[string]string, error) {
	headers := map[string]string{}
	if !in.ReplaceHeaders {
		maps.Copy(headers, kept)
	}
	for _, name := range in.RemoveHeaders {
		name = http.CanonicalHeaderKey(strings.TrimSpace(name))
		if _, has := before[name]; !has {
			return nil, problem.Field("removeHeaders", "the server lacks a header that is to be removed; `tollgate server show` gives their names")
		}
		delete(headers, name)
	}
	return account.WithHeaders(headers, in.Headers)
}
