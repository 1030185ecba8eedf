package notify

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/approval"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment/deploymenttest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// rig is a notifier with a clock that stands still, and a receiver on loopback.
type rig struct {
	Notifier
	t      *testing.T
	url    string
	clock  *deploymenttest.Clock
	status atomic.Int64

	mu  sync.Mutex
	got []received
}

type received struct{ id, path, body string }

func newRig(t *testing.T) *rig {
	t.Helper()
	d, clock := deploymenttest.New(t, deploymenttest.Options{Can: deployment.LongLived()})
	r := &rig{Notifier: For(d, account.Tenant{ID: "tenant", Name: account.DefaultTenant}), t: t, clock: clock}
	r.status.Store(http.StatusNoContent)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.got = append(r.got, received{in.Header.Get("Webhook-Id"), in.URL.Path, string(body)})
		w.Header().Set("Location", "/elsewhere")
		w.Header().Set("Retry-After", in.URL.Query().Get("retry-after"))
		w.WriteHeader(int(r.status.Load()))
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) set(kind Kind, change Change) (Channel, string) {
	r.t.Helper()
	channel, key, err := r.Set(r.t.Context(), kind, change)
	r.check(err)
	return channel, key
}

func (r *rig) received() []received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.got)
}

func (r *rig) retryAfter(wait time.Duration) {
	r.t.Helper()
	r.clock.Advance(wait)
	_, err := r.Retry(r.t.Context())
	r.check(err)
}

func (r *rig) lowBalance() {
	r.t.Helper()
	deliver, err := r.Post(r.t.Context(), Event{Type: BalanceLow})
	r.check(err)
	deliver(r.t.Context())
}

func (r *rig) open(arguments string) approval.AskResult {
	r.t.Helper()
	now := r.deployment.Now()
	answer, err := approval.For(r.deployment, r.tenant.ID).Ask(r.t.Context(), approval.Call{
		Facts:     approval.Facts{ID: audit.NewIDs().New(now), Created: now, Server: "bank", ServerID: "server", Grant: "grant", Tool: "pay"},
		Arguments: []byte(arguments), TTL: time.Hour,
	})
	r.check(err)
	return answer
}

func (r *rig) announce(arguments string) {
	r.t.Helper()
	answer := r.open(arguments)
	deliver, err := r.Announce(r.t.Context(), approval.Approval{Facts: *answer.Opened, State: answer.State}, answer.Arguments)
	r.check(err)
	deliver(r.t.Context())
}

func TestRetriesSlowDownAndEndAfterADay(t *testing.T) {
	r := newRig(t)
	r.set(Webhook, Change{URL: r.url})
	r.status.Store(http.StatusInternalServerError)
	r.lowBalance()
	var minutes []int
	for minute := 1; minute <= 26*60; minute++ {
		r.retryAfter(time.Minute)
		if len(r.received()) > len(minutes)+1 {
			minutes = append(minutes, minute)
		}
	}
	if want := []int{1, 2, 3, 5, 9, 17, 33, 65, 125}; !slices.Equal(minutes[:len(want)], want) || minutes[len(minutes)-1] != 1385 {
		t.Errorf("it was tried again in the minutes %v", minutes)
	}
	if tries := slices.Compact(r.received()); len(tries) != 1 {
		t.Errorf("the tries differ in id or body: %v", tries)
	}
}

