package gateway

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func TestALongCallHoldsItsPeriodAndItsApprovalUntilItEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, deploys)
	r.editServer(func(s *account.Server) { s.Timeout = account.InMillis(account.MaxTimeout) })
	r.send(deploy)
	r.decideLatest(true)
	made := r.Now()
	r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
		r.advance(23 * time.Hour)
		if oldest, _ := r.Running.Oldest(r.tenant); !oldest.Equal(made) {
			t.Errorf("the oldest running call is of %s; want %s", oldest, made)
		}
		r.send(deploy).expect(t, want{says: `"approvalStatus":"used"`, record: unapproved})
		_, _ = io.WriteString(w, ran)
	})
	r.send(deploy).expect(t, want{says: `"ran"`, record: deployedRan})
	if _, running := r.Running.Oldest(r.tenant); running {
		t.Error("the call still counts as running")
	}
	r.send(deploy).expect(t, want{says: `"approvalStatus":"pending"`, record: unapproved})
}
