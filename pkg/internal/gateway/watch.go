package gateway

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/pin"
	"github.com/tollgate-mcp/tollgate/pkg/internal/upstream"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// watchPause returns how often the key and the policy of a stream are read again.
func watchPause(can deployment.Capabilities) time.Duration {
	if can.UseStoreFreely {
		return time.Second
	}
	return 10 * time.Second
}

var errSwitchedOff = errors.New("the server has been switched off")

// keyHolder is a caller, as something knows it that lasts longer than the reading of its key.
type keyHolder struct {
	gateway     *Gateway
	key, server string
}

func (r *request) holder() keyHolder { return keyHolder{r.gateway, keyOf(r.in), r.server} }

// access returns what the key stands for now.
func (h keyHolder) access(ctx context.Context) (account.Access, error) {
	access, err := h.gateway.keys.Authenticate(ctx, h.key, h.server, h.gateway.Now())
	if err == nil && access.Server.Disabled {
		err = errSwitchedOff
	}
	return access, err
}

func (h keyHolder) check(ctx context.Context) error {
	_, err := h.access(ctx)
	return err
}

func (h keyHolder) upstream(ctx context.Context) (relay.Upstream, error) {
	access, err := h.access(ctx)
	if err != nil {
		return relay.Upstream{}, err
	}
	return h.gateway.upstreamOf(ctx, access)
}

func (g *Gateway) upstreamOf(ctx context.Context, a account.Access) (relay.Upstream, error) {
	return upstream.Open(ctx, g.Deployment, upstream.Target{Tenant: a.Tenant, Server: a.Server, State: a.State, Grant: a.Grant.ID})
}

// watch follows a stream of notifications, which may stay open for days. It ends the stream
// with its key, and tells the client when the gateway has changed what a list shows.
type watch struct {
	keyHolder
	ctx context.Context //nolint:containedctx // It is the stream's life.
	end context.CancelCauseFunc
	// listen is the request for the stream, or nil for a GET.
	listen *mcp.Message
	out    *relay.Delivery
	// told is what the client's lists are taken to come from.
	told account.Access
	// begun is set once the gateway may speak: in a subscription, after the server has.
	begun   atomic.Bool
	running sync.WaitGroup
}

// listens reports whether the request is for a stream of notifications.
func (r *request) listens() bool {
	return r.standalone() || r.message != nil && r.message.Method == mcp.MethodListen
}

// watchStream returns a watch that runs until it is stopped.
func (l *leg) watchStream(out *relay.Delivery) *watch {
	w := &watch{keyHolder: l.holder(), listen: l.message, out: out, told: l.access}
	w.ctx, w.end = context.WithCancelCause(l.in.Context())
	w.begun.Store(l.standalone())
	w.running.Go(w.run)
	return w
}

func (w *watch) stop() {
	w.end(nil)
	w.running.Wait()
}

func (w *watch) run() {
	look, keepAlive := time.NewTicker(w.gateway.watchPause), time.NewTicker(relay.KeepAlive)
	defer look.Stop()
	defer keepAlive.Stop()
	for {
		var err error
		select {
		case <-look.C:
			err = w.look()
		case <-keepAlive.C:
			err = w.out.Say(nil)
		case <-w.gateway.draining.Done():
			err = context.Canceled
		case <-w.ctx.Done():
			return
		}
		if err != nil {
			w.end(relay.ErrEnded)
			return
		}
	}
}

// checkKey is the first step of the stream's chain, so that nothing passes after a key's end.
func (w *watch) checkKey(reply *mcp.Reply) ([]byte, error) {
	if err := w.check(w.ctx); err != nil {
		w.end(relay.ErrEnded)
		return nil, err
	}
	w.begun.Store(true)
	return reply.Data, nil
}

func (w *watch) look() error {
	now, err := w.access(w.ctx)
	if err != nil || !w.begun.Load() {
		return err
	}
	for _, feature := range w.changed(now) {
		if notification := w.listen.ListChanged(feature); notification != nil {
			err = errors.Join(err, w.out.Say(notification))
		}
	}
	w.told = now
	return err
}

// changed returns the server's lists that may show the client something else now.
func (w *watch) changed(now account.Access) []mcp.Feature {
	var features []mcp.Feature
	if policyHash(w.told) != policyHash(now) {
		features = w.changedByPolicy(now)
	}
	repinned := pinHash(w.told) != pinHash(now) || !slices.Equal(pin.Held(w.told.Server, *w.told.State), pin.Held(now.Server, *now.State))
	if repinned && !slices.Contains(features, mcp.Tools) {
		features = append(features, mcp.Tools)
	}
	if offered, known := w.gateway.features.Get(now.Server.ID); known {
		features = slices.DeleteFunc(features, func(f mcp.Feature) bool { return !slices.Contains(offered, f) })
	}
	return features
}

func (w *watch) changedByPolicy(now account.Access) []mcp.Feature {
	before, errBefore := w.gateway.policyOf(w.ctx, w.told)
	after, errAfter := w.gateway.policyOf(w.ctx, now)
	if errBefore != nil || errAfter != nil || before.Shadow() != after.Shadow() {
		return mcp.Features()
	}
	kinds := map[mcp.Feature]policy.Kind{mcp.Tools: policy.Tool, mcp.Prompts: policy.Prompt, mcp.Resources: policy.Resource}
	return slices.DeleteFunc(mcp.Features(), func(f mcp.Feature) bool { return after.Shadow() || before.ListsAlike(after, kinds[f]) })
}

func policyHash(a account.Access) string {
	if live := a.Policy(); live != nil {
		return live.Hash
	}
	return ""
}

func pinHash(a account.Access) string {
	if a.Server.Pin != nil {
		return a.Server.Pin.Hash
	}
	return ""
}
