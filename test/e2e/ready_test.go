package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/stack"
)

func awaitReadiness(t *testing.T, d *harness.Deployment, status int, says string) {
	t.Helper()
	harness.Eventually(t, "/readyz saying "+says, func() bool {
		got, _, text := browse(t, d.URL+"/readyz")
		return got == status && strings.Contains(text, says)
	})
}

func TestReadinessTriesWhatAdmissionDoes(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		awaitReadiness(t, d, http.StatusOK, `"ok"`)
		if records := d.Must("logs", "--json"); strings.Contains(records, `"id"`) {
			t.Errorf("the log has %s", records)
		}
		if d.Stack == nil {
			if err := os.Remove(filepath.Join(d.Data, "root-secret.json")); err != nil {
				t.Fatal(err)
			}
			awaitReadiness(t, d, http.StatusServiceUnavailable, "the root secret cannot be read")
			return
		}
		d.Stack.Intercept(func(call stack.Call) stack.Fault {
			if call.Action == "dynamodb:UpdateItem" {
				return stack.Fail
			}
			return stack.Pass
		})
		awaitReadiness(t, d, http.StatusServiceUnavailable, "the store refuses writes")
	})
}
