package scan

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

// sdkHandler serves five tools, two to a page, and fails the test if one is called.
func sdkHandler(t *testing.T, options *sdk.StreamableHTTPOptions) (http.Handler, *sdk.Server) {
	t.Helper()
	server := sdk.NewServer(&sdk.Implementation{Name: "notes", Version: "1.2"}, &sdk.ServerOptions{PageSize: 2})
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				t.Errorf("the scan called %s", name)
				return &sdk.CallToolResult{}, nil
			})
	}
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, options), server
}

func serve(t *testing.T, handler http.Handler) Target {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Target{URL: server.URL + "/mcp", Transport: server.Client().Transport}
}

func names(tools []risk.Tool) string {
	var all []string
	for _, tool := range tools {
		all = append(all, tool.Name)
	}
	return strings.Join(all, " ")
}

func TestBothErasAndAllPages(t *testing.T) {
	for name, test := range map[string]struct {
		options    sdk.StreamableHTTPOptions
		onlyModern bool
		want       string
	}{
		"sessions and streams": {want: client.LegacyVersion},
		"plain JSON":           {options: sdk.StreamableHTTPOptions{JSONResponse: true}, want: client.LegacyVersion},
		"modern only":          {options: sdk.StreamableHTTPOptions{Stateless: true}, onlyModern: true, want: client.ModernVersion},
	} {
		t.Run(name, func(t *testing.T) {
			handler, server := sdkHandler(t, &test.options)
			got, err := Server(t.Context(), serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if test.onlyModern && r.Header.Get("Mcp-Method") == "" {
					http.Error(w, "no handshake here", http.StatusBadRequest)
					return
				}
				handler.ServeHTTP(w, r)
			})))
			if err != nil {
				t.Fatal(err)
			}
			s := got.Server
			if names(got.Tools) != "a b c d e" || s.Protocol != test.want || s.Auth != risk.AuthOpen || !slices.Contains(s.Capabilities, "tools") ||
				s.Identity.Claimed != (risk.Claimed{Name: "notes", Version: "1.2"}) || s.Identity.Verified.Certificate != nil {
				t.Errorf("got %s of %+v", names(got.Tools), s)
			}
			if !test.onlyModern && len(slices.Collect(server.Sessions())) > 0 {
				t.Error("the scan left a session open")
			}
		})
	}
}

func TestCertificateCountsOnlyWhenTrusted(t *testing.T) {
	handler, _ := sdkHandler(t, nil)
	server := httptest.NewTLSServer(handler)
	defer server.Close()
	got, err := Server(t.Context(), Target{URL: server.URL, Transport: server.Client().Transport})
	if c := got.Server.Identity.Verified.Certificate; err != nil || c == nil || !slices.Contains(c.Names, "example.com") {
		t.Errorf("got %+v, %v", c, err)
	}
	_, err = Server(t.Context(), Target{URL: server.URL, Transport: &http.Transport{}})
	if err == nil || !strings.Contains(err.Error(), "cannot be trusted") {
		t.Errorf("an unknown authority gave %v", err)
	}
}

func TestPosture(t *testing.T) {
	for name, test := range map[string]struct {
		guarded             bool
		challenge, metadata string
		want                string
		without             string
	}{
		"ignores the key":    {want: risk.AuthOpen},
		"key":                {guarded: true, challenge: "Bearer", want: risk.AuthKey, without: "needs credentials (HTTP 401)"},
		"OAuth by challenge": {guarded: true, challenge: `Bearer resource_metadata="/m"`, want: risk.AuthOAuth, without: "by OAuth"},
		"OAuth by metadata":  {guarded: true, metadata: `{"authorization_servers":["x"]}`, want: risk.AuthOAuth, without: "by OAuth"},
	} {
		t.Run(name, func(t *testing.T) {
			handler, _ := sdkHandler(t, nil)
			target := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.Method == http.MethodGet:
					_, _ = io.WriteString(w, test.metadata)
				case test.guarded && r.Header.Get("X-Key") != "secret":
					w.Header().Set("WWW-Authenticate", test.challenge)
					w.WriteHeader(http.StatusUnauthorized)
				default:
					handler.ServeHTTP(w, r)
				}
			}))
			if _, err := list(t.Context(), target); (err != nil) != test.guarded || !strings.Contains(fmt.Sprint(err), test.without) {
				t.Errorf("without credentials: %v", err)
			}
			target.Header = http.Header{"X-Key": {"secret"}}
			if got, err := Server(t.Context(), target); err != nil || got.Server.Auth != test.want {
				t.Errorf("got %s, %v; want %s", got.Server.Auth, err, test.want)
			}
		})
	}
}

// listing answers every tools/list with the same members.
func listing(members string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in struct {
			ID     int
			Method string
		}
		_ = json.NewDecoder(r.Body).Decode(&in)
		answer := `"result":{"capabilities":{"tools":{}}}`
		if in.Method == "tools/list" {
			answer = members
		}
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%d,%s}`, in.ID, answer)
	}
}

func TestFailuresSayWhich(t *testing.T) {
	elsewhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect left the origin") }))
	for want, handler := range map[string]http.Handler{
		"after 200 pages":       listing(`"result":{"tools":[],"nextCursor":"more"}`),
		"more than 2000 tools":  listing(`"result":{"tools":[` + strings.Repeat(`{"name":"a"},`, 99) + `{"name":"a"}],"nextCursor":"more"}`),
		"more than 8 MiB":       listing(`"result":{"tools":[],"nextCursor":"more","x":"` + strings.Repeat("x", 3<<20) + `"}`),
		"entry 1 is not a tool": listing(`"result":{"tools":[{"Name":"a"}]}`),
		`no array of "tools"`:   listing(`"result":{}`),
		`bad [hidden]\u{1b}[2J`: listing(`"error":{"code":1,"message":"bad hunter22\u001b[2J"}`),
		"protocolVersion": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":2025}}`)
		}),
		"does not speak MCP":      http.NotFoundHandler(),
		"redirects elsewhere":     http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect),
		"refused the credentials": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }),
		"unreachable":             http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
	} {
		target := serve(t, handler)
		target.URL += "?key=hunter22"
		target.Header = http.Header{"X-Key": {"another"}}
		_, err := list(t.Context(), target)
		if !problem.Upstream.Is(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("got %v, want a problem that says %q", err, want)
		}
	}
}
