package client_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// exchange is a request that must come, as "METHOD URI BODY", and its reply.
type exchange struct {
	request string
	status  int
	reply   string
}

// scripted returns the client of a server that expects exactly these exchanges.
// It stands in for a deployment that runs out of time, and for a proxy before one.
func scripted(t *testing.T, script ...exchange) *client.Client {
	t.Helper()
	var count atomic.Int32
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request, n := strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body)), int(count.Add(1))
		if n > len(script) || request != script[n-1].request {
			t.Errorf("request %d is not in the script: %s", n, request)
			w.WriteHeader(http.StatusTeapot)
			return
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(cmp.Or(script[n-1].status, http.StatusOK))
		w.Write([]byte(script[n-1].reply))
	})
	t.Cleanup(func() { equal(t, "the number of requests", int(count.Load()), len(script)) })
	return c
}

func clientOf(t *testing.T, handler http.HandlerFunc) *client.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return must(client.New(server.URL, "token", client.Options{Transport: server.Client().Transport}))(t)
}

func fails(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestNewTakesOnlyADeploymentsURL(t *testing.T) {
	equal(t, "the URL", must(client.New(" https://example.com/prod//\n", "", client.Options{}))(t).URL(), "https://example.com/prod")
	for _, url := range []string{"", "example.com", "ftp://example.com", "https://", "https://a:hunter2@example.com", "https://example.com?hunter2", "https://example.com#a", "https://hunter2 b"} {
		_, err := client.New(url, "", client.Options{})
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want an error that does not repeat the URL", url, err)
		}
	}
}

func TestARequestCarriesTheStageTheTokenAndTheTenant(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := []string{r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("X-Tollgate-Tenant"), r.Header.Get("Content-Type")}
		equal(t, "the request", got, []string{"/prod/v1/servers", "Bearer token", "acme", "application/json"})
		w.Write([]byte(`{"name":"notes","aFieldOfALaterRelease":1}`))
	}))
	defer server.Close()
	c := must(client.New(server.URL+"/prod/", "token\n", client.Options{Tenant: "acme", Transport: server.Client().Transport}))(t)
	equal(t, "the name", must(c.AddServer(t.Context(), client.NewServer{}))(t).Name, "notes")
}

func TestANameNeverLeadsToAnotherRoute(t *testing.T) {
	c := scripted(t, exchange{request: "DELETE /v1/servers/a%2F..%2Fb/policies/c%3Fforce=true%23%20%25", reply: `{"done":true}`})
	succeeds(t, c.DeletePolicy(t.Context(), "a/../b", "c?force=true# %", false))
	for _, name := range []string{"", ".", ".."} {
		fails(t, c.DeletePolicy(t.Context(), "notes", name, true), "cannot be a name")
	}
}

func TestAQueryHoldsOnlyWhatIsSet(t *testing.T) {
	c := scripted(t,
		exchange{request: "GET /v1/records", reply: `{}`},
		exchange{request: "GET /v1/records?limit=5&oldestFirst=true&since=2026-01-01T10%3A00%3A00.5Z&tool=a%26b%3Dc", reply: `{}`},
	)
	since := time.Date(2026, 1, 1, 12, 0, 0, 5e8, time.FixedZone("", 2*60*60))
	for _, query := range []client.RecordQuery{{}, {Since: since, Tool: "a&b=c", OldestFirst: true, PageSize: 5}} {
		equal(t, "the records", all(t, c.Records(t.Context(), query)), []client.Record{})
	}
}

func TestAListFollowsItsPagesAndStartsAfreshEachTime(t *testing.T) {
	first := exchange{request: "GET /v1/grants?server=notes", reply: `{"items":[{"id":"a"}],"next":"1+1"}`}
	grants := scripted(t,
		first,
		exchange{request: "GET /v1/grants?cursor=1%2B1&server=notes", reply: `{"items":[],"next":"2"}`},
		exchange{request: "GET /v1/grants?cursor=2&server=notes", reply: `{"items":[{"id":"b"}]}`},
		first,
	).Grants(t.Context(), "notes")
	equal(t, "the grants", all(t, grants), []client.Grant{{ID: "a"}, {ID: "b"}})
	for grant := range grants {
		equal(t, "the first grant", grant.ID, "a")
		break
	}
}

func TestAListThatFailsIsNotTakenForAWholeOne(t *testing.T) {
	c := scripted(t,
		exchange{request: "GET /v1/servers", reply: `{"items":[{"name":"a"}],"next":"1"}`},
		exchange{request: "GET /v1/servers?cursor=1", status: 503, reply: `{"title":"Service Unavailable","status":503,"detail":"The store failed."}`},
	)
	servers, err := client.Collect(c.Servers(t.Context()))
	refused(t, err, 503, "The store failed.")
	equal(t, "the servers", servers, nil)
}

// The script has one request, so neither a repeat nor a redirect goes unseen.
func TestAProxysAnswerBecomesAProblemWithAdvice(t *testing.T) {
	for _, test := range []struct {
		status        int
		reply, advice string
	}{
		{307, ``, "check that the URL"},
		{403, `{"message":"Missing Authentication Token"}`, "stage included"},
		{404, `{"status":200,"detail":"Of another status"}`, "check that the URL"},
		{429, `slow down`, "try again"},
		{502, `<html>Bad Gateway</html>`, "try again"},
	} {
		t.Run(strconv.Itoa(test.status), func(t *testing.T) {
			c := scripted(t, exchange{"POST /v1/grants/g/revoke", test.status, test.reply})
			refused(t, errorOf(c.RevokeGrant(t.Context(), "g")), test.status, test.advice)
		})
	}
}

