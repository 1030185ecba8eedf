package e2e_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func serverStatus(d *harness.Deployment) string {
	return harness.JSON[[]client.Server](d, "server", "list")[0].Status
}

// consentPage waits for the link that `server authorize` prints.
func consentPage(waiting *harness.Process) string {
	waiting.Await("state=")
	return regexp.MustCompile(`http://\S+state=\S+`).FindString(waiting.Await("\n\n"))
}

func TestConsentThenOneRefreshForTenCalls(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		p := newOAuthProvider(t)
		grant := d.Guard("notes", p.URL, allowsAll)
		waiting := d.Start("server", "authorize", "notes")
		status, callback, _ := browse(t, consentPage(waiting))
		if code := waiting.Wait(); status != http.StatusOK || code != 0 || !strings.HasPrefix(callback, d.URL+"/oauth/callback?") {
			t.Fatalf("consent ended in %d at %s, and the command in %d:\n%s", status, callback, code, waiting.Output)
		}
		if status, _, _ := browse(t, callback); status != http.StatusNotFound || p.asked("authorization_code") != 1 {
			t.Errorf("the callback, opened again, gave %d", status)
		}
		mustPass(t, grant.Call("t", ""))

		d.Clock.Freeze()
		for round := 1; round <= 2; round++ {
			d.Clock.Advance(2 * time.Hour)
			for _, reply := range harness.Together(10, func(int) harness.Reply { return grant.Call("t", "") }) {
				mustPass(t, reply)
			}
			if got := p.asked("refresh_token"); got != round {
				t.Fatalf("%d refreshes after %d expiries", got, round)
			}
		}
	})
}

func TestAServerSaysWhenItNeedsConsentAgain(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		p := newOAuthProvider(t)
		grant := d.Guard("notes", p.URL, allowsAll)
		giveConsent(t, d.CLI, "notes")
		d.Clock.Freeze()

		p.change(func() { p.access = "" })
		mustFail(t, grant.Call("t", ""), http.StatusOK, "Repeat the call once")
		mustPass(t, grant.Call("t", ""))

		p.change(func() { p.outage = true })
		d.Clock.Advance(time.Hour - 10*time.Second)
		mustPass(t, grant.Call("t", ""))
		d.Clock.Advance(time.Minute)
		mustFail(t, grant.Call("t", ""), http.StatusOK, "could not be renewed")
		if got := serverStatus(d); got != "active" {
			t.Errorf("an outage left the server %s", got)
		}

		p.change(func() { p.outage, p.refresh = false, "withdrawn" })
		mustFail(t, grant.Call("t", ""), http.StatusOK, "tollgate server authorize notes")
		asked := p.asked("refresh_token")
		mustFail(t, grant.Call("t", ""), http.StatusOK, "consent again")
		if got := serverStatus(d); got != "needs_authorization" || p.asked("refresh_token") != asked {
			t.Errorf("the server is %s, and a dead token was tried %d more times", got, p.asked("refresh_token")-asked)
		}
		giveConsent(t, d.CLI, "notes")
		mustPass(t, grant.Call("t", ""))

		elsewhere := harness.NewUpstream(t, "t")
		d.Must("server", "update", "notes", "--url", elsewhere.URL)
		mustPass(t, grant.Call("t", ""))
		if got := elsewhere.Calls()[0].Header.Get("Authorization"); got != "" {
			t.Errorf("another origin got %q", got)
		}
	})
}

func TestALateRefreshDoesNotReplaceNewerTokens(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		p := newOAuthProvider(t)
		grant := d.Guard("notes", p.URL, allowsAll)
		giveConsent(t, d.CLI, "notes")
		stalled, release, ended := make(chan struct{}), make(chan struct{}), make(chan harness.Reply)
		p.change(func() { p.stall = func() { close(stalled); <-release } })
		d.Clock.Advance(2 * time.Hour)
		go func() { ended <- grant.Call("t", "") }()
		<-stalled
		giveConsent(t, d.CLI, "notes")
		close(release)
		<-ended
		mustPass(t, grant.Call("t", ""))
		if got := p.asked("refresh_token"); got != 1 {
			t.Errorf("%d refreshes, want 1", got)
		}
	})
}

