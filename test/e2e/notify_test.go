package e2e_test

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/stack"
)

// hookReceiver notes the notifications that reach it.
type hookReceiver struct {
	url    string
	answer atomic.Pointer[http.HandlerFunc]

	mu  sync.Mutex
	got []harness.Request
}

const hookPath = "/hooks/PATH-SECRET"

func newHookReceiver(t *testing.T) *hookReceiver {
	h := &hookReceiver{}
	h.does(wireReply(http.StatusOK, "ok"))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer := *h.answer.Load()
		h.mu.Lock()
		h.got = append(h.got, harness.Request{Header: r.Header.Clone(), Body: body})
		h.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	h.url = server.URL + hookPath
	return h
}

func (h *hookReceiver) does(answer http.HandlerFunc) { h.answer.Store(&answer) }

func (h *hookReceiver) about(text string) []harness.Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.got), func(r harness.Request) bool { return !bytes.Contains(r.Body, []byte(text)) })
}

func (h *hookReceiver) await(t *testing.T, text string) harness.Request {
	t.Helper()
	harness.Eventually(t, "a notification of "+text, func() bool { return len(h.about(text)) > 0 })
	return h.about(text)[0]
}

func signedWith(secret string, r harness.Request) bool {
	verifier, err := standardwebhooks.NewWebhook(secret)
	return err == nil && verifier.Verify(r.Body, r.Header) == nil
}

func (b *bank) setChannel(args ...string) client.NotificationChannel {
	b.t.Helper()
	return harness.JSON[client.NotificationChannel](b.CLI, append([]string{"notify", "set"}, args...)...)
}

func TestNotifications(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		// Signatures are checked by the machine's clock, so those that move the
		// deployment's come last.
		onBanks(t, d, []bankCheck{
			{"channels", checkChannels},
			{"upkeep", checkChannelUpkeep},
			{"gone", checkGoneReceiver},
			{"dead-receiver", checkDeadReceiver},
			{"missed", checkMissedNotification},
		})
	})
}

func checkChannels(t *testing.T, b *bank) {
	hook, slack := newHookReceiver(t), newHookReceiver(t)
	b.Fails(1, "needs a URL", "notify", "set", "webhook")
	b.Fails(1, "is not set", "notify", "test", "slack")
	b.Fails(2, "webhook or slack", "notify", "set", hook.url)
	secret := b.setChannel("webhook", hook.url).Secret
	b.Stdin(slack.url+"\n").Must("notify", "set", "slack", "${stdin}")
	b.Must("notify", "test", "webhook")

	id := b.ask(`{"to":"SENTINEL <!channel>"}`)
	sent := hook.await(t, id)
	var event struct {
		Type string
		Data struct {
			Command, URL string
			Approval     struct{ Tool string }
		}
	}
	if err := json.Unmarshal(sent.Body, &event); err != nil || !signedWith(secret, sent) || !signedWith(secret, hook.await(t, `"type":"test"`)) ||
		event.Type != "approval.requested" || event.Data.Approval.Tool != "pay" || event.Data.URL != b.d.URL+"/console/approvals/"+id {
		t.Fatalf("the webhook got %v %s, %v", sent.Header, sent.Body, err)
	}
	if shown := b.Must(strings.Fields(event.Data.Command)[1:]...); !strings.Contains(shown, "SENTINEL") {
		t.Errorf("%s shows:\n%s", event.Data.Command, shown)
	}
	slack.await(t, "tollgate approval show "+id)
	b.ask(`{"to":"SENTINEL <!channel>"}`)
	b.d.RunJobs()
	if len(hook.about(id)) != 1 || len(slack.about(id)) != 1 || len(hook.about("SENTINEL"))+len(slack.about("SENTINEL")) != 0 {
		t.Errorf("the webhook got %s, and Slack %s", hook.about(id), slack.about(id))
	}

	renewed := b.setChannel("webhook", "--arguments", "--new-secret").Secret
	b.setChannel("slack", "--arguments")
	id = b.ask(`{"amount":9007199254740993,"to":"SENTINEL <!channel>"}`)
	sent = hook.await(t, id)
	if !bytes.Contains(sent.Body, []byte(`"amount":9007199254740993`)) || !signedWith(renewed, sent) || signedWith(secret, sent) {
		t.Errorf("with arguments the webhook got %v %s", sent.Header, sent.Body)
	}
	sent = slack.await(t, id)
	if !bytes.Contains(sent.Body, []byte("SENTINEL &lt;!channel&gt;")) {
		t.Errorf("with arguments Slack got %s", sent.Body)
	}
	if shown := b.Must("notify", "list", "--json") + b.Must("audit", "--json"); strings.Contains(shown, hookPath) || strings.Contains(shown, "whsec_") {
		t.Errorf("a secret is shown: %s", shown)
	}
	mustNotHold(t, b.d, "SENTINEL", hookPath, secret, renewed)

	b.Must("notify", "remove", "slack")
	id = b.ask(payFive)
	hook.await(t, id)
	if len(slack.about(id)) != 0 {
		t.Error("a removed channel was notified")
	}
}

