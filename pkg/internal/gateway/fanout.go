package gateway

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/merge"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const (
	// bundleWait is how long all of a bundle's servers are waited for.
	bundleWait = 5 * time.Second
	// For slowTime after a server has used that up, it gets only one part in slowShare of it.
	slowTime, slowShare = 30 * time.Second, 5
)

// branch is one server's share of a request for a whole bundle.
type branch struct {
	*link
	reply
	// ctx ends when the server has been waited for long enough, or by stop.
	ctx  context.Context //nolint:containedctx // It is the branch's life.
	stop context.CancelFunc
	// hurried is set if it was given less than the whole wait.
	hurried bool
}

// branches returns one for each of the bundle's servers, in their order.
func (r *request) branches() []*branch {
	all := make([]*branch, len(r.caller.Servers))
	for i, to := range r.caller.Servers {
		b, wait := &branch{link: r.newLink(to)}, r.gateway.patience
		// A command that was slow to shake hands has most often been starting.
		if last := to.State.LeftOut; isRecent(last, r.gateway.Now()) && last.Slow && (!to.Server.Command || ofList(last)) {
			b.hurried, wait = true, wait/slowShare
		}
		b.ctx, b.stop = context.WithTimeout(r.in.Context(), wait)
		all[i] = b
	}
	return all
}

func isRecent(left *account.LeftOut, now time.Time) bool {
	return left != nil && now.Sub(left.At) < slowTime
}

func ofList(left *account.LeftOut) bool { return strings.HasSuffix(left.Method, "/list") }

// together runs ask for all the branches at once, but for those of servers that are closed.
func (r *request) together(all []*branch, ask func(context.Context, *branch) reply) []*branch {
	var running, renewals sync.WaitGroup
	borrowed, renewed := make([]func(), len(all)), make(chan struct{})
	for i, b := range all {
		b.renewals = &renewals
		running.Go(func() { borrowed[i] = b.work(ask) })
	}
	running.Wait()
	for _, giveBack := range borrowed {
		giveBack()
	}
	r.leg.unfinished = renewed
	go func() {
		defer close(renewed)
		renewals.Wait()
	}()
	return all
}

// work holds a place only until the server has replied, so that a slow one keeps no other's.
// The reply is then in borrowed room.
func (b *branch) work(ask func(context.Context, *branch) reply) (giveBack func()) {
	defer b.stop()
	ctx, release := b.from.withPlace(b.ctx)
	defer release()
	switch {
	case b.to.Server.Disabled:
		b.reply = failed(relay.Withheld, "is switched off")
	case lacksOwner(b.to):
		b.reply = failed(relay.Withheld, merge.NeedsOwnKey)
	case ctx == nil:
		b.reply = noPlace()
	default:
		b.reply = ask(ctx, b)
	}
	if size := len(b.answer.Body); size > 0 {
		if giveBack, ok := budget.From(b.ctx).Borrow(int64(size)); ok {
			return giveBack
		}
		b.reply = noRoom()
	}
	return func() {}
}

func noRoom() reply {
	return failed(relay.Withheld, "sent an answer for which the gateway had no room")
}

// conclude names the servers that failed, to the agent and in their status. If all did, it
// returns the answer that says so.
func (r *request) conclude(all []*branch) (merge.Whole, *mcp.Answer) {
	whole := merge.Whole{Name: r.server}
	someAnswered := slices.ContainsFunc(all, func(b *branch) bool { return b.ok() })
	var noting sync.WaitGroup
	for _, b := range all {
		if !b.ok() {
			whole.LeftOut = append(whole.LeftOut, merge.LeftOut{Alias: b.to.Place.Alias, Why: b.why()})
		}
		// What all servers refuse is the request's own fault.
		if change := b.statusChange(r.message.Method, r.gateway.Now()); change != nil && (someAnswered || !b.refused()) {
			noting.Go(func() { r.noteState(b.to, change) })
		}
	}
	noting.Wait()
	if someAnswered {
		return whole, nil
	}
	r.leg.record.Outcome = audit.Outcome(relay.Rejected)
	return whole, new(r.allFailed(all, whole))
}

// statusChange returns what the reply changes in the server's state, or nil.
func (b *branch) statusChange(method string, now time.Time) func(*account.ServerState) {
	last := b.to.State.LeftOut
	switch {
	case b.ok() && last != nil && (last.Method == method || !ofList(last)):
		return func(state *account.ServerState) { state.LeftOut = nil }
	case b.to.Server.PerPerson != nil: // The failure may be that of one person's account.
		return nil
	case b.ok(), b.Class == relay.Withheld, b.Class == relay.Cancelled, b.hurried, isRecent(last, now) && b.Class != relay.Timeout:
		return nil
	}
	left := account.LeftOut{At: now.UTC().Truncate(time.Millisecond), Method: method, Why: b.why(), Slow: b.Class == relay.Timeout}
	return func(state *account.ServerState) { state.LeftOut = &left }
}

func (r *request) noteState(of account.Access, change func(*account.ServerState)) {
	_, err := store.Update(r.ctx, r.gateway.Store.Docs, account.ServerStateKey(of.Tenant.ID, of.Server.ID), func(it *store.Item[account.ServerState]) error {
		change(&it.Value)
		return nil
	})
	if err != nil {
		r.gateway.Log.ErrorContext(r.ctx, "noting a server's status", "server", of.Server.Name, "error", err)
	}
}

// allFailed passes on a server's own error if that is what all of them gave. Clients tell
// the era from it.
func (r *request) allFailed(all []*branch, whole merge.Whole) mcp.Answer {
	if len(all) > 0 && !slices.ContainsFunc(all, func(b *branch) bool { return !b.refused() }) && all[0].code() != mcp.CodeSessionLost {
		answer := r.message.Answer(all[0].answer.Status, mcp.With(all[0].answer.Body, r.message.ID, "id"))
		if r.bundleSession != nil {
			return inSession(r.message, answer)
		}
		return answer
	}
	r.leg.record.Outcome = audit.Outcome(relay.Unreachable)
	text := "No server of the bundle " + r.server + " answered."
	for _, server := range whole.LeftOut {
		text += " The server " + server.Alias + " " + plain.Sentence(server.Why)
	}
	return r.message.Fail(http.StatusOK, mcp.CodeUpstream, text, mcp.Details{ID: r.id})
}

// joined returns the result of joining the servers' answers as a step's.
func joined(answer mcp.Answer, err error) (mcp.Answer, refusal) {
	if err != nil {
		return answer, fault{"joining the servers' answers", err}
	}
	return answer, nil
}

func (r *request) invalidParams(text string) (mcp.Answer, refusal) {
	return r.message.Fail(http.StatusOK, mcp.CodeInvalidParams, text, mcp.Details{}), nil
}
