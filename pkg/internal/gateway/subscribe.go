package gateway

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/merge"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// subscription is a subscriptions/listen at a bundle's own URL. Each server gets one for its own
// things, which is a call with a record if it names resources, and a new one after that has ended.
type subscription struct {
	*follower
	// acknowledged is closed once the agent has its acknowledgment, which has to come first.
	acknowledged chan struct{}

	mu sync.Mutex
	// tried has, by alias, whether a server's latest subscription began.
	tried map[string]bool
	// acknowledgments are the servers' own, by alias.
	acknowledgments map[string][]byte
	// progress is signalled when tried has changed.
	progress chan struct{}
}

func (r *request) subscribe(out *relay.Delivery) (mcp.Answer, refusal) {
	servers := slices.DeleteFunc(enabled(r.caller.Servers), func(to account.Access) bool { return !r.gateway.mayListen(to.Server) })
	if len(servers) == 0 && !r.gateway.Can.HoldStreams {
		r.leg.recording = noRecord
		return r.message.Unsupported(false).Answer(), nil
	}
	if refused := r.judgeSubscription(); refused != nil {
		return mcp.Answer{}, refused
	}
	r.leg.recording = noRecord
	s := &subscription{
		follower: r.newFollower(out), acknowledged: make(chan struct{}), progress: make(chan struct{}, 1),
		tried: map[string]bool{}, acknowledgments: map[string][]byte{},
	}
	deadline := r.leg.deadline()
	ctx, cancel := context.WithDeadline(r.in.Context(), deadline)
	defer cancel()
	s.join = s.joinServer
	s.run(r.leg.newWatch(ctx, out), deadline, func() { s.acknowledge(ctx, len(servers)) })
	return r.message.ListenEnd(), nil
}

// judgeSubscription refuses the whole if any of its resources is refused, as a server's URL does.
func (r *request) judgeSubscription() refusal {
	for _, target := range r.message.Targets {
		named := func(to account.Access) bool { return to.Place.Alias == merge.AliasOf(target) }
		if !slices.ContainsFunc(r.caller.Servers, named) {
			r.leg.record.Tool = target.Name
			return deny(audit.UnknownAlias, policy.Hidden(policy.Resource, r.leg.conceal(target.Name)[0]).Message)
		}
	}
	for _, to := range enabled(r.caller.Servers) {
		l, err := r.newLink(to).subscription(r.in.Context())
		switch {
		case errors.Is(err, merge.ErrElsewhere):
			return deny(audit.UnknownAlias, "This subscription names a task that is not this key's.")
		case err != nil:
			return fault{"opening a task's id", err}
		case l == nil || !l.governed():
			continue
		}
		if refused := inOrder(func() refusal { return l.leadTo(to) }, l.decide); refused != nil {
			r.leg = l
			return refused
		}
	}
	return nil
}

// subscription returns the leg for the server's share of the agent's, or nil if it has none.
func (k *link) subscription(ctx context.Context) (*leg, error) {
	names := k.names(k.from.message)
	m, err := names.Subscription(k.from.message)
	if m == nil {
		return nil, err
	}
	l := k.newLeg(ctx, http.MethodPost, m)
	l.names = names
	return l, nil
}

func (s *subscription) joinServer(k *link, tasks map[string]func(context.Context)) (down bool) {
	if !s.gateway.mayListen(k.to.Server) {
		return false
	}
	tasks[k.taskName("listen")] = func(ctx context.Context) { s.listen(ctx, k) }
	s.mu.Lock()
	defer s.mu.Unlock()
	began, tried := s.tried[k.to.Place.Alias]
	return tried && !began
}

// listen runs one subscription with a server.
func (s *subscription) listen(ctx context.Context, k *link) {
	alias := k.to.Place.Alias
	ctx, release := s.withPlace(ctx)
	defer release()
	if ctx == nil || !budget.From(ctx).Stay() {
		s.note(alias, false, nil)
		return
	}
	l, err := k.subscription(ctx)
	if l == nil {
		s.note(alias, err == nil, nil)
		<-ctx.Done()
		return
	}
	l.record.ID = s.gateway.ids.New(l.record.Time)
	defer s.gateway.Running.End(l.record.ID)
	l.deliver = func(reply *mcp.Reply, data []byte) []byte { return s.pass(ctx, alias, reply.Method(), data) }
	got := k.run(l, s.out)
	s.note(alias, got.ok(), nil)
}

// pass returns what the agent gets of a server's message, or nil.
func (s *subscription) pass(ctx context.Context, alias, method string, data []byte) []byte {
	switch method {
	case "":
		return data
	case merge.MethodAcknowledged:
		s.note(alias, true, slices.Clone(data))
		return nil
	case mcp.MethodCancelled:
		return nil
	}
	budget.From(ctx).EndWork() // A turn must not wait for other servers.
	select {
	case <-s.acknowledged:
		return data
	case <-ctx.Done():
		return nil
	}
}

func (s *subscription) note(alias string, began bool, acknowledgment []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tried[alias] = began; acknowledgment != nil && s.acknowledgments != nil && len(acknowledgment) <= maxSmallAnswer {
		s.acknowledgments[alias] = acknowledgment
	}
	select {
	case s.progress <- struct{}{}:
	default:
	}
}

// acknowledge waits a short time for so many servers, so that the agent misses none of their news.
func (s *subscription) acknowledge(ctx context.Context, servers int) {
	defer close(s.acknowledged)
	timeout := time.After(s.gateway.patience)
	for waiting := true; waiting && s.triedServers() < servers; {
		select {
		case <-s.progress:
		case <-timeout:
			waiting = false
		case <-ctx.Done():
			return
		}
	}
	s.mu.Lock()
	acknowledgment := merge.Acknowledgment(s.message, s.acknowledgments)
	s.acknowledgments = nil
	s.mu.Unlock()
	_ = s.out.Say(acknowledgment) // The stream's next write fails too.
}

func (s *subscription) triedServers() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.tried)
}
