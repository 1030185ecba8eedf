package relay

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/egress"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	mayHaveRun = "may have run"
	didNotRun  = "did not run"
	errorPage  = "Cannot POST " + upstreamPath + " with Bearer TOKEN-SECRET"
)

func TestUpstreamFailuresBecomeErrorsWithTheID(t *testing.T) {
	bomb := gzipped(strings.Repeat(" ", mcp.MaxReplyBytes+1))
	endless := func(contentType string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			for chunk, err := []byte(strings.Repeat("data: x", 1<<13)), error(nil); err == nil; {
				_, err = w.Write(chunk)
			}
		}
	}
	for name, c := range map[string]struct {
		upstream http.HandlerFunc
		class    Class
		words    []string
	}{
		"401":                {answering(401, errorPage, "WWW-Authenticate: Bearer"), Rejected, []string{"HTTP 401", didNotRun, "administrator"}},
		"403":                {answering(403, `{"id":7,"error":{"message":"TOKEN-SECRET"}}`), Rejected, []string{"HTTP 403", didNotRun}},
		"429":                {answering(429, errorPage, "Retry-After: 23"), Rejected, []string{didNotRun, "23 s", `"data":{"id":"req-1","retryAfterSeconds":23}`}},
		"429 with a date":    {answering(429, "", "Date: Mon, 02 Jan 2006 15:04:05 GMT", "Retry-After: Mon, 02 Jan 2006 15:04:35 GMT"), Rejected, []string{"30 s"}},
		"500":                {answering(500, errorPage), ServerError, []string{"HTTP 500", mayHaveRun}},
		"302":                {answering(302, "", "Location: /login"), Broken, []string{"HTTP 302", "final URL"}},
		"202":                {answering(202, ""), Broken, []string{mayHaveRun}},
		"HTML":               {answering(200, errorPage, "Content-Type: text/html"), Broken, []string{"not MCP", mayHaveRun}},
		"another id":         {answering(200, strings.Replace(done, "7", `"7"`, 1)), Broken, []string{"not this request's"}},
		"short body":         {answering(200, done, "Content-Length: 500"), Broken, []string{"cut short"}},
		"brotli":             {answering(200, done, "Content-Encoding: br"), Broken, []string{"not MCP"}},
		"bad gzip":           {answering(200, done, "Content-Encoding: gzip"), Broken, []string{"not MCP"}},
		"gzip bomb":          {answering(200, bomb, "Content-Encoding: gzip"), Broken, []string{"16 MiB"}},
		"endless JSON":       {endless(mcp.TypeJSON), Broken, []string{"16 MiB"}},
		"endless event":      {endless(mcp.TypeSSE), Broken, []string{"16 MiB"}},
		"only a stray event": {streaming(event(errorPage)), Broken, []string{"not MCP"}},
		"early end":          {streaming(event(progress) + "data: " + done[:20]), Broken, []string{"ended its stream", mayHaveRun}},
	} {
		t.Run(name, func(t *testing.T) {
			got := forwarded(t, incoming(toolCall), Call{Upstream: serving(t, c.upstream)})
			wantError(t, got, c.class, c.words...)
			if !got.Left || got.Declined() != (c.class == Rejected) {
				t.Errorf("got %+v", got.Outcome)
			}
		})
	}
}

func TestAnswerIsWithheldWhenTheChainFails(t *testing.T) {
	down := errors.New("the store is down")
	failing := func(err error) Chain {
		return Chain{Steps: []Step{func(reply *mcp.Reply) ([]byte, error) { return reply.Data, err }}}
	}
	for _, upstream := range []http.HandlerFunc{
		answering(200, done, "Mcp-Session-Id: s1"), answering(200, event(progress)+event(done), "Mcp-Session-Id: s1", "Content-Type: text/event-stream"),
	} {
		for words, chain := range map[string]Chain{
			"check its list":   failing(Withhold("check its list", down)),
			"check the answer": failing(down),
			"seal the session": {Session: func(Session) (string, error) { return "", down }},
		} {
			got := forwardedThrough(t, incoming(toolCall), Call{Upstream: serving(t, upstream)}, chain)
			wantError(t, got, Withheld, words, mayHaveRun)
			if strings.Contains(got.Body.String(), "progress") {
				t.Errorf("got %s", got)
			}
		}
	}
}

func TestUnauthorizedHookSpeaksAndNothingIsResent(t *testing.T) {
	var calls atomic.Int32
	up := serving(t, func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	})
	up.Unauthorized = func() string { return "Call again now." }
	wantError(t, forwarded(t, incoming(toolCall), Call{Upstream: up}), Rejected, "Call again now.")
	if calls.Load() != 1 {
		t.Errorf("the upstream saw %d calls", calls.Load())
	}
}

