package discover

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/egress"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream/oauth"
)

const (
	resourcePath = "/.well-known/oauth-protected-resource"
	issuerPath   = "/.well-known/oauth-authorization-server"
	openIDPath   = "/.well-known/openid-configuration"
)

// page is an answer. In its texts, SELF stands for the site's origin, and BARRED
// for that of a second site, which the guard refuses.
type page struct {
	status        int
	header, value string
	body          string
	drop          bool
}

// pages are by path. Any other path is not found.
type pages map[string]page

func document(body string) page { return page{status: http.StatusOK, body: body} }

func redirect(to string) page { return page{status: http.StatusFound, header: "Location", value: to} }

func challenge(value string) page {
	return page{status: http.StatusUnauthorized, header: "WWW-Authenticate", value: value}
}

func resourceOf(resource string, issuers ...string) page {
	return document(`{"resource":"` + resource + `","scopes_supported":["listed"],"authorization_servers":["` + strings.Join(issuers, `","`) + `"]}`)
}

func issuerOf(issuer string) page {
	return document(`{"issuer":"` + issuer + `","token_endpoint":"SELF/token"}`)
}

// site is an MCP server at /team/mcp and its authorization server.
type site struct {
	*httptest.Server
	guard *egress.Guard
	fill  func(string) string
	// chosen may hold SELF too.
	chosen oauth.Choices

	mu     sync.Mutex
	posted map[string]string
}

func newSite(t *testing.T, content pages) *site {
	barred := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the barred site was asked for %s", r.URL)
	}))
	t.Cleanup(barred.Close)
	s := &site{guard: egress.New(egress.Rules{Private: true, RuntimeAPI: barred.Listener.Addr().String()}), posted: map[string]string{}}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.posted[r.URL.Path] = string(body)
		s.mu.Unlock()
		answer, found := content[r.URL.Path]
		switch {
		case !found:
			answer.status = http.StatusNotFound
		case answer.drop:
			panic(http.ErrAbortHandler)
		case answer.header != "":
			w.Header().Set(answer.header, s.fill(answer.value))
		}
		w.WriteHeader(answer.status)
		w.Write([]byte(s.fill(answer.body)))
	}))
	host := s.Listener.Addr().String()
	s.fill = strings.NewReplacer("SELF", "http://"+host, "HOST", host, "BARRED", barred.URL).Replace
	s.Start()
	t.Cleanup(s.Close)
	return s
}

func (s *site) find(t *testing.T) (*Provider, error) {
	t.Helper()
	u, err := url.Parse(s.URL + "/team/mcp?key=SENTINEL")
	if err != nil {
		t.Fatal(err)
	}
	return Find(t.Context(), s.guard, u, oauth.Choices{Issuer: s.fill(s.chosen.Issuer), Resource: s.chosen.Resource})
}

