package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const toolsChanged = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`

func onBothPlatforms(t *testing.T, test func(t *testing.T, r *rig, s *talker)) {
	t.Helper()
	for name, platform := range map[string]deployment.Capabilities{"serve": serve, "lambda": lambda} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, platform, allowAll)
			test(t, r, r.talker())
		})
	}
}

// settled waits until the server has seen the end of the stream that a Lambda handshake tried.
func settled(t *testing.T, r *rig, s *talker) {
	t.Helper()
	eventually(t, "the stream's end", func() bool { return r.Can.HoldStreams || s.open() == 0 })
}

func TestAClientWithoutAStreamIsAskedInItsCall(t *testing.T) {
	t.Parallel()
	onBothPlatforms(t, func(t *testing.T, r *rig, s *talker) {
		c := r.client(r.Gateway, nil).shake(askable)
		for range 3 {
			settled(t, r, s)
			call := c.post(read)
			answer := receive(t, s.calls)
			s.say(t, "junk", ran, logged("using "+credential), question)
			call.expect("using [redacted]", question)
			c.post(`{"jsonrpc":"2.0","id":"q","result":{"roots":[]}}`).expectStatus(http.StatusAccepted)
			if got := receive(t, s.answers); !strings.Contains(got, `"roots":[]`) {
				t.Errorf("the server was answered %s", got)
			}
			answer <- strings.Replace(ran, "ran", "finished", 1)
			call.expect("finished").expectEnd()
		}
		if gets, want := len(s.received(http.MethodGet)), map[bool]int{true: 1, false: 4}[r.Can.HoldStreams]; gets != want {
			t.Errorf("the server got %d GETs; want %d", gets, want)
		}
	})
}

func TestASessionThatCannotNeedAStreamPaysNothing(t *testing.T) {
	t.Parallel()
	onBothPlatforms(t, func(t *testing.T, r *rig, s *talker) {
		c := r.client(r.Gateway, nil)
		gets := 0
		for _, test := range []struct {
			capabilities string
			refusal      int
		}{{`{}`, 0}, {`{"roots":null,"experimental":{}}`, 0}, {askable, 405}, {`{"sampling":{}}`, 404}, {`{"elicitation":{}}`, 403}, {askable, 200}} {
			s.refuse(test.refusal)
			session := c.shake(test.capabilities)
			if test.refusal != 0 {
				gets++
			}
			for range 2 {
				call := session.post(read)
				receive(t, s.calls) <- ran
				call.expect(ran).expectEnd()
			}
			if got := len(s.received(http.MethodGet)); got != gets {
				t.Fatalf("%+v: the server has got %d GETs; want %d", test, got, gets)
			}
		}
	})
}

// Some servers answer 400 until the handshake has ended, and a token may have expired.
func TestACallAsksAgainForAStreamThatWasRefusedForNow(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ handshake, get int }{{400, 0}, {400, 401}} {
		r := newRig(t, serve, allowAll)
		s := r.talker()
		s.refuse(test.handshake)
		c := r.client(r.Gateway, nil).shake(askable)
		var asked *heard
		if test.get != 0 {
			s.refuse(test.get)
			asked = c.listen()
		}
		s.refuse(0)
		call := c.post(read)
		answer := receive(t, s.calls)
		s.say(t, question)
		cmp.Or(asked, call).expect(question)
		answer <- ran
		call.expect(ran).expectEnd()
	}
}

func TestParallelCallsShareTheOneStream(t *testing.T) {
	t.Parallel()
	onBothPlatforms(t, func(t *testing.T, r *rig, s *talker) {
		c := r.client(r.Gateway, nil).shake(askable)
		other := c
		if !r.Can.HoldStreams {
			other.url = r.client(New(r.Deployment), nil).url // It is another instance.
		}
		settled(t, r, s)
		first := c.post(read)
		endFirst := receive(t, s.calls)
		held := s.streamOf("")
		second := other.post(read)
		endSecond := receive(t, s.calls)
		s.say(t, question)
		map[bool]*heard{true: second, false: first}[r.Can.HoldStreams].expect(question)
		endFirst <- ran
		first.expect(ran).expectEnd()
		eventually(t, "the second call's stream", func() bool { return r.Can.HoldStreams || s.streamOf("") != held && s.open() == 1 })
		s.say(t, ping)
		second.expect(ping)
		endSecond <- ran
		second.expect(ran).expectEnd()
	})
}

func TestAFailureAfterAQuestionStillAnswersTheCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, allowAll)
	s := r.talker()
	c := r.client(r.Gateway, nil).shake(askable)
	s.say(t, logged("early"), ping)
	receive(t, s.answers)
	r.answers(http.StatusNotFound, "")
	c.post(read).expect("early", `"id":1,"error":{"code":-31003,"message":"The server \"notes\" answered HTTP 404`).expectEnd()
}

