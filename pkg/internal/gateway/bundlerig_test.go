package gateway

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment/deploymenttest"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// team is a rig whose key is that of a bundle named team.
type team struct {
	*rig
	bundle  account.Server
	servers map[string]*bundled
}

// newTeam gives the bundle a server for each alias, which is named ALIAS_server and allows all.
func newTeam(t *testing.T, platform deployment.Capabilities, aliases ...string) *team {
	t.Helper()
	return teamOf(t, newRig(t, platform, ""), aliases...)
}

func teamOf(t *testing.T, r *rig, aliases ...string) *team {
	t.Helper()
	m := &team{rig: r, servers: map[string]*bundled{}}
	m.patience = patience
	m.bundle = account.Server{ID: account.NewBundleID(), Name: "team", Timeout: account.InMillis(time.Minute), Bundle: &account.Bundle{}}
	m.check(m.Directory().CreateServer(t.Context(), m.tenant, m.bundle))
	for _, alias := range aliases {
		m.add(alias)
	}
	m.grant, m.key = m.grantOf(m.bundle.ID, "")
	return m
}

func (m *team) grantOf(server, policy string) (id, key string) {
	grant := account.Grant{ID: secret.NewID(), Server: server, Label: secret.NewID(), Policy: policy}
	key = grant.NewKey(m.tenant)
	m.check(m.Directory().CreateGrant(m.t.Context(), m.tenant, grant))
	return grant.ID, key
}

func (m *team) add(alias string) *bundled {
	s := &bundled{alias: alias, sessions: map[string]chan string{}, handlers: map[string]handler{}}
	front := httptest.NewServer(s)
	m.t.Cleanup(front.Close)
	m.t.Cleanup(m.Close)
	_, s.stored = deploymenttest.AddServer(m.t, m.Deployment,
		account.Server{Name: alias + "_server", Timeout: account.InMillis(time.Minute), ApprovalTTL: account.InMillis(time.Hour)},
		account.Address{URL: front.URL, Headers: map[string]string{"Authorization": "Bearer " + credential + alias}})
	m.servers[alias] = s
	m.push(alias, allowAll)
	m.change(m.bundle, func(b *account.Server) {
		b.Bundle.Servers = append(b.Bundle.Servers, account.Bundled{Alias: alias, Server: s.stored.ID, Policy: "of " + alias})
	})
	return s
}

func (m *team) change(server account.Server, edit func(*account.Server)) {
	m.t.Helper()
	_, err := m.Directory().Update(m.t.Context(), m.tenant, server, infallible(edit))
	m.check(err)
}

// push sets a server's policy or, for no alias, the bundle's.
func (m *team) push(alias, policy string) {
	m.t.Helper()
	hash, err := m.Policies.Put(m.t.Context(), m.tenant, []byte(`{"version":"1",`+policy+`}`))
	m.check(err)
	holder := m.bundle
	if alias != "" {
		holder = m.servers[alias].stored
	}
	m.change(holder, func(s *account.Server) {
		s.Policies = account.Policies{{ID: "of " + alias, Name: cmp.Or(alias, "own"), Version: 1, Hash: hash}}
		if s.Bundle != nil {
			s.Bundle.Policy = "of "
		}
	})
}

// at sends body to /mcp/ and a path.
func (m *team) at(path, body string, headers ...string) result {
	in := m.incoming(body, headers...)
	in.URL.Path = Prefix + path
	return m.do(in)
}

func (m *team) send(body string, headers ...string) result { return m.at("team", body, headers...) }

// shake returns the header of a new session.
func (m *team) shake() string {
	m.t.Helper()
	got := m.send(rpc("initialize", `{"protocolVersion":"2025-11-25","capabilities":{}}`))
	got.expect(m.t, want{says: `"protocolVersion"`})
	return "Mcp-Session-Id: " + got.Header().Get(mcp.HeaderSession)
}

func ample() *budget.Budget {
	return budget.New(budget.Options{MB: budget.DefaultMB, Requests: 1600, Cores: 2})
}

func (m *team) client() client { return m.clientIn(ample()) }

func (m *team) clientIn(b *budget.Budget) client {
	c := m.rig.client(m.Gateway, b)
	c.url = strings.Replace(c.url, "/notes", "/team", 1)
	return c
}

func (m *team) stateOf(alias string) account.ServerState {
	state, err := m.Directory().ServerState(m.t.Context(), m.tenant, m.servers[alias].stored.ID)
	m.check(err)
	return state
}

