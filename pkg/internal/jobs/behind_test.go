package jobs

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// onFakeTime runs a test in which waiting for the store takes no real time.
func onFakeTime(t *testing.T, test func(*testing.T, *worker, *meter)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		m := &meter{}
		test(t, newWorkerOn(t, m.open), m)
	})
}

// shortRound runs a round that has time only for its first tenants.
func (w *worker) shortRound() metrics.Round {
	w.t.Helper()
	short, cancel := context.WithTimeout(w.t.Context(), leastTime)
	defer cancel()
	_, err := Scheduled(short, w.Deployment)
	w.ok(err)
	return w.rounds[len(w.rounds)-1]
}

func (w *worker) unbilled(teams []team) (left int) {
	for _, team := range teams {
		left += 1 - int(w.billed(team))
	}
	return left
}

func TestNineHundredTenantsADayBehindShowInTheLag(t *testing.T) {
	if testing.Short() {
		t.Skip("it seals 900 ledgers")
	}
	onFakeTime(t, func(t *testing.T, w *worker, m *meter) {
		busy := w.addTeams(999)[99:]
		for _, team := range busy {
			w.call(team)
		}
		m.intercept(func(string) error { time.Sleep(35 * time.Millisecond); return nil })
		round := w.runAfter(day)
		m.before.Store(nil)
		if left := w.unbilled(busy); left < 450 || left > 750 || round.LedgerLag < 23*time.Hour {
			t.Errorf("the round is %+v, and left %d tenants", round, left)
		}
	})
}

func TestTheLagLastsUntilEveryTenantIsReached(t *testing.T) {
	for name, call := range map[string]func(*worker, team){"the jobs were told of the calls": (*worker).call, "they were not": (*worker).record} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(t *testing.T, w *worker, _ *meter) {
				busy := w.addTeams(3*tenantsAtOnce - 1)[2:]
				for _, team := range busy {
					call(w, team)
				}
				w.passed.Add(int64(day))
				for i := range 3 {
					round := w.shortRound()
					if left := w.unbilled(busy); (left > 0) != (i < 2) || (round.LedgerLag > 23*time.Hour) != (left > 0) {
						t.Errorf("round %d is %+v, and left %d tenants a day behind", i, round, left)
					}
				}
			})
		})
	}
}

func TestIdleTenantsThatARoundDidNotReachAreNoLagAndHoldUpNoOther(t *testing.T) {
	w := newWorker(t)
	teams := w.addTeams(3 * tenantsAtOnce)
	last := teams[len(teams)-1]
	w.call(last)
	w.passed.Add(int64(day))
	if round := w.shortRound(); round != (metrics.Round{Tenants: tenantsAtOnce}) || w.billed(last) != 1 {
		t.Errorf("the round is %+v, and billed %d calls", round, w.billed(last))
	}
}

func TestTheLagCoversATenantThatCannotBeRead(t *testing.T) {
	for name, key := range map[string]func(string) store.Key{
		"its own document": account.TenantKey,
		"its account":      func(id string) store.Key { return store.Key{Partition: store.Billing(id), Sort: "account"} },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorker(t)
			teams := w.addTeams(2)
			w.call(teams[0])
			w.call(teams[1])
			w.overwrite(key(teams[0].ID), "{")
			if round := w.runAfter(day); round.Failures != 1 || round.Broken || round.LedgerLag < 23*time.Hour || w.billed(teams[1]) != 1 {
				t.Errorf("the round is %+v, and billed %d calls of the other tenant", round, w.billed(teams[1]))
			}
			if round, err := Run(t.Context(), w.Deployment, All(), ""); err != nil || round.Tenants != 3 || len(round.Failures) != 1 {
				t.Errorf("a round by hand is %+v, %v", round, err)
			}
		})
	}
}

func TestSlowTenantsKeepNoRoundFromTheOthers(t *testing.T) {
	const slow = visitsAtOnce + tenantsAtOnce
	onFakeTime(t, func(t *testing.T, w *worker, m *meter) {
		w.Can.WorkInBackground = true
		teams := w.addTeams(slow + 5)
		for _, team := range teams {
			w.call(team)
		}
		m.hangs = func(tenant string) bool { return tenant >= teams[0].ID && tenant < teams[slow].ID }
		began := time.Now()
		w.runAfter(time.Hour)
		w.runAfter(Interval)
		round := w.runAfter(Interval)
		if took := time.Since(began); took > 3*Interval || round.LedgerLag < time.Hour-billing.Period-billing.SealDelay || round.Tenants > 0 {
			t.Errorf("three rounds took %s, and the last is %+v", took, round)
		}
		for _, team := range teams[slow:] {
			if w.billed(team) != 1 {
				t.Errorf("%s was not reached", team.Name)
			}
		}
		time.Sleep(periodTime)
	})
}

func TestATenantWhoseVisitKillsTheWorkerGoesLastNextTime(t *testing.T) {
	w, m := newMeteredWorker(t)
	teams := w.addTeams(2)
	w.passed.Add(int64(time.Hour))
	var agenda account.Agenda
	m.intercept(func(partition string) (err error) {
		// This is what a crash at the tenant's first read would leave.
		if partition == store.Config(teams[0].ID) && agenda.Schedules == nil {
			agenda, err = w.Directory().Agenda(t.Context())
		}
		return err
	})
	before, err := w.Directory().Agenda(t.Context())
	w.ok(err)
	dueVisit(w.Deployment, teams[0].ID, before.Schedules[teams[0].ID], w.Now()).run(t.Context())
	killer, other := dueVisit(w.Deployment, "", agenda.Schedules[teams[0].ID], w.Now()), dueVisit(w.Deployment, "", agenda.Schedules[teams[1].ID], w.Now())
	if killer == nil || !killer.turn().After(other.turn()) {
		t.Errorf("the schedules are %+v", agenda.Schedules)
	}
}
