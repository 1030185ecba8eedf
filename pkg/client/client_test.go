package client_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func TestANameNeverLeadsToAnotherRoute(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s %s was sent", r.Method, r.URL) }))
	defer server.Close()
	c, err := client.New(server.URL, "token", client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"", ".", ".."} {
		if err := c.DeletePolicy(t.Context(), "notes", name, true); err == nil || !strings.Contains(err.Error(), "cannot be a name") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