func TestAGivenClientAndClientCredentials(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		p := newOAuthProvider(t)
		p.change(func() { p.metadata.RegistrationEndpoint = "" })
		grant, cli := d.Guard("notes", p.URL, allowsAll), d.With("SECRET=secret-"+oauthSentinel)
		cli.Fails(1, "redirect URL "+d.URL+"/oauth/callback", "server", "authorize", "notes")
		giveConsent(t, cli, "notes", "--client-id", "app", "--client-secret", "${env:SECRET}")
		giveConsent(t, cli, "notes")
		mustPass(t, grant.Call("t", ""))

		d.Must("server", "deauthorize", "notes")
		mustFail(t, grant.Call("t", ""), http.StatusOK, "401")
		cli.Fails(1, "invalid_client", "server", "authorize", "notes", "--client-credentials", "--client-id", "app", "--client-secret", "wrong")
		cli.Must("server", "authorize", "notes", "--client-credentials", "--client-id", "app", "--client-secret", "${env:SECRET}")
		d.Clock.Advance(2 * time.Hour)
		mustPass(t, grant.Call("t", ""))
		if got := p.asked("client_credentials"); got != 3 {
			t.Errorf("%d requests for client credentials, want 3", got)
		}
	})
}

func TestDoubtfulAuthorizationsAreRefused(t *testing.T) {
	t.Parallel()
	d, p := harness.Serve(t), newOAuthProvider(t)
	d.Must("server", "add", "notes", p.URL)
	d.Must("server", "add", "open", harness.NewUpstream(t).URL)
	d.Fails(1, "publishes no OAuth metadata", "server", "authorize", "open")
	for want, spoil := range map[string]func(){
		"another resource": func() { p.resource = p.origin + "/mc" },
		"another issuer":   func() { p.metadata.Issuer = p.origin + "/other" },
		"PKCE":             func() { p.metadata.CodeChallengeMethodsSupported = []string{"plain"} },
		"not an http(s)":   func() { p.metadata.AuthorizationEndpoint = "file:///consent" },
	} {
		resource, metadata := p.resource, p.metadata
		p.change(spoil)
		d.Fails(1, want, "server", "authorize", "notes")
		p.change(func() { p.resource, p.metadata = resource, metadata })
	}

	d.Must("member", "add", "staying", "--role", "admin")
	admin := d.As(harness.JSON[client.MemberToken](d, "member", "add", "leaving", "--role", "admin").Token)
	issuer := "&iss=" + url.QueryEscape(p.origin+"/as")
	for _, c := range []struct {
		by        harness.CLI
		meanwhile func()
		query     string
		want      string
	}{
		{d.CLI, func() {}, "&code=c", "another authorization server"},
		{d.CLI, func() {}, "&error=access_denied" + issuer, "access_denied"},
		{d.CLI, func() {}, "&error=%3Cb%3E" + issuer, "no error code"},
		{admin, func() { d.Must("member", "remove", "leaving") }, "&code=c" + issuer, "no longer a member"},
		{d.CLI, func() { d.Clock.Advance(16 * time.Minute) }, "&code=c" + issuer, "15 minutes old"},
	} {
		page, _ := url.Parse(harness.JSON[client.Authorization](c.by, "server", "authorize", "notes").URL)
		c.meanwhile()
		if status, _, text := browse(t, d.URL+"/oauth/callback?state="+page.Query().Get("state")+c.query); status < 400 || !strings.Contains(text, c.want) {
			t.Errorf("got %d, want %q in %s", status, c.want, text)
		}
	}
	if p.asked("authorization_code") != 0 {
		t.Error("a doubtful code was redeemed")
	}
}

func TestAStepUpAfterA403(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		p := newOAuthProvider(t)
		grant := d.Guard("notes", p.URL, allowsAll)
		giveConsent(t, d.CLI, "notes")
		p.change(func() { p.needed, p.scope = "share", "notes offline_access share" })
		reply := grant.Call("t", "")
		mustFail(t, reply, http.StatusOK, "`tollgate server authorize notes`, which will ask for it")
		p.change(func() {
			if p.forbidden != 1 || strings.Contains(reply.Body, "share") {
				t.Errorf("the call was sent %d times, and the agent got %v", p.forbidden, reply)
			}
		})
		if shown := d.Must("server", "show", "notes"); !regexp.MustCompile(`(?s)wants more scopes.*Wants scopes: +share\n`).MatchString(shown) {
			t.Errorf("the server is shown as\n%s", shown)
		}
		giveConsent(t, d.CLI, "notes")
		mustPass(t, grant.Call("t", ""))
		if got := harness.JSON[client.Server](d, "server", "show", "notes"); got.WantedScope+got.OAuthWarning != "" {
			t.Errorf("afterwards the server is %+v", got)
		}
	})
}

