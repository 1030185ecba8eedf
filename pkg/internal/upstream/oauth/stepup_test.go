package oauth

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const willAsk, mustChoose = "`tollgate server authorize notes`, which will ask for it", "authorize notes --scope"

// refuse answers a token with a 403 for lack of these scopes.
func (r *rig) refuse(bearer Bearer, scopes, wantAdvice, wantKept string) {
	r.t.Helper()
	advice, err := r.WantScopes(r.t.Context(), bearer, strings.Fields(scopes))
	if kept := strings.Join(r.state().Tokens.WantedScopes, " "); err != nil || !strings.Contains(advice, wantAdvice) || kept != wantKept {
		r.t.Errorf("%s: the agent is told %q (%v), and %q is kept", scopes, advice, err, kept)
	}
}

func TestWantedScopesLastUntilTheNextAuthorization(t *testing.T) {
	r := newRig(t)
	first := r.wantToken("access-0")
	r.refuse(first, "", mustChoose, "")
	r.refuse(first, "read write", mustChoose, "")
	r.refuse(first, "bad\x1b \"bad\" é", mustChoose, "")
	r.refuse(first, "read share share", willAsk, "share")
	r.refuse(first, "delete", willAsk, "share delete")
	r.wantToken("access-0")

	r.docs.failWrites.Store(1)
	r.refuse(first, "share", willAsk, "share delete")
	if advice, err := r.WantScopes(t.Context(), first, []string{"lost"}); err == nil || !strings.Contains(advice, mustChoose) {
		t.Errorf("after a failed write the agent is told %q (%v)", advice, err)
	}

	r.clock.Advance(time.Hour)
	r.refuse(r.wantToken("access-1"), "write", mustChoose, "share delete")
	r.store("access-new", "", time.Hour)
	r.refuse(first, "share", "repeat the call once", "")
}

func TestAServerCanHaveOnlySoManyScopesKept(t *testing.T) {
	r := newRig(t)
	bearer := r.wantToken("access-0")
	r.refuse(bearer, strings.Repeat("x", maxScopeBytes), mustChoose, "")
	for i := range 20 {
		advice, err := r.WantScopes(t.Context(), bearer, []string{fmt.Sprintf("%099d", i)})
		if fits := i < 10; err != nil || strings.Contains(advice, willAsk) != fits {
			t.Errorf("scope %d: %q, %v", i, advice, err)
		}
	}
	if kept := r.state().Tokens.WantedScopes; len(kept) != 10 {
		t.Errorf("%d scopes are kept", len(kept))
	}
}

func TestScopesGrantedUnaskedAreKeptInAStepUp(t *testing.T) {
	issuer := newIssuer(t)
	client := issuer.registered()
	client.Scopes = nil
	issuer.answers(reply(200, `{"access_token":"a","refresh_token":"r","scope":"read list"}`))
	issued, err := client.Exchange(t.Context(), issuer.Client(), "code", "", "")
	if issuer.answers(nil); err == nil {
		issued, err = issued.renew(t.Context(), issuer.Client())
	}
	if got := strings.Join(issued.ScopesWith([]string{"list", "write"}), " "); err != nil || got != "read list write" {
		t.Errorf("got %q, %v", got, err)
	}
}