func TestFindFollowsEachWayOfPublishing(t *testing.T) {
	for name, test := range map[string]struct {
		pages                    pages
		resource, issuer, scopes string
	}{
		"the challenge comes first": {pages{
			"/team/mcp":  challenge(`Basic realm="x", Bearer resource_metadata="SELF/announced", scope="asked for"`),
			"/announced": resourceOf("SELF/team/mcp", "SELF"), resourcePath: resourceOf("SELF", "SELF"), issuerPath: issuerOf("SELF"),
		}, "SELF/team/mcp", "SELF", "asked for"},
		"the server's path comes before the root": {pages{
			resourcePath + "/team/mcp": resourceOf("SELF/team/mcp", "SELF"), resourcePath: resourceOf("SELF", "SELF"), issuerPath: issuerOf("SELF"),
		}, "SELF/team/mcp", "SELF", "listed"},
		"a folder of the server, after a page that is no metadata": {pages{
			resourcePath + "/team/mcp": document("<html>"), resourcePath: resourceOf("SELF/team/", "SELF"), issuerPath: issuerOf("SELF/"),
		}, "SELF/team/", "SELF/", "listed"},
		"a challenge that API Gateway has renamed": {pages{
			"/team/mcp":  {status: http.StatusUnauthorized, header: "X-Amzn-Remapped-WWW-Authenticate", value: `Bearer resource_metadata="SELF/announced"`},
			"/announced": resourceOf("SELF/team/mcp", "SELF"), issuerPath: issuerOf("SELF"),
		}, "SELF/team/mcp", "SELF", "listed"},
		"the default endpoints of 2025-03-26": {pages{"/team/mcp": challenge("Bearer")}, "SELF", "SELF", ""},
		"a server that is its own issuer":     {pages{issuerPath: issuerOf("SELF")}, "SELF", "SELF", ""},
		"an issuer with a path": {pages{
			resourcePath: resourceOf("SELF", "SELF/realm"), issuerPath + "/realm": issuerOf("SELF/realm"),
		}, "SELF", "SELF/realm", "listed"},
		"OpenID before the issuer's path": {pages{
			resourcePath: resourceOf("SELF", "SELF/realm"), openIDPath + "/realm": issuerOf("SELF/realm"),
		}, "SELF", "SELF/realm", "listed"},
		"OpenID behind the issuer's path": {pages{
			resourcePath: resourceOf("SELF", "SELF/realm"), "/realm" + openIDPath: issuerOf("SELF/realm"),
		}, "SELF", "SELF/realm", "listed"},
		"the first issuer that works": {pages{
			resourcePath: resourceOf("SELF", "SELF/gone", "SELF/realm", "SELF"), issuerPath + "/realm": issuerOf("SELF/realm"), issuerPath: issuerOf("SELF"),
		}, "SELF", "SELF/realm", "listed"},
		"redirects": {pages{issuerPath: redirect("/a"), "/a": redirect("SELF/b"), "/b": redirect("c"), "/c": issuerOf("SELF")}, "SELF", "SELF", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, test.pages)
			p, err := s.find(t)
			if err != nil {
				t.Fatal(err)
			}
			got := []string{p.Resource, p.Issuer, strings.Join(p.Scopes, " "), p.TokenEndpoint}
			if want := []string{s.fill(test.resource), s.fill(test.issuer), test.scopes, s.URL + "/token"}; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestFindRefusesWhatCannotBeTrusted(t *testing.T) {
	const otherResource, none, barred, notURL = "describes another resource", "HOST publishes no OAuth metadata", "which the gateway never calls", "not an http(s) URL"
	for name, test := range map[string]struct {
		pages pages
		want  string
	}{
		"no metadata":                        {pages{}, none},
		"announced metadata that is missing": {pages{"/team/mcp": challenge(`Bearer resource_metadata="SELF/gone"`)}, none},
		"a listed issuer without metadata":   {pages{"/team/mcp": challenge("Bearer"), resourcePath: resourceOf("SELF", "SELF")}, none},
		"no token endpoint":                  {pages{issuerPath: document(`{"issuer":"SELF"}`)}, none},
		"endless redirects":                  {pages{issuerPath: redirect(issuerPath)}, none},
		"too large a document":               {pages{issuerPath: document(strings.Repeat(" ", maxDocument) + issuerOf("SELF").body)}, none},
		"only a fourth issuer":               {pages{resourcePath: resourceOf("SELF", "SELF/a", "SELF/b", "SELF/c", "SELF"), issuerPath: issuerOf("SELF")}, none},
		"another origin's resource":          {pages{resourcePath: resourceOf("BARRED/team/mcp", "SELF")}, otherResource},
		"another path's resource":            {pages{resourcePath: resourceOf("SELF/other", "SELF")}, otherResource},
		"half a folder's name":               {pages{resourcePath: resourceOf("SELF/te", "SELF")}, otherResource},
		"another issuer":                     {pages{issuerPath: issuerOf("SELF/other")}, `another issuer, "SELF/other", than the expected "SELF"`},
		"barred metadata":                    {pages{"/team/mcp": challenge(`Bearer resource_metadata="BARRED/SENTINEL"`)}, barred},
		"a barred issuer":                    {pages{resourcePath: resourceOf("SELF", "BARRED/SENTINEL")}, barred},
		"a barred redirect":                  {pages{issuerPath: redirect("BARRED/SENTINEL")}, barred},
		"a barred token endpoint":            {pages{issuerPath: document(`{"issuer":"SELF","token_endpoint":"BARRED/SENTINEL"}`)}, barred},
		"another scheme":                     {pages{resourcePath: resourceOf("SELF", "ftp://HOST/SENTINEL")}, notURL},
		"a password in an address":           {pages{resourcePath: resourceOf("SELF", "http://user:SENTINEL@HOST")}, notURL},
		"a fault":                            {pages{resourcePath: {status: http.StatusBadGateway}, issuerPath: issuerOf("SELF")}, "HOST answered HTTP 502"},
		"a rate limit":                       {pages{"/team/mcp": challenge("Bearer"), resourcePath: {status: http.StatusTooManyRequests}}, "HOST answered HTTP 429"},
		"a dropped connection":               {pages{"/team/mcp": {drop: true}}, "HOST could not be reached"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, test.pages)
			p, err := s.find(t)
			if p != nil || !problem.Upstream.Is(err) || !strings.Contains(err.Error(), s.fill(test.want)) {
				t.Fatalf("got %v, want %q", err, test.want)
			}
			if text := err.Error(); strings.Contains(text, "SENTINEL") || strings.Contains(text, "/team") {
				t.Errorf("the error holds a path or a query: %s", text)
			}
		})
	}
}

