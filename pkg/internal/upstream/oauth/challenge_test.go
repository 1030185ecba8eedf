package oauth

import (
	"maps"
	"net/http"
	"testing"
)

func TestOnlyTheBearerChallengeIsRead(t *testing.T) {
	for value, want := range map[string]map[string]string{
		`Bearer`: {},
		`bearer Error=insufficient_scope,scope = "a b"`:                   {"error": "insufficient_scope", "scope": "a b"},
		`Basic scope="no", Bearer realm="", scope="yes", DPoP error="no"`: {"realm": "", "scope": "yes"},
		`Negotiate YWJj==, Bearer note="a, \"scope=no\"", scope=a:b`:      {"note": `a, "scope=no"`, "scope": "a:b"},
		`Basic realm="Bearer scope=no"`:                                   {},
	} {
		for _, name := range []string{"WWW-Authenticate", "x-amzn-Remapped-WWW-Authenticate"} {
			header := http.Header{}
			header.Set(name, value)
			if got := Challenge(header); !maps.Equal(got, want) {
				t.Errorf("%s: %s gave %q", name, value, got)
			}
		}
	}
}
