package storetest_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	counters "github.com/tollgate-mcp/tollgate/pkg/internal/state/counter"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// limitKind is a sliding limit whose max is edited among a few.
type limitKind struct {
	name    string
	window  time.Duration
	maxes   []int64
	amounts bool
	steps   int
}

// naiveCall is an admitted call, which must count for a window and may count for slack more.
type naiveCall struct {
	at     time.Time
	amount int64
	slack  time.Duration
	// undo and declined are its refunds, until one is made.
	undo, declined []store.Refund
}

// slidingModel holds a store, behind a real policy, to a list of every call that it admitted.
type slidingModel struct {
	*subject
	limitKind
	t      *testing.T
	random *rand.Rand
	owner  counters.Owner
	policy *policy.Policy
	max    int64
	calls  []naiveCall
}

func (m *slidingModel) edit() {
	from := ""
	if m.amounts {
		from = `,"increment_from":"args.n"`
	}
	m.max = m.maxes[m.random.IntN(len(m.maxes))]
	var err error
	m.policy, err = policy.Compile(fmt.Appendf(nil,
		`{"version":"1","default":"deny","tools":{"a":{"limits":[{"counter":"c","window":%d,"max":%d,"sliding":true%s}]}}}`, m.window/time.Second, m.max, from))
	ok(m.t, err)
}

// counted returns the least and the most that may count at a time.
func (m *slidingModel) counted(at time.Time) (least, most int64) {
	for _, c := range m.calls {
		age := at.Sub(c.at)
		if age < m.window {
			least += c.amount
		}
		if age < m.window+c.slack {
			most += c.amount
		}
	}
	return least, most
}

// call returns when to retry, or zero if it was admitted.
func (m *slidingModel) call(amount int64) time.Time {
	now := m.now()
	m.owner.At = now
	charges := m.policy.Evaluate(policy.Request{Name: "a", Args: fmt.Appendf(nil, `{"n":%d}`, amount)}, now).Charges
	got, err := m.Calls.Admit(m.t.Context(), store.Record{Tenant: "t"}, m.owner.Charges(charges))
	ok(m.t, err)
	least, most := m.counted(now)
	if got.Admitted && least+amount > m.max || !got.Admitted && most+amount <= m.max {
		m.t.Fatalf("at %v, with %d to %d of %d used, a call of %d got %+v", now, least, most, m.max, amount, got)
	}
	if got.Admitted {
		c := naiveCall{at: now, amount: amount, undo: m.owner.Undo(charges), declined: m.owner.Declined(charges)}
		if m.amounts || m.max > 100 {
			c.slack = m.window / 10
		}
		m.calls = append(m.calls, c)
		return time.Time{}
	}
	then, _ := m.counted(got.Room)
	_, justBefore := m.counted(got.Room.Add(-time.Millisecond))
	if !got.Room.After(now) || then+amount > m.max || justBefore+amount <= m.max {
		m.t.Fatalf("at %v, a call of %d of %d is to retry at %v, when %d is used, and just before %d", now, amount, m.max, got.Room, then, justBefore)
	}
	return got.Room
}

// retry calls a millisecond before the time that was given, and at it.
func (m *slidingModel) retry(amount int64, room time.Time) {
	m.millis.Add(room.Sub(m.now()).Milliseconds() - 1)
	early := m.call(amount)
	m.millis.Add(1)
	if !early.Equal(room) || !m.call(amount).IsZero() {
		m.t.Fatalf("room for %d did not return exactly at %v", amount, room)
	}
}

func (m *slidingModel) refund() {
	c := &m.calls[len(m.calls)-1-m.random.IntN(min(len(m.calls), 10))]
	refunds := c.undo
	if m.random.IntN(2) == 0 {
		refunds = c.declined
	}
	ok(m.t, m.Calls.Settle(m.t.Context(), newRecord(), refunds))
	for _, refund := range refunds {
		c.amount -= refund.Amount / 1e6
	}
	c.undo, c.declined = nil, nil

	used, err := m.Calls.Used(m.t.Context(), []store.Counter{m.owner.Counter(m.policy.Limits(m.now())[0])})
	ok(m.t, err)
	if least, most := m.counted(m.now()); used[0] < least*1e6 || used[0] > most*1e6 {
		m.t.Fatalf("the count is %d millionths, want %d to %d", used[0], least, most)
	}
}

// run makes calls at about twice the rate that the limit allows, some of them in one millisecond.
func (m *slidingModel) run() (refused int) {
	m.edit()
	for range m.steps {
		amount, room := int64(1), slices.Min(m.maxes)+2
		if m.amounts {
			amount, room = m.random.Int64N(m.maxes[0]/3), 6
		}
		if m.random.IntN(4) > 0 {
			m.millis.Add(m.random.Int64N(m.window.Milliseconds() / room))
		}
		switch chance := m.random.IntN(20); {
		case chance == 0:
			m.edit()
		case chance <= 2 && len(m.calls) > 0:
			m.refund()
		default:
			retryAt := m.call(amount)
			if retryAt.IsZero() {
				continue
			}
			if refused++; chance >= 15 {
				m.retry(amount, retryAt)
			}
		}
	}
	return refused
}

func TestSlidingWindowsKeepToANaiveLog(t *testing.T) {
	onEach(t, func(t *testing.T, s *subject) {
		kinds, seeds := []limitKind{
			{name: "few calls", window: time.Minute, maxes: []int64{3, 1, 5}, steps: 60},
			{name: "amounts", window: 24 * time.Hour, maxes: []int64{60, 100}, amounts: true, steps: 60},
			{name: "edits across a hundred", window: 7 * time.Second, maxes: []int64{101, 4, 8}, steps: 60},
		}, uint64(1)
		// The emulator in the process is too slow for more. SQLite and dynalite get the rest.
		if s.exactNumbers {
			kinds, seeds = append(kinds,
				limitKind{name: "a hundred calls", window: time.Minute, maxes: []int64{100}, steps: 300},
				limitKind{name: "more calls", window: time.Second, maxes: []int64{101, 120}, steps: 300},
			), 4
		}
		for seed := range seeds {
			for _, kind := range kinds {
				t.Run(fmt.Sprint(kind.name, " ", seed), func(t *testing.T) {
					m := slidingModel{subject: s, limitKind: kind, t: t, random: rand.New(rand.NewPCG(seed, 0))}
					m.owner = counters.Owner{Tenant: "t", Grant: &account.Grant{ID: t.Name()}}
					if refused := m.run(); refused < 5 || len(m.calls) < 10 {
						t.Errorf("%d calls were admitted and %d refused, which shows too little", len(m.calls), refused)
					}
				})
			}
		}
	})
}
