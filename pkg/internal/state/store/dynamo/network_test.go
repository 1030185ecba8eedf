package dynamo_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/awsenv"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/dynamo"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest/hosted"
)

type fault int

const (
	none        fault = iota
	lostRequest       // never applied
	lostReply         // applied
	serverError       // applied, then HTTP 500
	throttle
	silence
	unprocessed // every key of a batch
	allButOne   // all keys of a batch but the first
)

// network stands between a table and the emulator. It counts requests by
// operation, and lets plan spoil the nth of each.
type network struct {
	next dynamodb.HTTPClient

	mu     sync.Mutex
	plan   func(op string, nth int) fault
	sent   map[string]int
	bodies [][]byte
}

// rig is one table, reached directly and through the network.
type rig struct {
	network
	faulty, direct *dynamo.Table
	client         *dynamodb.Client
	name           string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	env := hosted.NewEnv(t)
	client, err := awsenv.DynamoDB(env.Get)
	ok(t, err)
	r := &rig{client: client, name: env.Get("TOLLGATE_TABLE")}
	r.next = client.Options().HTTPClient
	r.spoil("")
	r.direct = dynamo.New(client, r.name, time.Now)
	r.faulty = dynamo.New(dynamodb.New(client.Options(), func(o *dynamodb.Options) { o.HTTPClient = &r.network }), r.name, time.Now)
	return r
}

// follow starts counting afresh under a new plan.
func (n *network) follow(plan func(op string, nth int) fault) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.plan, n.sent, n.bodies = plan, map[string]int{}, nil
}

// spoil gives the first requests of one operation these faults.
func (n *network) spoil(op string, faults ...fault) {
	n.follow(func(sent string, nth int) fault {
		if sent == op && nth < len(faults) {
			return faults[nth]
		}
		return none
	})
}

func (n *network) counts() map[string]int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return maps.Clone(n.sent)
}

func (n *network) Do(req *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return nil, err
	}
	_, op, _ := strings.Cut(req.Header.Get("X-Amz-Target"), ".")
	n.mu.Lock()
	plan, nth := n.plan, n.sent[op]
	n.sent[op]++
	n.bodies = append(n.bodies, body)
	n.mu.Unlock()

	switch f := plan(op, nth); f {
	case lostRequest:
		return nil, errors.New("connection reset")
	case throttle:
		return reply(400, []byte(`{"__type":"com.amazonaws.dynamodb.v20120810#ProvisionedThroughputExceededException"}`)), nil
	case silence:
		<-req.Context().Done()
		return nil, req.Context().Err()
	case unprocessed, allButOne:
		return n.partly(req, body, f)
	case lostReply, serverError:
		if _, err := n.forward(req, body); err != nil || f == lostReply {
			return nil, errors.Join(err, io.ErrUnexpectedEOF)
		}
		return reply(500, []byte(`{"__type":"InternalServerError"}`)), nil
	default:
		return n.forward(req, body)
	}
}

func (n *network) forward(req *http.Request, body []byte) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	resp, err := n.next.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	return reply(resp.StatusCode, answer), err
}

type batchKeys map[string]struct{ Keys []json.RawMessage }

func (n *network) partly(req *http.Request, body []byte, f fault) (*http.Response, error) {
	var request struct{ RequestItems batchKeys }
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	answer := struct {
		Responses       json.RawMessage `json:",omitempty"`
		UnprocessedKeys batchKeys
	}{}
	left := maps.Clone(request.RequestItems)
	if f == allButOne {
		for table, all := range left {
			first, rest := all, all
			first.Keys, rest.Keys = all.Keys[:1], all.Keys[1:]
			request.RequestItems[table], left[table] = first, rest
		}
		body, _ = json.Marshal(request)
		resp, err := n.forward(req, body)
		if err != nil {
			return nil, err
		}
		if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
			return nil, err
		}
	}
	answer.UnprocessedKeys = left
	body, err := json.Marshal(answer)
	return reply(200, body), err
}

func reply(status int, body []byte) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body))}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