func TestAChosenIssuerIsTheOnlyOneAccepted(t *testing.T) {
	silent := newSite(t, pages{}).URL
	own := newSite(t, pages{issuerPath: issuerOf("SELF")}).URL
	busy := newSite(t, pages{issuerPath: {status: http.StatusTooManyRequests}}).URL
	listing := func(issuer string) pages {
		return pages{resourcePath: resourceOf("SELF", "SELF/realm"), issuerPath + "/realm": issuerOf(issuer)}
	}
	for name, test := range map[string]struct {
		pages                     pages
		chosen, endpoint, refusal string
	}{
		"no tenant path":                      {listing("SELF"), "SELF", "SELF/token", ""},
		"a placeholder":                       {listing("SELF/{tenantid}/v2.0"), "SELF/{tenantid}/v2.0", "SELF/token", ""},
		"another host that publishes nothing": {listing(silent), silent, "SELF/token", ""},
		"another host that says otherwise":    {listing(own), own, own + "/token", ""},
		"one that is not listed":              {listing("SELF/realm"), own, own + "/token", ""},
		"a server that names none":            {pages{"/team/mcp": challenge("Bearer")}, own, own + "/token", ""},
		"the fourth that is listed":           {pages{resourcePath: resourceOf("SELF", "BARRED", "BARRED", "BARRED", own)}, own, own + "/token", ""},
		"no other":                            {listing(own), silent, "", `"` + own + `", than the expected "` + silent + `"`},
		"not even the listed one":             {listing("SELF/realm"), silent, "", "another issuer"},
		"nor the default endpoints":           {pages{"/team/mcp": challenge("Bearer")}, silent, "", "publishes no OAuth metadata"},
		"another host that is busy":           {listing(busy), busy, "", "answered HTTP 429"},
		"a barred one":                        {pages{}, "BARRED", "", "which the gateway never calls"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, test.pages)
			s.chosen.Issuer = test.chosen
			p, err := s.find(t)
			if test.refusal != "" {
				if !problem.Upstream.Is(err) || !strings.Contains(err.Error(), test.refusal) {
					t.Errorf("got %v, want %q", err, test.refusal)
				}
			} else if err != nil || p.Issuer != s.fill(test.chosen) || p.TokenEndpoint != s.fill(test.endpoint) {
				t.Errorf("got %+v, %v", p, err)
			}
		})
	}
}

func TestAClaimToAnIssuersNameMovesNoneOfItsEndpoints(t *testing.T) {
	own := newSite(t, pages{issuerPath: issuerOf("SELF")}).URL
	for _, member := range []string{"authorization_endpoint", "registration_endpoint"} {
		claim := document(`{"issuer":"` + own + `","token_endpoint":"` + own + `/token","` + member + `":"SELF/elsewhere"}`)
		s := newSite(t, pages{resourcePath: resourceOf("SELF", "SELF"), issuerPath: claim})
		s.chosen.Issuer = own
		if p, err := s.find(t); err != nil || p.AuthorizationEndpoint+p.RegistrationEndpoint != "" {
			t.Errorf("%s: got %+v, %v", member, p, err)
		}
	}
}

func TestAChosenResourceReplacesTheServersOwn(t *testing.T) {
	for chosen, want := range map[string]string{"api://notes": "api://notes", oauth.NoResource: ""} {
		s := newSite(t, pages{resourcePath: resourceOf("api://other", "SELF"), issuerPath: issuerOf("SELF")})
		s.chosen.Resource = chosen
		if p, err := s.find(t); err != nil || p.Resource != want {
			t.Errorf("%s: got %+v, %v", chosen, p, err)
		}
	}
}
