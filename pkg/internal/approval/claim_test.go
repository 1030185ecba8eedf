package approval

import (
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func TestTheClaimOfALongCallEndsSoonAfterARestart(t *testing.T) {
	o := newRig(t)
	o.Started = o.now()
	_, err := o.Claim(t.Context(), o.approved("{}"), "runner", account.MaxTimeout)
	o.check(err)
	o.advance(time.Hour)
	o.ask("{}", Used)

	o.Started = o.now()
	o.advance(account.MaxShortTimeout - time.Second)
	o.ask("{}", Used)
	o.advance(time.Second)
	o.ask("{}", Pending)
}
