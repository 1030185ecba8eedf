package account

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
)

func newRing(t *testing.T) *secret.Ring {
	t.Helper()
	vault := secret.File(filepath.Join(t.TempDir(), "root"))
	must(t, vault.Save(t.Context(), secret.NewRoot()))
	return secret.NewRing(vault, time.Now)
}

func TestAnAddressIsSealedToItsTenantAndServer(t *testing.T) {
	ring, ctx, server := newRing(t), t.Context(), Server{ID: "s", Name: "notes"}
	must(t, server.SetAddress(ctx, ring, "t", Address{URL: "https://example.com/hunter2?key=hunter2", Headers: map[string]string{"X-Key": "hunter2", "A": "hunter2"}}))
	stored, err := json.Marshal(server)
	if err != nil || strings.Contains(string(stored), "hunter2") || server.Origin != "https://example.com" || !slices.Equal(server.HeaderNames, []string{"A", "X-Key"}) {
		t.Errorf("stored as %s, %v", stored, err)
	}
	destinations := NewDestinations(ring)
	if got, err := destinations.Open(ctx, "t", &server); err != nil || got.URL.RequestURI() != "/hunter2?key=hunter2" || got.Header.Get("X-Key") != "hunter2" {
		t.Errorf("opened as %+v, %v", got, err)
	}
	for tenant, holder := range map[string]*Server{"other": &server, "t": {ID: "other", Address: server.Address}} {
		if got, err := destinations.Open(ctx, tenant, holder); !errors.Is(err, secret.ErrForged) {
			t.Errorf("moved to %s/%s, it opened as %+v, %v", tenant, holder.ID, got, err)
		}
	}
	must(t, server.SetAddress(ctx, ring, "t", Address{URL: "https://example.org"}))
	if got, err := destinations.Open(ctx, "t", &server); err != nil || got.URL.Host != "example.org" || len(got.Header) > 0 {
		t.Errorf("the changed address opened as %+v, %v", got, err)
	}
}

func TestABadAddressIsNotRepeated(t *testing.T) {
	for _, address := range []Address{{URL: "https://hunter2 b"}, {URL: "https://example.com", Headers: map[string]string{"A": "hunter2\xff"}}} {
		if err := new(Server).SetAddress(t.Context(), newRing(t), "t", address); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v", address, err)
		}
	}
}

func TestWhenAServerNeedsAuthorization(t *testing.T) {
	server := Server{OAuth: &OAuth{ID: "now"}}
	for name, test := range map[string]struct {
		tokens *Tokens
		want   bool
	}{
		"no tokens":                {nil, true},
		"tokens that were dropped": {&Tokens{For: "before"}, true},
		"no lifetime":              {&Tokens{For: "now"}, false},
		"about to expire":          {&Tokens{For: "now", Expires: noon().Add(time.Second)}, false},
		"expired":                  {&Tokens{For: "now", Expires: noon()}, true},
		"rejected":                 {&Tokens{For: "now", Rejected: true}, true},
		"rejected but renewable":   {&Tokens{For: "now", Rejected: true, Renewable: true}, false},
	} {
		state := ServerState{Tokens: test.tokens}
		if got := server.NeedsAuthorization(state, noon()); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
		if without := new(Server); without.NeedsAuthorization(state, noon()) || without.Tokens(state) != nil {
			t.Errorf("%s: a server without OAuth heeds them", name)
		}
	}
}

func TestDriftCountsOnlyAgainstThePresentPin(t *testing.T) {
	drift := ServerState{Drift: &Drift{Pin: "a"}}
	same, repinned, unpinned := Server{Pin: &Pin{Hash: "a"}}, Server{Pin: &Pin{Hash: "b"}}, Server{}
	got := []bool{same.Drifted(drift), same.Drifted(ServerState{}), repinned.Drifted(drift), unpinned.Drifted(drift)}
	if !slices.Equal(got, []bool{true, false, false, false}) {
		t.Errorf("got %v", got)
	}
}