func TestBetweenCallsPingsAreAnsweredAndLittleElseWaits(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, allowAll)
	s := r.talker()
	c := r.client(r.Gateway, nil).shake(askable)
	large := strings.Repeat("x", budget.SmallAnswer)
	s.say(t, question, toolsChanged, logged(large), `{"jsonrpc":"2.0","id":"large","method":"roots/list","params":{"x":"`+large+`"}}`, ping)
	for _, want := range []string{`"id":"large","error"`, `{"jsonrpc":"2.0","id":"p","result":{}}`} {
		if got := receive(t, s.answers); !strings.Contains(got, want) {
			t.Errorf("the server was answered %s; want %s", got, want)
		}
	}
	call := c.post(read)
	receive(t, s.calls) <- ran
	call.expect(question, toolsChanged, ran).expectEnd()
}

func TestBetweenCallsTheServerGetsItsPresentCredentials(t *testing.T) {
	t.Parallel()
	for _, sse := range []bool{false, true} {
		r := newRig(t, serve, allowAll)
		s := r.talker()
		s.sse = sse
		c := r.client(r.Gateway, nil).shake(askable)
		const next = "next-credential-7d793037a0760186"
		r.setAddress(account.Address{URL: r.upstream.URL, Headers: map[string]string{"Authorization": "Bearer " + next}})
		s.say(t, logged(credential+" "+next), ping)
		receive(t, s.answers)
		posts := s.received(http.MethodPost)
		if got := posts[len(posts)-1].Header.Get("Authorization"); got != "Bearer "+next {
			t.Fatalf("the ping was answered with %q", got)
		}
		if before := s.streamOf(""); !sse {
			s.say(t, "")
			eventually(t, "another stream", func() bool { return s.open() == 1 && s.streamOf("") != before })
		}
		call := c.post(read)
		receive(t, s.calls) <- ran
		call.expect(logged("[redacted] [redacted]"), ran).expectEnd()
	}
}

func TestAStreamThatNoRequestUsesEndsWithItsKey(t *testing.T) {
	t.Parallel()
	for _, sse := range []bool{false, true} {
		r := newRig(t, serve, allowAll)
		s := r.talker()
		s.sse = sse
		r.client(r.Gateway, nil).shake(askable)
		s.say(t, ping)
		receive(t, s.answers)
		r.editTenant(func(t *account.Tenant) { t.Suspended = true })
		eventually(t, "the stream's end", func() bool { return s.open() == 0 })
	}
}

func TestTheStandaloneStreamIsRelayedThroughTheChain(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, allowAll)
	s := r.talker()
	c := r.client(r.Gateway, nil).shake(`{}`)
	stream := c.listen().expectStatus(http.StatusOK)
	call := c.post(read)
	answer := receive(t, s.calls)
	s.say(t, `{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"hidden"}]}}`, `{}`, logged(credential), ping)
	stream.expect(logged("[redacted]"), ping)
	answer <- ran
	call.expect(ran).expectEnd()

	before := s.streamOf("")
	s.say(t, "")
	eventually(t, "another stream", func() bool { return s.open() == 1 && s.streamOf("") != before })
	again := c.listen()
	stream.expectEnd()
	s.say(t, toolsChanged)
	again.expect(toolsChanged)

	c.send(http.MethodDelete, "").expectStatus(http.StatusNoContent)
	again.expectEnd()
	eventually(t, "the stream's end", func() bool { return s.open() == 0 })
}