func TestAPageThatIsNotTheAPIsIsAnError(t *testing.T) {
	c := scripted(t, exchange{request: "GET /v1/identity", reply: "<html>Welcome</html>"})
	fails(t, errorOf(c.Identity(t.Context())), "did not answer as Tollgate's admin API does")
}

func TestAChangeIsNotRepeatedWhenTheConnectionBreaks(t *testing.T) {
	for sent, want := range map[string]string{"": "reaching http://", `{"id":`: "reading the answer of http://"} {
		var requests atomic.Int32
		c := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			if sent != "" {
				w.Write([]byte(sent))
				_ = http.NewResponseController(w).Flush()
			}
			panic(http.ErrAbortHandler)
		})
		fails(t, errorOf(c.RotateGrant(t.Context(), "g", 0)), want)
		equal(t, "the number of requests", requests.Load(), 1)
	}
}

func TestACancelledContextSendsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := errorOf(scripted(t).Identity(ctx)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestLongWorkGoesOnToItsEnd(t *testing.T) {
	t.Run("a deletion", func(t *testing.T) {
		const request = "DELETE /v1/tenants/acme?force=true"
		c := scripted(t, exchange{request: request, reply: `{"done":false}`}, exchange{request: request, reply: `{"done":true}`})
		succeeds(t, c.DeleteTenant(t.Context(), "acme", true))
	})
	t.Run("a rotation", func(t *testing.T) {
		c := scripted(t,
			exchange{request: `POST /v1/operator/secret/rotate {}`, reply: `{"key":"k","resealed":2,"next":"n"}`},
			exchange{request: `POST /v1/operator/secret/rotate {"cursor":"n"}`, reply: `{"key":"k","resealed":3}`},
		)
		equal(t, "the rotation", must(c.RotateSecret(t.Context()))(t), client.SecretRotation{Key: "k", Resealed: 5})
	})
	t.Run("jobs", func(t *testing.T) {
		c := scripted(t,
			exchange{request: `POST /v1/jobs/run {"job":"j"}`, reply: `{"tenants":2,"failures":[{"tenant":"a"}],"next":"n"}`},
			exchange{request: `POST /v1/jobs/run {"job":"j","cursor":"n"}`, reply: `{"tenants":1,"failures":[{"tenant":"b"}]}`},
		)
		equal(t, "the round", must(c.RunJobs(t.Context(), "j"))(t), client.JobRun{Tenants: 3, Failures: []client.JobFailure{{Tenant: "a"}, {Tenant: "b"}}})
	})
	t.Run("a replay, whose last reply holds all", func(t *testing.T) {
		c := scripted(t,
			exchange{request: `POST /v1/servers/s/replay {"text":"t"}`, reply: `{"calls":2,"next":"n"}`},
			exchange{request: `POST /v1/servers/s/replay {"text":"t","cursor":"n"}`, reply: `{"calls":3}`},
		)
		draft := client.ReplayRequest{PolicySource: client.PolicySource{Text: "t"}}
		equal(t, "the replay", must(c.ReplayPolicy(t.Context(), "s", draft))(t), client.Replay{Calls: 3})
	})
	t.Run("a check of the ledger", func(t *testing.T) {
		c := scripted(t,
			exchange{request: `GET /v1/ledger/check`, reply: `{"entries":1,"periods":2,"records":3,"next":"n"}`},
			exchange{request: `GET /v1/ledger/check?cursor=n`, reply: `{"entries":10,"periods":20,"records":30}`},
		)
		equal(t, "the check", must(c.VerifyLedger(t.Context()))(t), client.LedgerCheck{Entries: 11, Periods: 22, Records: 33})
	})
	t.Run("a run of the ledger, which names a failed tenant once", func(t *testing.T) {
		c := scripted(t,
			exchange{request: `POST /v1/ledger/run {}`, reply: `{"periods":1,"records":2,"amount":3,"failures":[{"tenant":"a"}],"next":"n"}`},
			exchange{request: `POST /v1/ledger/run {"cursor":"n"}`, reply: `{"periods":10,"records":20,"amount":30,"failures":[{"tenant":"a"},{"tenant":"b"}]}`},
		)
		want := client.LedgerRun{Periods: 11, Records: 22, Amount: 33, Failures: []client.JobFailure{{Tenant: "a"}, {Tenant: "b"}}}
		equal(t, "the run", must(c.RunLedger(t.Context()))(t), want)
	})
}

func TestLongWorkStopsAtAFailure(t *testing.T) {
	c := scripted(t,
		exchange{request: `GET /v1/ledger/check`, reply: `{"entries":1,"next":"n"}`},
		exchange{request: `GET /v1/ledger/check?cursor=n`, status: 503},
		exchange{request: `DELETE /v1/servers/s`, status: 503},
	)
	check, err := c.VerifyLedger(t.Context())
	refused(t, err, 503, "try again")
	equal(t, "half a check", check, client.LedgerCheck{})
	refused(t, c.RemoveServer(t.Context(), "s", false), 503, "try again")
}

func TestAScanInPagesIsOfOneScan(t *testing.T) {
	first := exchange{request: "POST /v1/servers/s/scan", reply: `{"server":"s","id":"1","profile":"strict","tools":[{"name":"a"}],"next":"n"}`}
	const rest = "GET /v1/catalog/servers/s?cursor=n&profile=strict"
	c := scripted(t,
		first, exchange{request: rest, reply: `{"id":"1","tools":[{"name":"b"}]}`},
		first, exchange{request: rest, reply: `{"id":"2","tools":[{"name":"c"}]}`},
	)
	equal(t, "the tools", must(c.ScanServer(t.Context(), "s", ""))(t).Tools, []client.ToolRisk{{Name: "a"}, {Name: "b"}})
	fails(t, errorOf(c.ScanServer(t.Context(), "s", "")), "scanned again")
}
