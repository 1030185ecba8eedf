package oauth

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/egress"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

func TestTheCodeIsRedeemedWithTheVerifierOfItsChallenge(t *testing.T) {
	const redirect = "https://gateway.example/callback"
	issuer, verifier := newIssuer(t), NewVerifier()
	client := issuer.registered()
	page, err := url.Parse(client.ConsentURL(issuer.URL+"/consent?org=acme", redirect, "the-state", verifier))
	if err != nil {
		t.Fatal(err)
	}
	challenge := sha256.Sum256([]byte(verifier))
	want := url.Values{
		"org": {"acme"}, "response_type": {"code"}, "client_id": {"gateway"}, "redirect_uri": {redirect}, "state": {"the-state"},
		"scope": {"read write"}, "resource": {client.Resource},
		"code_challenge_method": {"S256"}, "code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])},
	}
	if got := page.Query().Encode(); got != want.Encode() {
		t.Errorf("the consent page is asked for\n%s, want\n%s", got, want.Encode())
	}

	issued, err := client.Exchange(t.Context(), issuer.Client(), "the-code", redirect, verifier)
	if err != nil || issued.Access != "access-1" || issued.Refresh != "refresh-1" || issued.Client.ID != client.ID {
		t.Fatalf("got %+v, %v", issued, err)
	}
	want = url.Values{
		"grant_type": {"authorization_code"}, "code": {"the-code"}, "redirect_uri": {redirect}, "code_verifier": {verifier}, "resource": {client.Resource},
	}
	if got := issuer.received()[0].form.Encode(); got != want.Encode() {
		t.Errorf("the token endpoint got\n%s, want\n%s", got, want.Encode())
	}
	if NewVerifier() == verifier {
		t.Error("two consents share a verifier")
	}
}

func TestAClientProvesItselfInOneWayOnly(t *testing.T) {
	const grant = "grant_type=client_credentials&resource=notes&scope=read+write"
	for _, test := range []struct{ method, secret, basic, form string }{
		{AuthBasic, "s3", "gateway:s3", grant},
		{AuthPost, "s3", "", "client_id=gateway&client_secret=s3&" + grant},
		{AuthNone, "", "", "client_id=gateway&" + grant},
	} {
		t.Run(test.method, func(t *testing.T) {
			issuer := newIssuer(t)
			client := issuer.registered()
			client.Resource, client.AuthMethod, client.Secret = "notes", test.method, test.secret
			if _, err := client.RequestMachineToken(t.Context(), issuer.Client()); err != nil {
				t.Fatal(err)
			}
			if got := issuer.received()[0]; got.basic != test.basic || got.form.Encode() != test.form {
				t.Errorf("the header held %q and the form %s", got.basic, got.form.Encode())
			}
		})
	}
}

func TestAFailedRequestIsSentOnceAndExplainedWithoutSecrets(t *testing.T) {
	const notBearer, noAnswer = "something other than a bearer token", "could not be reached, or did not answer with a token"
	for name, test := range map[string]struct {
		answer http.HandlerFunc
		want   string
		final  bool
	}{
		"a spent grant":        {reply(400, `{"error":"invalid_grant","error_description":"SENTINEL is spent"}`), "(HTTP 400, invalid_grant)", true},
		"an unknown client":    {reply(401, `{"error":"invalid_client"}`), "(HTTP 401, invalid_client)", true},
		"a refusal with 200":   {reply(200, `{"error":"bad_refresh_token"}`), "(HTTP 200, bad_refresh_token)", true},
		"a secret as the code": {reply(400, `{"error":"SENTINEL"}`), "(HTTP 400, no error code)", true},
		"a request to wait":    {reply(400, `{"error":"temporarily_unavailable"}`), "(HTTP 400, temporarily_unavailable)", false},
		"a rate limit":         {reply(429, `{"error":"too_many"}`), "(HTTP 429, too_many)", false},
		"a fault with a code":  {reply(500, `{"error":"invalid_grant"}`), "(HTTP 500, invalid_grant)", false},
		"a proxy's page":       {reply(403, `<p>SENTINEL</p>`), "(HTTP 403, no error code)", false},
		"no token":             {reply(200, `{"echo":"SENTINEL"}`), noAnswer, false},
		"a dropped connection": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, noAnswer, false},
		"a redirect":           {http.RedirectHandler("/SENTINEL", http.StatusTemporaryRedirect).ServeHTTP, "(HTTP 307, no error code)", false},
		"another token type":   {reply(200, `{"token_type":"DPoP","access_token":"SENTINEL"}`), notBearer, false},
		"a line break":         {reply(200, `{"access_token":"SENTINEL\r\n"}`), notBearer, false},
		"too long a token":     {reply(200, `{"access_token":"SENTINEL`+strings.Repeat("x", maxToken)+`"}`), notBearer, false},
	} {
		t.Run(name, func(t *testing.T) {
			issuer := newIssuer(t)
			issuer.answers(test.answer)
			_, err := issuer.registered().Exchange(t.Context(), egress.New(egress.Rules{Private: true}).Client(), "SENTINEL", "", "SENTINEL")
			if !problem.Upstream.Is(err) || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "SENTINEL") {
				t.Errorf("got %v, want %q", err, test.want)
			}
			if final, sent := errors.Is(err, errFinal), len(issuer.received()); final != test.final || sent != 1 {
				t.Errorf("final: %t, after %d requests", final, sent)
			}
		})
	}
}

func TestTheGuardsRefusalIsPassedOn(t *testing.T) {
	issuer := newIssuer(t)
	_, err := issuer.registered().RequestMachineToken(t.Context(), egress.New(egress.Rules{}).Client())
	if err == nil || !strings.HasPrefix(err.Error(), "the address is not public") || len(issuer.received()) != 0 {
		t.Errorf("got %v after %d requests", err, len(issuer.received()))
	}
}