func TestAStreamEndsWithItsKey(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*rig){
		"revoked":   func(r *rig) { r.editGrant(func(g *account.Grant) { g.Revoked = r.Now() }) },
		"rotated":   func(r *rig) { r.editGrant(func(g *account.Grant) { g.NewKey(r.tenant) }) },
		"expired":   func(r *rig) { r.advance(2 * time.Hour) },
		"disabled":  func(r *rig) { r.editServer(func(s *account.Server) { s.Disabled = true }) },
		"suspended": func(r *rig) { r.editTenant(func(t *account.Tenant) { t.Suspended = true }) },
		"unknown":   func(r *rig) { r.trace.breaks("get") },
	} {
		for _, silent := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " ", silent), func(t *testing.T) {
				t.Parallel()
				r := newRig(t, serve, allowAll)
				r.editGrant(func(g *account.Grant) { g.Expires = r.Now().Add(time.Hour) })
				s := r.talker()
				c := r.client(r.Gateway, nil)
				if !silent {
					r.watchPause = time.Hour // Only the message itself can find out.
				}
				c = c.shake(`{}`)
				stream := c.listen()
				end(r)
				if !silent {
					s.say(t, logged("too late"))
				}
				stream.expectEnd()
				eventually(t, "the upstream's stream's end", func() bool { return s.open() == 0 })
				if again := c.listen(); again.status < http.StatusBadRequest {
					t.Errorf("another GET got HTTP %d", again.status)
				}
			})
		}
	}
}

func TestWhichGETsGetAStream(t *testing.T) {
	t.Parallel()
	onBothPlatforms(t, func(t *testing.T, r *rig, s *talker) {
		stranger := r.client(r.Gateway, nil)
		c := stranger.shake(`{}`)
		thief := c
		r.addGrant("other")
		thief.key = r.key
		for name, test := range map[string]struct {
			from   client
			header string
			status int
		}{
			"in a session":             {c, "Accept: text/event-stream", 200},
			"of a stateless server":    {stranger, "Mcp-Protocol-Version: 2025-06-18", 200},
			"trying HTTP+SSE":          {stranger, "Accept: text/event-stream", 405},
			"modern":                   {c, "Mcp-Protocol-Version: 2026-07-28", 405},
			"for JSON":                 {c, "Accept: application/json", 405},
			"without a key":            {c, "Authorization: ", 401},
			"in another one's session": {thief, "Accept: */*", 404},
		} {
			if !r.Can.HoldStreams {
				test.status = http.StatusMethodNotAllowed
			}
			got := test.from.send(http.MethodGet, "", test.header)
			if receive(t, got.begun); got.status != test.status {
				t.Errorf("%s: HTTP %d; want %d", name, got.status, test.status)
			}
		}
		for _, get := range s.received(http.MethodGet) {
			if get.Header.Get(mcp.HeaderSession) == "" {
				t.Error("a stream was asked for outside a session, where it would be every agent's")
			}
		}
	})
}

func TestAClientIsToldOfTheListsThatAnEditChanges(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, `"default":"deny","tools":{"read":{}}`)
	r.answers(http.StatusOK, strings.Replace(welcome, `"tools":{}`, `"tools":{},"prompts":{"listChanged":false,"x":1}`, 1))
	c := r.client(r.Gateway, nil)
	c.post(rpc("initialize", `{}`)).expect(`{"tools":{"listChanged":true},"prompts":{"listChanged":true,"x":1}}`)
	stream := c.listen()
	const promptsChanged, prompts = "notifications/prompts/list_changed", `,"prompts":{"allow":["p"]}`
	r.setPolicy(`"default":"deny","tools":{"read":{},"save":{}}`)
	stream.expect(toolsChanged)
	// Neither the tools' rules nor the resources, which this server lacks, change a list.
	r.setPolicy(`"default":"deny","tools":{"read":{"action":"deny"},"save":{"rate_limit":"1/day"}},"resources":{"allow":["a:*"]}` + prompts)
	stream.expect(promptsChanged)
	r.pinTools("read")
	stream.expect(toolsChanged)
	r.editGrant(func(g *account.Grant) { g.Policy = "" })
	stream.expect(toolsChanged, promptsChanged)
	r.Drain()
	stream.expectEnd()
}

