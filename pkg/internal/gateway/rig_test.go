package gateway

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment/deploymenttest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest/hosted"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/pin"
)

const (
	credential = "upstream-credential-5d41402abc4b2a76"
	ran        = `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"ran"}]}}`
)

// The two platforms.
var (
	serve  = deployment.LongLived()
	lambda = deployment.Capabilities{}
)

// rig is a gateway over SQLite, with one tenant, one server and one grant.
type rig struct {
	*Gateway
	t                     *testing.T
	tenant, server, grant string
	key                   string
	upstream              *httptest.Server
	trace                 trace
	clock                 *deploymenttest.Clock

	mu       sync.Mutex
	answer   http.HandlerFunc
	reported []metrics.Request
}

// newRig attaches the policy, which is the inside of a JSON object, unless it is empty.
func newRig(t *testing.T, platform deployment.Capabilities, policy string) *rig {
	t.Helper()
	return newRigOn(t, platform, policy, false)
}

// newRigOn puts the gateway over DynamoDB and S3 instead, if asked.
func newRigOn(t *testing.T, platform deployment.Capabilities, policy string, onAWS bool) *rig {
	t.Helper()
	r := &rig{t: t}
	watch := r.trace.watch
	if onAWS {
		watch = func(store.Backend) store.Backend {
			return r.trace.watch(hosted.Backend(t, func() time.Time { return r.clock.Now() }))
		}
	}
	d, clock := deploymenttest.New(t, deploymenttest.Options{
		Can: platform, Env: map[string]string{"TOLLGATE_EGRESS_ALLOW": "127.0.0.1"}, Metrics: sink{rig: r}, WrapStore: watch,
	})
	r.Gateway, r.clock = New(d), clock
	r.advance(10 * time.Second)
	r.answers(http.StatusOK, ran)
	r.upstream = httptest.NewServer(http.HandlerFunc(r.serveUpstream))
	t.Cleanup(r.upstream.Close)
	t.Cleanup(r.Close)
	r.populate()
	if policy != "" {
		r.setPolicy(policy)
	}
	return r
}

func (r *rig) populate() {
	tenant, server := deploymenttest.AddServer(r.t, r.Deployment,
		account.Server{Name: "notes", Timeout: account.InMillis(time.Minute), ApprovalTTL: account.InMillis(time.Hour)},
		account.Address{URL: r.upstream.URL, Headers: map[string]string{"Authorization": "Bearer " + credential, "X-Env": "production"}})
	r.tenant, r.server = tenant.ID, server.ID
	r.addGrant("agent")
}

// addGrant makes the grant whose key the rig sends from then on.
func (r *rig) addGrant(label string) {
	grant := account.Grant{ID: secret.NewID(), Server: r.server, Label: label, Policy: "policy"}
	r.grant, r.key = grant.ID, grant.NewKey(r.tenant)
	r.check(r.Directory().CreateGrant(r.t.Context(), r.tenant, grant))
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) advance(d time.Duration) { r.clock.Advance(d) }

func (r *rig) setPolicy(policy string) {
	r.t.Helper()
	hash, err := r.Policies.Put(r.t.Context(), r.tenant, []byte(`{"version":"1",`+policy+`}`))
	r.check(err)
	r.editServer(func(s *account.Server) {
		s.Policies = account.Policies{{ID: "policy", Name: "main", Version: 1, Hash: hash}}
	})
}

func (r *rig) editTenant(edit func(*account.Tenant)) {
	r.t.Helper()
	_, err := r.Directory().UpdateTenant(r.t.Context(), r.tenant, infallible(edit))
	r.check(err)
}

func (r *rig) editServer(edit func(*account.Server)) {
	r.t.Helper()
	_, err := r.Directory().UpdateServer(r.t.Context(), r.tenant, "notes", infallible(edit))
	r.check(err)
}

func (r *rig) editGrant(edit func(*account.Grant)) {
	r.t.Helper()
	_, err := r.Directory().UpdateGrant(r.t.Context(), r.tenant, r.grant, infallible(edit))
	r.check(err)
}

