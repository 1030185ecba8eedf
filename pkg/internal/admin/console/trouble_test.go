package console

import (
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

func TestAWithheldAnswerShowsThatItsServerWorks(t *testing.T) {
	calls := []client.Record{{Time: time.Unix(2, 0), Outcome: "withheld"}, {Time: time.Unix(1, 0), Outcome: "timeout"}}
	if h := healthOf(client.Server{}, calls); h.failing() {
		t.Errorf("it is failing: %s", h.warning().Text)
	}
}
