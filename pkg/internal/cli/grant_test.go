package cli_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// guardTwo gives the servers notes and diary a grant bot each, and notes also a grant ci.
func (s *shell) guardTwo() (notes, diary client.GrantKey) {
	s.t.Helper()
	notes = s.guardNotes()
	s.expect(
		step{line: "server add diary $NOTES", stdout: "Added server diary"},
		step{line: "policy push diary main policy.yaml", stdout: "is live"},
		step{line: "grant create notes ci --policy main", stdout: "Key:"},
	)
	return notes, jsonOf[client.GrantKey](s, "grant create diary bot --policy main")
}

// behindProxy has commands reach the deployment below a path, through handle.
func (s *shell) behindProxy(path string, handle func(w http.ResponseWriter, r *http.Request, deployment http.Handler)) {
	deployment, err := url.Parse(s.env["TOLLGATE_URL"])
	s.check(err)
	proxy := http.StripPrefix(path, httputil.NewSingleHostReverseProxy(deployment))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, proxy) }))
	s.t.Cleanup(front.Close)
	s.env["TOLLGATE_URL"] = front.URL + path
}

// loseReplies loses the replies to requests whose paths end so.
func (s *shell) loseReplies(ending string) {
	s.behindProxy("", func(w http.ResponseWriter, r *http.Request, deployment http.Handler) {
		if strings.HasSuffix(r.URL.Path, ending) {
			deployment.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		deployment.ServeHTTP(w, r)
	})
}

func TestAGrantIsFoundByItsLabelAndNeverGuessed(t *testing.T) {
	s := newDeployment(t)
	notes, diary := s.guardTwo()
	s.env["KEY"] = notes.Key
	s.expect(
		step{line: "grant show ci", stdout: "Label: ci Server: notes"},
		step{line: "grant limits ci", stdout: "list_sessions"},
		step{line: "grant revoke bot", status: 1, stderr: notes.ID + " notes/bot (active)"},
		step{line: "grant rotate bot", status: 1, stderr: diary.ID + " diary/bot (active)"},
		step{line: "grant show diary/bot", stdout: diary.ID + " Label: bot Server: diary Status: active"},
		step{line: "grant show bot --server notes", stdout: notes.ID},
		step{line: "grant revoke $ID --server diary", status: 1, stderr: `belongs to server "notes"`},
		step{line: "grant revoke ci --server diary", status: 1, stderr: `server "diary" has no grant "ci"`},
		step{line: "grant revoke ci --server $UNSET", status: 2, stderr: "give it a value"},
		step{line: "grant revoke ci --server nope", status: 1, stderr: `no server "nope"`},
		step{line: "grant revoke $KEY", status: 1, stderr: "that is a key, not a grant's id or label; its grant is " + notes.ID},

		step{line: "grant revoke diary/bot", stdout: "Status: revoked"},
		step{line: "grant revoke diary/bot", stdout: "Status: revoked"},
		step{line: "grant show bot", stdout: notes.ID},

		// A label may look like an id, or like SERVER/LABEL.
		step{line: "grant create diary abcdefghijklmnop", stdout: "Key:"},
		step{line: "grant show abcdefghijklmnop", stdout: "Server: diary"},
		step{line: "grant create diary $ID", stdout: "Key:"},
		step{line: "grant show $ID", stdout: "Server: notes"},
		step{line: "grant create diary notes/ci", stdout: "Key:"},
		step{line: "grant revoke notes/ci", status: 1, stderr: "names 2 grants"},
	)
}

func TestSeveralGrantsAtOnce(t *testing.T) {
	s := newDeployment(t)
	_, diary := s.guardTwo()
	s.expect(
		step{line: "grant disable ci nope bot", status: 1, stderr: "Nothing was done to any"},
		step{line: "grant disable ci $UNSET", status: 2, stderr: "is empty"},
		step{line: "grant attach ci", status: 2, stderr: "POLICY is missing"},
		step{line: "grant show ci", stdout: "Status: active"},
		step{line: "grant expire ci diary/bot 2090-01-31", stdout: "diary bot main active never 2090-01-31"},
		step{line: "grant detach ci diary/bot", stdout: "notes ci (none)"},
		step{line: "grant attach ci diary/bot main", stdout: "notes ci main"},
	)
	if reset := jsonOf[[]client.Grant](s, "grant reset ci notes/ci"); len(reset) != 1 || reset[0].Resets != 1 {
		t.Errorf("a grant that was named twice came to %+v", reset)
	}
	if one := jsonOf[client.Grant](s, "grant revoke ci"); one.Status != "revoked" {
		t.Errorf("one grant came as %+v", one)
	}
	s.expect(step{line: "grant disable ci notes/bot", status: 1, stdout: "notes bot main disabled", stderr: `done for 1 of 2 grants; the rest: ci: not done: grant "ci" is revoked`})
	s.loseReplies(diary.ID + "/revoke")
	s.expect(step{line: "grant revoke diary/bot notes/bot", status: 1, stdout: "notes bot main revoked", stderr: "diary/bot: perhaps done"})
}

func TestRetryingARotationKeepsTheKeyInUse(t *testing.T) {
	s := newDeployment(t)
	inUse, direct := s.guardNotes(), s.env["TOLLGATE_URL"]
	s.loseReplies("/rotate")
	s.expect(step{line: "grant rotate bot", status: 1, stderr: "may have been replaced all the same"})
	s.env["TOLLGATE_URL"] = direct
	s.expect(step{line: "grant rotate bot", stdout: "Key:", stderr: "Of the keys before that one, 1 works until"})
	second := jsonOf[client.GrantKey](s, "grant rotate bot")
	s.call(inUse, "list_sessions", "{}", `"result"`)
	s.expect(step{line: "grant show bot", stdout: "Older keys: 2 work, the first until"})

	last := jsonOf[client.GrantKey](s, "grant rotate bot --overlap 0")
	s.call(inUse, "list_sessions", "{}", "This API key")
	s.call(second, "list_sessions", "{}", "This API key was replaced")
	s.call(last, "list_sessions", "{}", `"result"`)
}

func TestAnExpiryInWords(t *testing.T) {
	s := newDeployment(t)
	s.guardNotes()
	for _, line := range []string{"grant expire bot tomorrow", "grant create notes new --expires tomorrow"} {
		if at := jsonOf[client.Grant](s, line).Expires; at.IsZero() || !at.Equal(at.Truncate(24*time.Hour)) {
			t.Errorf("%s: it expires at %s", line, at)
		}
	}
	s.expect(step{line: "grant create notes old --expires yesterday", status: 1, stderr: "must lie in the future"})
}

func TestConfigurationThatCanBeCommitted(t *testing.T) {
	s := newDeployment(t)
	s.env["KEY"] = s.guardNotes().Key
	s.expect(
		step{line: "grant create notes a --client claude-desktop --key-env K", status: 2, stderr: "cannot take a key from a variable"},
		step{line: "grant create notes a --key-env $KEY", status: 2, stderr: "--key-env: give the name of an environment variable"},
		step{line: "grant rotate bot --key-env $UNSET", status: 2, stderr: "--key-env: give the name"},
		step{line: "grant show a", status: 1, stderr: "there is no grant"},
		step{line: "grant create notes a --client codex --key-env K", stdout: `bearer_token_env_var = "K"`, stderr: "Put it in the variable K"},
		step{line: "grant rotate a --client cursor --key-env K", stdout: "Bearer ${env:K}", stderr: "Key: tg_"},
		step{line: "grant config a --key-env K", stdout: "Claude Desktop cannot"},
		step{line: "grant config a --client gemini --key-env K", stdout: "Bearer ${K}", stderr: "Edit this file by hand"},
		step{line: "grant config a --client gemini", stdout: "YOUR_KEY", stderr: "gemini mcp add --scope user"},
	)
}

func TestAnAgentsKeyIsEnoughForItsConfiguration(t *testing.T) {
	s := newDeployment(t)
	grant := s.guardNotes()
	s.expect(step{line: "grant disable bot", stdout: "disabled"})
	s.env["BASE"], s.env["TOLLGATE_KEY"] = s.env["TOLLGATE_URL"], grant.Key
	delete(s.env, "TOLLGATE_TOKEN")
	want := `"url": "` + grant.URL + `", "headers": { "Authorization": "Bearer ` + grant.Key
	s.expect(
		step{line: "grant config --client cursor", stdout: want, stderr: "The grant is disabled"},
		step{line: "grant config bot --client cursor", stdout: want},
		step{line: "grant config other", status: 1, stderr: "holds the key of another grant, notes/bot"},
	)
	s.env["TOLLGATE_URL"] = grant.URL
	s.expect(
		step{line: "grant config --client cursor", stdout: want},
		step{line: "grant list", status: 1, stderr: "is a grant's URL"},
		step{line: "grant config bot", status: 1, stderr: "is a grant's URL"},
	)
	delete(s.env, "TOLLGATE_URL")
	s.expect(
		step{line: "grant config", status: 1, stderr: "add --url"},
		step{line: "grant config --client cursor --url $BASE", stdout: want},
		step{line: "grant config --client codex --url https://gw.example/prod/mcp/crm", stdout: `[mcp_servers.crm] url = "https://gw.example/prod/mcp/crm"`},
	)
	s.env["TOLLGATE_KEY"] = grant.Key[:len(grant.Key)-16] + strings.Repeat("a", 16)
	s.expect(step{line: "grant config --url $BASE", status: 1, stderr: "not valid as an agent"})
}

func TestAMembersDeploymentIsNotSentAnAgentsKey(t *testing.T) {
	s := newDeployment(t)
	notes, _ := s.guardTwo()
	s.env["TOLLGATE_KEY"] = notes.Key
	s.behindProxy("", func(w http.ResponseWriter, r *http.Request, deployment http.Handler) {
		if strings.Contains(r.Header.Get("Authorization"), notes.Key) {
			t.Errorf("the key was sent to %s", r.URL)
		}
		deployment.ServeHTTP(w, r)
	})
	s.expect(
		step{line: "grant config --client cursor", stdout: notes.Key},
		step{line: "grant config notes/bot --client cursor", stdout: notes.Key},
		step{line: "grant config ci", status: 1, stderr: "holds the key of another grant"},
		step{line: "grant config --server diary", status: 1, stderr: `belongs to server "notes"`},
		step{line: "grant config ci --client cursor --key-env TOLLGATE_KEY", stdout: "${env:TOLLGATE_KEY}"},
	)
}

func TestADeploymentsURLMayLookLikeAGrants(t *testing.T) {
	s := newDeployment(t)
	grant := s.guardNotes()
	s.env["TOLLGATE_KEY"] = grant.Key
	s.behindProxy("/mcp/gateway", func(w http.ResponseWriter, r *http.Request, deployment http.Handler) { deployment.ServeHTTP(w, r) })
	s.expect(
		step{line: "grant list", stdout: grant.ID},
		step{line: "grant config --client codex", stdout: "[mcp_servers.notes]"},
	)
}