func TestASubscriptionIsToldOfAnEditAndEndsWithItsKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, `"default":"deny"`)
	r.answerWith(func(w http.ResponseWriter, in *http.Request) {
		mcp.StartEvents(w)
		_ = mcp.WriteEvent(w, []byte(`{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged"}`))
		_ = http.NewResponseController(w).Flush()
		<-in.Context().Done()
	})
	stream := r.client(r.Gateway, nil).post(rpc(mcp.MethodListen, `{"notifications":{"promptsListChanged":true}}`)).expect("acknowledged")
	r.setPolicy(allowAll)
	stream.expect(`{"jsonrpc":"2.0","method":"notifications/prompts/list_changed","params":{"_meta":{"io.modelcontextprotocol/subscriptionId":1}}}`)
	r.editGrant(func(g *account.Grant) { g.Revoked = r.Now() })
	stream.expect(`"id":1,"result":{"resultType":"complete"`).expectEnd()
}

// small has 24 places, of which a grant can have 8, and keep 4.
func small() *budget.Budget {
	return budget.New(budget.Options{MB: budget.DefaultMB, Requests: 24, Cores: 2})
}

func TestStreamsLeaveRoomForCalls(t *testing.T) {
	t.Parallel()
	r := newRig(t, serve, allowAll)
	s := r.talker()
	c := r.client(r.Gateway, small())
	for range 2 { // Each keeps a place for the client's stream, and one for the server's.
		c.shake(askable).listen().expectStatus(http.StatusOK)
	}
	late := c.shake(askable)
	late.listen().expectStatus(http.StatusMethodNotAllowed)
	eventually(t, "the tried stream's end", func() bool { return s.open() == 2 })
	call := late.post(read)
	answer := receive(t, s.calls)
	s.say(t, question)
	call.expect(question)
	answer <- ran
	call.expect(ran).expectEnd()

	r.addGrant("other")
	c.key = r.key
	c.shake(`{}`).listen().expectStatus(http.StatusOK)
}

func TestALoadBalancersCookieGoesBackToItAlone(t *testing.T) {
	t.Parallel()
	const sticky = "Zm9vYmFy+backend/7=="
	onBothPlatforms(t, func(t *testing.T, r *rig, s *talker) {
		r.answerWith(func(w http.ResponseWriter, in *http.Request) {
			if in.Header.Get(mcp.HeaderSession) == "" {
				w.Header()["Set-Cookie"] = []string{"LB=old", "LB=" + sticky + "; Path=/; HttpOnly", "gone=x; Max-Age=0", "large=" + strings.Repeat("x", 3000), "route=a"}
			}
			s.serve(w, in)
		})
		c := r.client(r.Gateway, nil).shake(askable)
		call := c.post(read, "Cookie: mine=1")
		receive(t, s.calls) <- strings.Replace(ran, "ran", "a "+sticky, 1)
		call.expect("a [redacted]")
		c.send(http.MethodDelete, "").expectStatus(http.StatusNoContent)
		c.shake(`{}`)
		if call.header.Get("Set-Cookie") != "" || strings.Contains(c.session, "backend") {
			t.Errorf("the client got %v in the session %s", call.header, c.session)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, in := range s.requests {
			want := map[bool]string{true: "LB=" + sticky + "; route=a"}[in.Header.Get(mcp.HeaderSession) != ""]
			if got := in.Header.Get("Cookie"); got != want {
				t.Errorf("%s had the cookie %q; want %q", in.Method, got, want)
			}
		}
		r.editServer(func(s *account.Server) { s.Origin = "https://elsewhere.example" })
		c.post(read).expectStatus(http.StatusNotFound)
	})
}
