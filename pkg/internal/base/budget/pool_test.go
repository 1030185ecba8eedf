package budget

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// fill takes ones until it is refused, and returns how many it got.
func fill(p *pool, tenant, caller string) (n int) {
	for p.tryTake(Owner{tenant, caller}, 1) {
		n++
	}
	return n
}

func TestEachOwnerLeavesRoomForTheNext(t *testing.T) {
	p := newPool(900)
	got := []int{fill(p, "a", "1"), fill(p, "a", "2"), fill(p, "a", "3"), fill(p, "b", "1")}
	if want := []int{300, 150, 75, 125}; !slices.Equal(got, want) {
		t.Errorf("three grants of a tenant and one of another got %v of 900; want %v", got, want)
	}
}

func TestATenantOfManyGrantsGetsTwoThirds(t *testing.T) {
	p, held := newPool(900), 0
	for i := range 1000 {
		held += fill(p, "a", fmt.Sprint(i))
	}
	if other := fill(p, "b", "1"); held != 600 || other != 100 {
		t.Errorf("the tenant holds %d of 900, and another got %d; want 600 and 100", held, other)
	}
}

func TestOnlyWhoHoldsNothingTakesTheLast(t *testing.T) {
	p := newPool(3)
	got := []int{fill(p, "a", "1"), fill(p, "a", "2"), fill(p, "a", "3"), fill(p, "b", "1"), fill(p, "c", "1")}
	if want := []int{1, 1, 0, 1, 0}; !slices.Equal(got, want) {
		t.Errorf("they got %v of 3; want %v", got, want)
	}
}

// queue has owners wait in the order given, and notes the order in which they are served.
type queue struct {
	*pool
	served chan Owner
}

func (q queue) wait(t *testing.T, n int64, owners ...Owner) {
	for _, owner := range owners {
		go func() {
			if q.take(t.Context(), owner, n) == nil {
				q.served <- owner
			}
		}()
		synctest.Wait()
	}
}

func TestThoseWhoWaitTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue{newPool(1), make(chan Owner, 10)}
		a1, a2, b := Owner{"a", "1"}, Owner{"a", "2"}, Owner{"b", "1"}
		q.wait(t, 1, a1, a1, a1, a1, a2, a2, b, b)
		var order []Owner
		for range 8 {
			owner := <-q.served
			order = append(order, owner)
			q.adjust(owner, -1)
		}
		if want := []Owner{a1, b, a2, b, a1, a2, a1, a1}; !slices.Equal(order, want) {
			t.Errorf("they were served as %v; want %v", order, want)
		}
	})
}

func TestSmallClaimsDoNotKeepALargeOneOut(t *testing.T) {
	for name, large := range map[string]Owner{"of another tenant": {"b", "1"}, "of the same tenant": {"a", "3"}} {
		synctest.Test(t, func(t *testing.T) {
			q := queue{newPool(3), make(chan Owner, 100)}
			q.wait(t, 1, slices.Repeat([]Owner{{"a", "1"}, {"a", "2"}}, 20)...)
			q.wait(t, 2, large)
			passed := 0
			for owner := <-q.served; owner != large; owner = <-q.served {
				passed++
				q.adjust(owner, -1)
				synctest.Wait()
			}
			if passed > 4 {
				t.Errorf("%s: %d small claims came first", name, passed)
			}
		})
	}
}

func TestAWaitEndsWithItsContextAndLetsTheNextGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue{newPool(3), make(chan Owner, 10)}
		q.wait(t, 2, Owner{"a", "1"})
		<-q.served
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		failed := make(chan error)
		go func() { failed <- q.take(ctx, Owner{"b", "1"}, 2) }()
		synctest.Wait()
		q.wait(t, 1, Owner{"c", "1"})
		if len(q.served) > 0 {
			t.Error("a later claim passed one that lacked only room")
		}
		if err := <-failed; !errors.Is(err, ErrNoRoom) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the wait ended with %v", err)
		}
		if next := <-q.served; next.Tenant != "c" {
			t.Errorf("%v was served", next)
		}
	})
}

func TestAPoolIsNeverOverfullAndForgetsItsOwners(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(100)
		var running sync.WaitGroup
		for i := range uint64(300) {
			running.Go(func() {
				random := rand.New(rand.NewPCG(i, 1))
				owner, n := Owner{fmt.Sprint(i % 7), fmt.Sprint(i % 31)}, 1+random.Int64N(60)
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(200))*time.Second)
				defer cancel()
				if p.take(ctx, owner, n) != nil {
					return
				}
				p.mu.Lock()
				if p.used > p.size {
					t.Errorf("%d of %d is used", p.used, p.size)
				}
				p.mu.Unlock()
				time.Sleep(time.Duration(random.IntN(5)) * time.Second)
				p.adjust(owner, -n)
			})
		}
		running.Wait()
		if p.used != 0 || len(p.tenants) != 0 || len(p.waiting) != 0 || p.turns < 50 {
			t.Errorf("after %d turns, %d is used by %d tenants, and %d wait", p.turns, p.used, len(p.tenants), len(p.waiting))
		}
	})
}
