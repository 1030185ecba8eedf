package doctor

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func TestSilentUpstreamIsBlamedAndGreetedInBothEras(t *testing.T) {
	greeted := make(chan string, 2)
	gateway := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		select {
		case greeted <- string(body):
		default:
		}
		<-r.Context().Done()
	}))
	defer gateway.Close()
	// A busy machine may need a longer wait to get both requests out.
	for wait := 20 * time.Millisecond; wait < time.Minute; wait *= 4 {
		got := handshake(t.Context(), client.Server{Name: "slow"}, client.GrantKey{Grant: client.Grant{URL: gateway.URL}}, wait)
		if got.Status != Failed || !strings.Contains(got.Detail, "has not answered") || !strings.Contains(got.Fix, "server update slow") {
			t.Fatalf("got %+v", got)
		}
		for len(greeted) > 0 {
			if strings.Contains(<-greeted, `"initialize"`) {
				return
			}
		}
	}
	t.Error("the legacy handshake was never tried")
}