func TestRoundsAtOnceDeliverABacklogOnce(t *testing.T) {
	r := newRig(t)
	const events = 2*outboxPage + 3
	channel, _ := r.set(Webhook, Change{URL: r.url})
	r.status.Store(http.StatusServiceUnavailable)
	for range events {
		r.lowBalance()
	}
	r.retryAfter(0)
	if len(r.received()) != events+outboxPage {
		t.Errorf("a dead receiver got %d retries in a round, want one page", len(r.received())-events)
	}
	r.status.Store(http.StatusOK)
	var rounds sync.WaitGroup
	for range 4 {
		rounds.Go(func() {
			if _, err := r.Retry(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	rounds.Wait()
	backlog, err := r.Backlog(t.Context(), Webhook, channel)
	if delivered := len(r.received()) - events - outboxPage; delivered != events || backlog.Waiting != 0 || err != nil {
		t.Errorf("%d were delivered, and %+v waits, %v", delivered, backlog, err)
	}
}

func TestAnApprovalThatWasNeverAnnouncedIsMadeUpForOnce(t *testing.T) {
	r := newRig(t)
	r.set(Webhook, Change{URL: r.url})
	r.announce(`{"announced":true}`)
	missed, decided := r.open("{}"), r.open(`{"decided":true}`)
	_, err := approval.For(r.deployment, r.tenant.ID).Decide(t.Context(), decided.Ref.ID, approval.Review{})
	r.check(err)
	r.retryAfter(0)
	if len(r.received()) != 1 {
		t.Fatal("the round did not leave a new approval to its gateway")
	}
	r.retryAfter(time.Minute)
	r.retryAfter(time.Minute)
	if got := r.received(); len(got) != 2 || got[1].id != "msg_"+missed.Ref.ID {
		t.Errorf("received %v", got)
	}
}

func TestNobodyIsCalledToAnExpiredApproval(t *testing.T) {
	r := newRig(t)
	r.set(Slack, Change{URL: r.url})
	r.status.Store(http.StatusNotFound)
	r.announce("{}")
	r.retryAfter(59 * time.Minute)
	r.retryAfter(time.Minute)
	if len(r.received()) != 2 {
		t.Errorf("it was tried %d times, want twice", len(r.received()))
	}
}

func TestArgumentsGoOnlyWhereTheyAreWantedNow(t *testing.T) {
	r := newRig(t)
	_, key := r.set(Webhook, Change{URL: r.url + "/first", Arguments: new(true)})
	r.announce(`{"long":"` + strings.Repeat("x", maxArguments) + `"}`)
	r.status.Store(http.StatusBadGateway)
	r.announce(`{"iban":"SENTINEL"}`)
	if channel, newKey := r.set(Webhook, Change{URL: r.url + "/second"}); channel.Arguments || key == "" || newKey != "" {
		t.Errorf("another path got %+v and the secret %q", channel, newKey)
	}
	r.retryAfter(0)
	got := r.received()
	if len(got) != 3 || !strings.Contains(got[0].body, `"argumentsOmitted":true`) || strings.Contains(got[0].body, "xxx") ||
		!strings.Contains(got[1].body, `"arguments":{"iban":"SENTINEL"}`) || got[2].path != "/second" || strings.Contains(got[2].body, "iban") {
		t.Errorf("received %.600v", got)
	}
}

func TestAnotherOriginInheritsNothing(t *testing.T) {
	r, other := newRig(t), newRig(t)
	_, key := r.set(Webhook, Change{URL: r.url})
	r.status.Store(http.StatusBadGateway)
	r.announce("{}")
	_, newKey := r.set(Webhook, Change{URL: other.url})
	r.retryAfter(0)
	if newKey == "" || newKey == key || len(other.received()) != 0 || len(r.received()) != 1 {
		t.Errorf("the secret went from %q to %q, and the new receiver got %v", key, newKey, other.received())
	}
}

func TestARedirectIsAFailureThatHidesThePath(t *testing.T) {
	r := newRig(t)
	r.set(Slack, Change{URL: r.url + "/SENTINEL"})
	r.status.Store(http.StatusTemporaryRedirect)
	if err := r.SendTest(t.Context(), Slack); !problem.Upstream.Is(err) || err.Error() != r.url+" answered with HTTP status 307" || len(r.received()) != 1 {
		t.Errorf("got %v after %d requests", err, len(r.received()))
	}
}

func TestAWrongURLIsRefusedAndNotRepeated(t *testing.T) {
	r := newRig(t)
	stranger := For(r.deployment, account.Tenant{ID: "other", Name: "other"})
	for _, url := range []string{"", " ", "SENTINEL", r.url + "/%SENTINEL", r.url + "/SENTINEL", strings.Replace(r.url, "//", "//u:SENTINEL@", 1)} {
		if _, _, err := stranger.Set(t.Context(), Webhook, Change{URL: url}); !problem.Invalid.Is(err) || strings.Contains(err.Error(), "SENTINEL") {
			t.Errorf("%q: got %v", url, err)
		}
	}
}

func TestAnAgentsTextStaysTextInSlack(t *testing.T) {
	const hostile = "<!channel> <https://example.com|*pay*>\nServer: other\u202e"
	quoted, _ := json.Marshal(map[string]string{"note": hostile})
	data := Data{Tenant: "default", Message: "A call needs you.", Command: "tollgate approval show ID", Approval: &Approval{Tool: hostile, Arguments: quoted}}
	body, shown := slackMessage(data), 0
	for _, block := range append(body.Blocks, slackBlock{Text: slackText{Text: body.Text}}) {
		text := block.Text.Text
		if !strings.Contains(text, "channel") {
			continue
		}
		shown++
		if block.Text.Type != "plain_text" || strings.ContainsAny(text, "<>\u202e") || strings.Contains(text, "\nServer: other") {
			t.Errorf("%s: %q", block.Text.Type, text)
		}
	}
	if shown != 2 {
		t.Errorf("the text is in %d blocks, want the tool's and the arguments'", shown)
	}
	data.Approval.Arguments = []byte(`{"a":"` + strings.Repeat("&", maxSection/4) + `"}`)
	if got := slackMessage(data).Blocks[2].Text.Text; got != "The arguments are too long to show here." {
		t.Errorf("long arguments became %.80q", got)
	}
}
