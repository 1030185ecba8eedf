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

func TestARefusalForAFindIsExplainedAsOne(t *testing.T) {
	t.Parallel()
	for rule, want := range map[string]string{
		"/all_tools/deny_if/args-detect":       "held something that the policy looks for",
		"/tools/mail/deny_if/args.body-detect": "held something that the policy looks for",
		"/tools/mail/deny_if/args.detect-eq":   "An argument met a condition",
		"/tools/mail/require/args-detect":      "did not meet a condition",
	} {
		if why := explainDecision(client.Record{Tool: "mail", Decision: "deny", Rule: rule}); !strings.Contains(why, want) {
			t.Errorf("%s is explained by %q", rule, why)
		}
	}
}
