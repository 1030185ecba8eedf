package deployment

import (
	"sync"
	"time"
)

// Running knows the calls that this process has admitted and not yet settled. It
// is never stored, so a call that dies with the process holds nothing up. It is
// safe for concurrent use.
type Running struct {
	mu    sync.Mutex
	calls map[string]runningCall
}

type runningCall struct {
	tenant string
	made   time.Time
}

// Begin notes a call, by the id and the time of its record.
func (r *Running) Begin(tenant, id string, made time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.calls = map[string]runningCall{}
	}
	r.calls[id] = runningCall{tenant, made}
}

// End forgets a call, which need not have begun.
func (r *Running) End(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.calls, id)
}

// Oldest returns when the tenant's oldest running call was made, if it has one.
func (r *Running) Oldest(tenant string) (made time.Time, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, call := range r.calls {
		if call.tenant == tenant && (!found || call.made.Before(made)) {
			made, found = call.made, true
		}
	}
	return made, found
}