func checkChannelUpkeep(t *testing.T, b *bank) {
	hook, operator := newHookReceiver(t), b.As(b.d.Token)
	secret := b.setChannel("webhook", hook.url).Secret
	b.approved(payFive)
	key := harness.JSON[client.SecretRotation](operator, "secret", "rotate").Key
	mustPass(t, b.agent.Call("pay", payFive))
	if !signedWith(secret, hook.await(t, b.ask(`{"amount":6}`))) {
		t.Error("rotating the root secret changed the signing secret")
	}
	origin := strings.TrimSuffix(hook.url, hookPath)
	resealed := func() bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(b.d.Stored())), func(content []byte) bool {
			return bytes.Contains(content, []byte(`"origin":"`+origin+`","address":"`+key+"."))
		})
	}
	harness.Eventually(t, "the channel to be stored under the new key", resealed)

	hook.does(wireReply(http.StatusBadGateway, ""))
	id := b.ask(`{"amount":7}`)
	b.awaitFailure("502")
	operator.Must("tenant", "delete", "upkeep", "--force")
	tries := len(hook.about(id))
	b.d.RunJobs()
	if len(hook.about(id)) != tries {
		t.Error("a deleted tenant's notification was sent again")
	}
	// SQLite's files keep what was deleted until their pages are used again.
	if b.d.Stack == nil {
		return
	}
	for name, content := range b.d.Stored() {
		if bytes.Contains(content, []byte(origin+`"`)) || strings.Contains(name, id) {
			t.Errorf("%s outlived its tenant", name)
		}
	}
}

func (b *bank) awaitFailure(text string) {
	b.t.Helper()
	harness.Eventually(b.t, "the failure "+text, func() bool {
		channels, err := client.Collect(b.api.NotificationChannels(b.t.Context()))
		return err == nil && channels[0].Waiting == 1 && strings.Contains(channels[0].Failure, text)
	})
}

func checkGoneReceiver(t *testing.T, b *bank) {
	hook := newHookReceiver(t)
	hook.does(wireReply(http.StatusGone, ""))
	b.setChannel("webhook", hook.url)
	b.ask(payFive)
	b.awaitFailure("410")
	id := b.ask(`{"amount":6}`)
	b.d.RunJobs()
	if list := b.Must("notify", "list"); !strings.Contains(list, "stopped by HTTP 410: tollgate notify set webhook") || len(hook.about(id)) > 0 {
		t.Errorf("the receiver got %s, and the list is\n%s", hook.about(id), list)
	}
	hook.does(wireReply(http.StatusOK, ""))
	if channel := b.setChannel("webhook"); !channel.Stopped.IsZero() {
		t.Errorf("the channel is %+v", channel)
	}
	b.d.RunJobs()
	hook.await(t, id)
}

func checkDeadReceiver(t *testing.T, b *bank) {
	hook, decided := newHookReceiver(t), make(chan struct{})
	hook.does(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-decided:
		case <-r.Context().Done():
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	secret := b.setChannel("webhook", hook.url).Secret
	id := b.ask(payFive)
	first := hook.await(t, id)
	if _, err := b.api.Approve(t.Context(), id, client.ApprovalVerdict{}); err != nil {
		t.Fatal(err)
	}
	mustPass(t, b.agent.Call("pay", payFive))
	close(decided)
	b.awaitFailure(strings.TrimSuffix(hook.url, hookPath))
	b.Fails(1, "HTTP status 503", "notify", "test", "webhook")

	b.d.Restart()
	hook.does(wireReply(http.StatusNoContent, ""))
	b.d.RunJobs()
	harness.Eventually(t, "the outbox to empty", func() bool {
		return harness.JSON[[]client.NotificationChannel](b.CLI, "notify", "list")[0].Waiting == 0
	})
	tries := hook.about(id)
	if last := tries[len(tries)-1]; len(tries) < 2 || last.Header.Get("Webhook-Id") != first.Header.Get("Webhook-Id") || !signedWith(secret, last) {
		t.Errorf("the tries were %s", tries)
	}
}

// On the stack the gateway crashes before it has stored the notification. Under
// serve the channel is set too late.
func checkMissedNotification(t *testing.T, b *bank) {
	hook := newHookReceiver(t)
	if b.d.Stack != nil {
		b.setChannel("slack", hook.url)
		b.d.Stack.Intercept(func(call stack.Call) stack.Fault {
			if call.Function == stack.Gateway && strings.HasPrefix(call.SortKey, "outbox/") {
				return stack.Crash
			}
			return stack.Pass
		})
		defer b.d.Stack.Intercept(nil)
	}
	b.agent.Call("pay", payFive)
	b.setChannel("slack", hook.url)
	id := b.ask(payFive)
	if early := hook.about(id); len(early) != 0 {
		t.Fatalf("the notification was not missed: %s", early)
	}
	b.d.Clock.Advance(time.Minute)
	b.d.RunJobs()
	hook.await(t, id)
}
