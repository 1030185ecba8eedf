package browser_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestANewChannelURLIsTheOneTestedAndGetsNoArguments(t *testing.T) {
	t.Parallel()
	var reached atomic.Value
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reached.Store(r.URL.Path)
		if r.URL.Path == "/broken" {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer receiver.Close()
	d := harness.Serve(t)
	stale := signedIn(t, d, d.Token).get("settings").submit("set", "slackUrl", receiver.URL+"/old", "slackArguments", "on").has("with argument values")
	page := stale.submit("test").has("arrived at").submit("set").has("Nothing had changed").
		submit("test", "slackUrl", receiver.URL+"/broken").has("without argument values", "tick the box again", "The test did not arrive", "404")
	if channel := harness.JSON[[]client.NotificationChannel](d, "notify", "list")[0]; channel.Arguments || reached.Load() != "/broken" {
		t.Errorf("the test went to %s, and the channel is %+v", reached.Load(), channel)
	}
	page.submit("test", "slackUrl", receiver.URL+"/new", "slackArguments", "on").has("with argument values. The test notification arrived")
	// That page showed another receiver.
	page.submit("set", "slackArguments", "on").is(http.StatusConflict, "The channel has changed")
	stale.submit("remove").is(http.StatusConflict, "The channel has changed")
}
