package jobs

import (
	"testing"
	"time"
)

func TestALongCallRaisesNoAlarmAndIsBilledInTheRoundAfterItsEnd(t *testing.T) {
	w := newWorker(t)
	team := w.addTeams(1)[0]
	w.call(team)
	w.Running.Begin(team.ID, "call", w.Now())
	w.runFor(3 * time.Hour)
	if billed := w.billed(team); billed != 0 {
		t.Fatalf("%d calls were billed while one ran", billed)
	}
	w.Running.End("call")
	w.runFor(Interval)
	if billed := w.billed(team); billed != 1 {
		t.Errorf("%d calls were billed", billed)
	}
}