func infallible[T any](edit func(*T)) func(*T) error {
	return func(value *T) error {
		edit(value)
		return nil
	}
}

// pinTools pins the server to tools that have only a name.
func (r *rig) pinTools(names ...string) {
	r.t.Helper()
	var set pin.Set
	for _, name := range names {
		set.Tools = append(set.Tools, pin.Tool{Name: name, Definition: []byte(`{"name":"` + name + `"}`)})
	}
	pinned, err := pin.New(r.Store).Store(r.t.Context(), r.tenant, r.server, set)
	r.check(err)
	r.editServer(func(s *account.Server) { s.Pin = pinned })
}

func (r *rig) serveUpstream(w http.ResponseWriter, in *http.Request) {
	_ = r.trace.note("relay")
	r.mu.Lock()
	answer := r.answer
	r.mu.Unlock()
	answer(w, in)
}

func (r *rig) answerWith(h http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = h
}

// answers has the upstream reply to every request alike; headers are "Name: value" lines.
func (r *rig) answers(status int, body string, headers ...string) {
	r.answerWith(func(w http.ResponseWriter, _ *http.Request) {
		setHeaders(w.Header(), headers)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

func setHeaders(h http.Header, lines []string) {
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ": ")
		h.Set(name, value)
	}
}

func rpc(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
}

func toolCall(tool, arguments string) string {
	return rpc("tools/call", `{"name":"`+tool+`","arguments":`+arguments+`}`)
}

// incoming is the agent's POST of body, or its DELETE if body is empty.
func (r *rig) incoming(body string, headers ...string) *http.Request {
	method := http.MethodPost
	if body == "" {
		method = http.MethodDelete
	}
	in := httptest.NewRequest(method, "/mcp/notes", strings.NewReader(body))
	setHeaders(in.Header, append([]string{"Content-Type: application/json", "Authorization: Bearer " + r.key}, headers...))
	return in
}

func (r *rig) send(body string, headers ...string) result { return r.do(r.incoming(body, headers...)) }

func (r *rig) do(in *http.Request) result {
	w := &agent{ResponseRecorder: httptest.NewRecorder(), trace: &r.trace}
	r.trace.take()
	r.Handler().ServeHTTP(w, in)
	return result{ResponseRecorder: w.ResponseRecorder, trace: r.trace.take(), record: r.record(w.Header().Get(mcp.HeaderRequestID))}
}

// record returns the zero Record if none is stored.
func (r *rig) record(id string) audit.Record {
	page, err := audit.Search(r.t.Context(), r.Store.Calls, audit.Query{Tenant: r.tenant, Limit: 1000})
	if err != nil {
		r.t.Error(err)
	}
	for _, record := range page.Records {
		if record.ID == id {
			return record
		}
	}
	return audit.Record{}
}

// result is all that one request did.
type result struct {
	*httptest.ResponseRecorder
	trace  string
	record audit.Record
}

// want is a result as far as a test cares. A zero status is 200.
type want struct {
	status int
	// says is part of the body.
	says string
	// record is its decision, outcome and rule, or empty if none may be stored.
	record string
	// trace is not compared when empty.
	trace string
}

func (got result) expect(t *testing.T, w want) {
	t.Helper()
	if w.status == 0 {
		w.status = http.StatusOK
	}
	if got.Code != w.status || !strings.Contains(got.Body.String(), w.says) {
		t.Errorf("the agent got %d %s; want %d with %q", got.Code, got.Body, w.status, w.says)
	}
	if record := strings.TrimSpace(string(got.record.Decision) + " " + string(got.record.Outcome) + " " + got.record.Rule); record != w.record {
		t.Errorf("the record says %q; want %q", record, w.record)
	}
	if w.trace != "" && got.trace != w.trace {
		t.Errorf("the order was %q; want %q", got.trace, w.trace)
	}
}

type sink struct {
	metrics.Discard
	rig *rig
}

func (s sink) Request(_ context.Context, request metrics.Request) {
	s.rig.mu.Lock()
	defer s.rig.mu.Unlock()
	s.rig.reported = append(s.rig.reported, request)
}
