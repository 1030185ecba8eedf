package gateway

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/merge"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
)

// maxPages is how many pages of one server's list are followed.
const maxPages = 1000

// gathering is one request for a bundle's list.
type gathering struct {
	*request
	whole *merge.List
	out   *relay.Delivery
}

// list answers with every server's list, whole and in one page.
func (r *request) list(out *relay.Delivery) (mcp.Answer, refusal) {
	if mcp.Text(mcp.Lookup(r.message.Body, "params", "cursor")) != "" {
		return r.invalidParams("A bundle's list has only one page. Ask without a cursor.")
	}
	g, all := &gathering{request: r, whole: merge.NewList(r.message), out: out}, r.branches()
	parts := map[*branch]*merge.Part{}
	for _, b := range all {
		parts[b] = g.whole.Part(b.to.Place.Alias, b.stop)
		defer parts[b].Clear()
	}
	r.together(all, func(ctx context.Context, b *branch) reply { return g.fill(ctx, b.link, parts[b]) })
	for b, part := range parts {
		if part.Cut() {
			b.reply = failed(relay.Broken, fmt.Sprintf("sent the largest of lists that come to more than %d MiB", merge.MaxListBytes>>20))
		}
	}
	whole, failure := r.conclude(all)
	if failure != nil {
		return *failure, nil
	}
	waiting, cancel := context.WithTimeout(r.in.Context(), turnTime)
	defer cancel()
	if budget.From(r.ctx).HoldAnswer(waiting, int64(g.whole.Size())) != nil {
		return mcp.Answer{}, notJudged{}
	}
	return joined(g.whole.Answer(whole))
}

// fill reads a server's list. Since that is no call, it is asked again if its session was lost.
func (g *gathering) fill(ctx context.Context, k *link, part *merge.Part) (got reply) {
	for range 2 {
		if got = k.ready(ctx, g.out); !got.ok() || k.isOpen() && merge.Offers(k.opened.Offers)&g.whole.Needs() == 0 {
			break
		}
		got = g.pages(ctx, k, part)
		if k.hear(got); got.ok() {
			break
		}
		if part.Clear(); k.opened.Sealed == "" || !got.mayHaveLost() {
			break
		}
	}
	return got
}

func (g *gathering) pages(ctx context.Context, k *link, part *merge.Part) reply {
	for m, page := g.message, 1; page <= maxPages; page++ {
		l := k.newLeg(ctx, http.MethodPost, m)
		l.count = part.Take
		got := k.run(l, g.out)
		switch {
		case page == 1 && got.code() == mcp.CodeMethodNotFound:
			return succeeded() // The server has no such things.
		case !got.ok():
			return got
		case !borrow(ctx, part, got.answer.Body), l.turnFor(got.answer.Body) != nil:
			return noRoom()
		}
		cursor, err := part.Add(got.answer.Body)
		l.endTurn()
		if err == nil && cursor == nil {
			return succeeded()
		}
		if m = k.own(mcp.With(g.message.Body, cursor, "params", "cursor")); err != nil || m == nil {
			return failed(relay.Broken, "sent a list that the gateway cannot read")
		}
	}
	return failed(relay.Broken, fmt.Sprintf("sent a list of more than %d pages", maxPages))
}

// borrow moves a page from the room for reading, which other servers may wait for, to its part's.
func borrow(ctx context.Context, part *merge.Part, page []byte) bool {
	giveBack, ok := budget.From(ctx).Borrow(int64(len(page)))
	if budget.From(ctx).KeepAnswer(0); ok {
		part.Hold(giveBack)
	}
	return ok
}