type handler func(w http.ResponseWriter, r *http.Request, m *mcp.Message)

// bundled is a server of both eras, which keeps legacy sessions and has a tool named run.
type bundled struct {
	alias  string
	stored account.Server

	mu sync.Mutex
	// sessions has what each is to send on its standalone stream.
	sessions map[string]chan string
	// handlers take the place of its own, by method or under "*".
	handlers map[string]handler
	got      []received
}

type received struct {
	method, body string
	header       http.Header
}

func (s *bundled) on(method string, h handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[method] = h
}

func respond(w http.ResponseWriter, m *mcp.Message, result string) {
	_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, result)
}

// giving answers with a result, after any other messages.
func giving(result string, before ...string) handler {
	return func(w http.ResponseWriter, _ *http.Request, m *mcp.Message) {
		mcp.StartEvents(w)
		for _, message := range append(before, `{"jsonrpc":"2.0","id":`+string(m.ID)+`,"result":`+result+`}`) {
			_ = mcp.WriteEvent(w, []byte(message))
		}
	}
}

func failing(status, code int) handler {
	return func(w http.ResponseWriter, _ *http.Request, _ *mcp.Message) {
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"its own words"}}`, code)
	}
}

func hanging(_ http.ResponseWriter, r *http.Request, _ *mcp.Message) { <-r.Context().Done() }

// restart loses the sessions.
func (s *bundled) restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.sessions)
}

// say sends a message on the stream of its one session, or for "" ends the stream.
func (s *bundled) say(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stream := range s.sessions {
		stream <- message
	}
}

// received returns the requests with a method of MCP's or of HTTP's, or with none all of them.
func (s *bundled) received(method string) []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.got), func(r received) bool { return method != "" && r.method != method })
}

func (s *bundled) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m, _ := mcp.Parse(body)
	method, session := r.Method, r.Header.Get(mcp.HeaderSession)
	if m != nil {
		method = cmp.Or(m.Method, "response")
	}
	s.mu.Lock()
	s.got = append(s.got, received{method, string(body), r.Header})
	stream, own, all := s.sessions[session], s.handlers[method], s.handlers["*"]
	s.mu.Unlock()
	switch {
	case all != nil:
		all(w, r, m)
	case session != "" && stream == nil:
		w.WriteHeader(http.StatusNotFound)
	case own != nil:
		own(w, r, m)
	case method == http.MethodGet:
		streamTo(w, r, stream)
	case !m.IsRequest():
		w.WriteHeader(http.StatusAccepted)
	default:
		s.answer(w, m)
	}
}

func streamTo(w http.ResponseWriter, r *http.Request, messages <-chan string) {
	mcp.StartEvents(w)
	for http.NewResponseController(w).Flush() == nil {
		select {
		case message := <-messages:
			if message == "" {
				return
			}
			_ = mcp.WriteEvent(w, []byte(message))
		case <-r.Context().Done():
			return
		}
	}
}

func (s *bundled) answer(w http.ResponseWriter, m *mcp.Message) {
	const offers = `"capabilities":{"tools":{},"logging":{},"experimental":{"x":{}}}`
	switch m.Method {
	case mcp.MethodInitialize:
		session := s.alias + "-session-" + rand.Text()
		s.mu.Lock()
		s.sessions[session] = make(chan string, 8)
		s.mu.Unlock()
		w.Header().Set(mcp.HeaderSession, session)
		respond(w, m, `{"protocolVersion":"2025-11-25",`+offers+`,"instructions":"Use `+s.alias+`.\nWith care."}`)
	case mcp.MethodDiscover:
		respond(w, m, `{"supportedVersions":["2026-07-28","2025-11-25"],`+offers+`}`)
	case "tools/list":
		respond(w, m, `{"tools":[{"name":"run"}],"ttlMs":9000}`)
	case mcp.MethodCallTool:
		respond(w, m, `{"content":[{"type":"text","text":"ran on `+s.alias+`"}]}`)
	default:
		respond(w, m, `{}`)
	}
}

// modern returns a request of that era. params is the inside of an object.
func modern(method, params string) string {
	return rpc(method, `{`+strings.TrimSuffix(`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"},`+params, ",")+`}`)
}

func (got result) lacks(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(got.Body.String(), text) {
			t.Errorf("the agent got %.2000s; want no %q in it", got.Body, text)
		}
	}
}

func (got result) has(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got.Body.String(), text) {
			t.Errorf("the agent got %d %.2000s; want %q in it", got.Code, got.Body, text)
		}
	}
}
