package e2e_test

import (
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestAKeyAloneGetsItsConfiguration(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		grant := d.Guard("notes", harness.NewUpstream(t).URL, allowsAll)
		out := d.As("").With("TOLLGATE_KEY="+grant.Key).Must("grant", "config", "--client", "cursor")
		if !strings.Contains(out, `"`+grant.URL+`"`) || !strings.Contains(out, grant.Key) {
			t.Errorf("got %s", out)
		}
	})
}