func TestErrorPagesKeepTheirStatusOnly(t *testing.T) {
	for _, c := range []struct {
		in, session      string
		upstream, status int
		words            string
	}{
		{toolCall, "", 400, 400, `"id":7,"error":{"code":-31003`},
		{toolCall, "", 404, 404, `"id":7,"error":{"code":-31003`},
		{toolCall, "s1", 404, 404, `"id":null,"error":{"code":-31005`},
		{notification, "", 401, 502, `"id":null`},
		{done, "", 500, 502, `"id":null`},
		{"", "s1", 405, 405, "HTTP 405"},
	} {
		got := forwarded(t, incoming(c.in), Call{Upstream: serving(t, answering(c.upstream, errorPage)), Session: Session{ID: c.session}})
		if got.Code != c.status || got.Status != c.upstream || !strings.Contains(got.Body.String(), c.words) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestEchoedCredentialsAreRedacted(t *testing.T) {
	basic := base64.StdEncoding.EncodeToString([]byte("me:BASIC-SECRET"))
	echo := `"` + errorPage + ` TOKEN-\u0053ECRET QUERY\/SECRET BASIC-SECRET COOKIE-SECRET ` + basic + ` stays true"`
	rpcError := `{"jsonrpc":"2.0","id":7,"error":{"code":1,"message":` + echo + `}}`
	toolError := `{"jsonrpc":"2.0","id":7,"result":{"isError":true,"content":[{"type":"text","text":` + echo + `}]}}`
	for _, h := range []http.HandlerFunc{answering(400, rpcError), answering(200, rpcError), streaming(event(toolError))} {
		up := serving(t, h)
		addHeaders(up.Header, []string{"X-Auth: Basic " + basic, "Cookie: a=b; s=COOKIE-SECRET", "X-Readonly: true"})
		up.Secrets = mask.InAddress(up.URL, up.Header)
		if body := forwarded(t, incoming(toolCall), Call{Upstream: up}).Body.String(); !strings.Contains(body, "[redacted] stays true") || strings.Contains(body, "ECRET") {
			t.Errorf("got %s", body)
		}
	}
}

func TestOnlyAnUnconnectedCallNeverLeft(t *testing.T) {
	secure := httptest.NewUnstartedServer(answering(200, done))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	failing := func(err error) Upstream {
		return upstreamAt(t, "http://local.test", roundTripper(func(r *http.Request) (*http.Response, error) {
			return nil, fmt.Errorf("%s: %w", r.URL, err)
		}))
	}
	for words, up := range map[string]Upstream{
		"not public":   upstreamAt(t, secure.URL, egress.New(egress.Rules{}).Transport()),
		"not trusted":  upstreamAt(t, secure.URL, egress.New(egress.Rules{Private: true}).Transport()),
		"be reached. ": failing(mcp.ErrNotSent),
	} {
		got := forwarded(t, incoming(toolCall), Call{Upstream: up})
		wantError(t, got, Unreachable, words, didNotRun)
		if got.Left {
			t.Errorf("%s: counted as having left", words)
		}
	}
	got := forwarded(t, incoming(toolCall), Call{Upstream: failing(errors.New("crashed"))})
	wantError(t, got, Broken, mayHaveRun)
	if !got.Left {
		t.Error("a transport's unexplained error must count as having left")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := forwarded(t, incoming(toolCall).WithContext(ctx), Call{Upstream: failing(io.EOF)}); got.Left || got.Class != Cancelled {
		t.Errorf("a call cancelled beforehand: %s", got)
	}
}

func TestACallIsNeverResent(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		var calls atomic.Int32
		s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) > 1 {
				panic(http.ErrAbortHandler)
			}
			answering(200, done)(w, r)
		}))
		s.EnableHTTP2 = http2
		s.StartTLS()
		up := upstreamAt(t, s.URL, s.Client().Transport)
		up.Header.Set("Idempotency-Key", "makes net/http retry a POST on a pooled connection")
		forwarded(t, incoming(toolCall), Call{Upstream: up})
		got := forwarded(t, incoming(toolCall), Call{Upstream: up})
		s.Close()
		wantError(t, got, Broken, mayHaveRun)
		if calls.Load() != 2 || !got.Left {
			t.Errorf("HTTP/2 %t: %d deliveries of two calls; %s", http2, calls.Load(), got)
		}
	}
}

func TestRedirects(t *testing.T) {
	other := serving(t, func(http.ResponseWriter, *http.Request) { t.Error("another origin got the call") })
	for hops, followed := range map[int32]bool{1: true, 3: true, 4: false} {
		var seen atomic.Int32
		got := forwarded(t, incoming(toolCall), Call{Upstream: serving(t, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); string(body) != toolCall || r.Header.Get("Authorization") == "" {
				t.Errorf("a hop got %q", body)
			}
			if n := seen.Add(1); n <= hops {
				http.Redirect(w, r, fmt.Sprint("/hop", n), http.StatusTemporaryRedirect+int(n%2))
				return
			}
			answering(200, done)(w, r)
		})})
		if (got.Class == OK) != followed || seen.Load() > 4 {
			t.Errorf("%d hops: %d requests, %s", hops, seen.Load(), got)
		}
	}
	away := serving(t, answering(307, "", "Location: "+other.URL.String()))
	wantError(t, forwarded(t, incoming(toolCall), Call{Upstream: away}), Broken, "one origin")
}
