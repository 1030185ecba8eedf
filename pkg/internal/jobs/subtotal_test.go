package jobs

import (
	"context"
	"testing"
	"time"
)

func TestTheRoundsLeaveTheOverviewOnlyTheLatestCallsToRead(t *testing.T) {
	w, _ := newMeteredWorker(t)
	team := w.addTeams(1)[0]
	w.runAfter(time.Hour)
	w.call(team)
	w.runFor(Interval)
	const eachMinute, minutes = 1000, 8
	for range minutes {
		for range eachMinute {
			w.record(team)
		}
		w.runFor(Interval)
	}
	read, today := 0, w.Now().Truncate(day)
	s, err := Billing(w.Deployment).Summary(t.Context(), team.Tenant, today.Add(-day), today.Add(day), func() bool {
		read++
		return true
	})
	w.ok(err)
	if s.All.Calls != minutes*eachMinute+1 || read != eachMinute {
		t.Errorf("it counted %d calls, and read %d", s.All.Calls, read)
	}
}

func TestSubtotalsThatOutlastTheRoundAreNoFailure(t *testing.T) {
	w, m := newMeteredWorker(t)
	tenant := w.addTeams(1)[0].Tenant
	tenant.CallsUntil = w.Now().Add(time.Hour)
	round, end := context.WithCancel(t.Context())
	defer end()
	m.intercept(func(string) error {
		end()
		return round.Err()
	})
	if _, err := subtotal(round, w.Deployment, tenant); err != nil || round.Err() == nil {
		t.Errorf("the job ended with %v, and the round with %v", err, round.Err())
	}
}