func TestTheCommandTakesChoicesAndWarnsOfATokenThatWillEnd(t *testing.T) {
	t.Parallel()
	d, p := harness.Serve(t), newOAuthProvider(t)
	p.change(func() { p.noRefresh, p.resource = true, "api://notes" })
	d.Must("server", "add", "notes", p.URL)
	d.Fails(1, "NAME=VALUE", "server", "authorize", "notes", "--param", "prompt")
	d.Fails(1, "given twice", "server", "authorize", "notes", "--param", "a=1", "--param", "a=2")
	waiting := d.Start("server", "authorize", "notes", "--issuer", p.origin+"/as", "--resource", p.URL, "--param", "hint=a,b=c")
	_, _, page := browse(t, consentPage(waiting))
	const warning = "The token cannot be renewed"
	if code, said := waiting.Wait(), waiting.Output.String(); code != 0 || !strings.Contains(page, warning) || !strings.Contains(said, warning) || !strings.Contains(said, "notes offline_access") {
		t.Errorf("the command ended in %d:\n%s\nand the page says %s", code, said, page)
	}
	if shown := d.Must("server", "show", "notes"); !strings.Contains(shown, warning) {
		t.Errorf("the server is shown as\n%s", shown)
	}
	p.change(func() {
		if got := p.consent.Get("hint"); got != "a,b=c" {
			t.Errorf("the parameter arrived as %q", got)
		}
	})
}

func TestAProviderKnowsTheGatewayByItsDocument(t *testing.T) {
	t.Parallel()
	const public = "https://gateway.example"
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		p, behindProxy := newOAuthProvider(t), strings.NewReplacer(public, d.URL)
		p.change(func() { p.metadata.ClientIDMetadataDocumentSupported = true })
		grant := d.Guard("notes", p.URL, allowsAll)
		grant.URL = behindProxy.Replace(grant.URL)
		page, _ := url.Parse(harness.JSON[client.Authorization](d, "server", "authorize", "notes").URL)
		id := page.Query().Get("client_id")

		status, _, document := browse(t, behindProxy.Replace(id))
		for _, want := range []string{
			`"client_id":"` + id + `"`, `"redirect_uris":["` + page.Query().Get("redirect_uri") + `"]`, `"token_endpoint_auth_method":"none"`, "tenant default, server notes",
		} {
			if status != http.StatusOK || !strings.Contains(document, want) {
				t.Fatalf("the document lacks %s: %d %s", want, status, document)
			}
		}
		for _, address := range []string{id + "x", strings.Replace(id, "notes", "No%20name", 1), public + "/.well-known/oauth-client"} {
			if status, _, _ := browse(t, behindProxy.Replace(address)); status != http.StatusNotFound {
				t.Errorf("%s answered %d", address, status)
			}
		}

		// A code for this client must not go with the state of another, to its token endpoint.
		other := newOAuthProvider(t)
		other.change(func() { other.metadata.ClientIDMetadataDocumentSupported = true })
		d.Must("server", "add", "other", other.URL)
		otherPage, _ := url.Parse(harness.JSON[client.Authorization](d, "server", "authorize", "other").URL)
		answer := url.Values{"state": otherPage.Query()["state"], "code": {"for-notes"}, "iss": {other.origin + "/as"}}
		_, _, text := browse(t, behindProxy.Replace(page.Query().Get("redirect_uri"))+"?"+answer.Encode())
		if !strings.Contains(text, "another client") || other.asked("authorization_code") != 0 {
			t.Errorf("the other provider got %d codes, and the page says %s", other.asked("authorization_code"), text)
		}

		p.change(func() { p.client = id })
		consent := httptest.NewRecorder()
		p.authorize(consent, httptest.NewRequest(http.MethodGet, page.String(), nil))
		if status, _, text := browse(t, behindProxy.Replace(consent.Header().Get("Location"))); status != http.StatusOK {
			t.Fatalf("consent ended in %d: %s", status, text)
		}
		d.Clock.Advance(2 * time.Hour)
		mustPass(t, grant.Call("t", ""))
	}, harness.Env("TOLLGATE_PUBLIC_URL", public))
}
