package upstream

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
)

// queuedHeaders gives its next headers after each rejection.
type queuedHeaders []*deployment.Headers

func (q *queuedHeaders) Headers(context.Context) (*deployment.Headers, error) { return (*q)[0], nil }
func (q *queuedHeaders) Reject(*deployment.Headers)                           { *q = (*q)[1:] }

func TestRequestIsRepeatedOnlyOnceAndWithNewHeadersAfterA401(t *testing.T) {
	for _, c := range []struct {
		status int
		next   string
		want   []string
	}{
		{http.StatusUnauthorized, "new", []string{"old call", "new call"}},
		{http.StatusUnauthorized, "old", []string{"old call"}},
		{http.StatusForbidden, "new", []string{"old call"}},
		{http.StatusBadGateway, "new", []string{"old call"}},
	} {
		var got []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got = append(got, r.Header.Get("Token")+" "+string(body))
			w.WriteHeader(c.status)
		}))
		helper := queuedHeaders{{Header: http.Header{"Token": {"old"}}}, {Header: http.Header{"Token": {c.next}}}}
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader("call"))
		request.Header.Set("Token", "old")
		response, err := (&renewing{next: server.Client().Transport, helper: &helper, sent: helper[0]}).RoundTrip(request)
		server.Close()
		if err != nil || response.StatusCode != c.status || !slices.Equal(got, c.want) {
			t.Errorf("%d, then %s: the server got %q, %v", c.status, c.next, got, err)
		}
	}
}
