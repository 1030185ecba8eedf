package console

import (
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

func TestAnUnknownTaskIsExplainedByHowLongItsIDWorks(t *testing.T) {
	t.Parallel()
	if why := explainDecision(client.Record{Rule: audit.UnknownTask}); !strings.HasSuffix(why, "older than 7d.") {
		t.Errorf("the explanation is %q", why)
	}
}
