package doctor

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func TestPoliciesAreSkippedOnlyWhereTheDeploymentCannotCheckThem(t *testing.T) {
	for field, want := range map[string]Status{"check": Skipped, "server": Failed} {
		deployment := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusUnprocessableEntity)
			w.Write([]byte(`{"status":422,"detail":"not valid","errors":[{"field":"` + field + `","message":"unknown query parameter"}]}`))
		}))
		t.Cleanup(deployment.Close)
		admin, err := client.New(deployment.URL, "token", client.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var got []Check
		doctor{admin: admin}.policies(t.Context(), "notes", func(_ string, c Check) bool {
			got = append(got, c)
			return c.Status == Passed
		})
		if len(got) != 1 || got[0].Status != want {
			t.Errorf("a refusal of %s gives %+v", field, got)
		}
	}
}
