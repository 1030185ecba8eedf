package dynamo_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/dynamo"
)

const oneCall = 1e6

// slidingRig has a clock that the test moves, and one count of the last minute.
type slidingRig struct {
	*rig
	t      *testing.T
	passed atomic.Int64
}

func newSlidingRig(t *testing.T) *slidingRig {
	t.Helper()
	r := &slidingRig{rig: newRig(t), t: t}
	r.direct = dynamo.New(r.client, r.name, r.now)
	r.faulty = dynamo.New(dynamodb.New(r.client.Options(), func(o *dynamodb.Options) { o.HTTPClient = &r.network }), r.name, r.now)
	return r
}

func (r *slidingRig) now() time.Time {
	return time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(r.passed.Load()))
}

func (r *slidingRig) advance(d time.Duration) { r.passed.Add(int64(d)) }

// call has names as long as real ones.
func (r *slidingRig) call(limit int64) []store.Charge {
	counter := store.Counter{Tenant: strings.Repeat("t", 32), Name: fmt.Sprint(r.now().Unix() / 60), Log: strings.Repeat("l", 32)}
	return []store.Charge{{Counter: counter, Amount: oneCall, Max: limit * oneCall, Leaves: r.now().Add(time.Minute)}}
}

func (r *slidingRig) admit(table *dynamo.Table, charges []store.Charge) store.Admission {
	r.t.Helper()
	answer, err := table.Admit(r.t.Context(), store.Record{}, charges)
	ok(r.t, err)
	return answer
}

// fill admits calls a millisecond apart.
func (r *slidingRig) fill(calls int, limit int64) {
	r.t.Helper()
	for range calls {
		same(r.t, "admitted", r.admit(r.direct, r.call(limit)).Admitted, true)
		r.advance(time.Millisecond)
	}
}

// halves returns the calls in the log, and in the present window's counter.
func (r *slidingRig) halves() []int64 {
	r.t.Helper()
	c := r.call(0)[0].Counter
	logs, err := r.direct.Logs(r.t.Context(), []store.Counter{c})
	ok(r.t, err)
	c.Log = ""
	return []int64{logs[0].Total() / oneCall, r.used(r.t, []store.Charge{{Counter: c}})[0] / oneCall}
}

func (r *slidingRig) logKey() map[string]types.AttributeValue {
	c := r.call(0)[0].Counter
	return map[string]types.AttributeValue{"pk": &types.AttributeValueMemberS{Value: c.Tenant + "#count#" + c.Log}, "sk": &types.AttributeValueMemberS{Value: "count"}}
}

// logItem returns the log's entries and its size as AWS works it out: a number takes a byte
// for every two significant digits, and one more.
func (r *slidingRig) logItem() (entries, size int) {
	r.t.Helper()
	out, err := r.client.GetItem(r.t.Context(), &dynamodb.GetItemInput{TableName: &r.name, Key: r.logKey(), ConsistentRead: new(true)})
	ok(r.t, err)
	for name, value := range out.Item {
		size += len(name)
		switch value := value.(type) {
		case *types.AttributeValueMemberS:
			size += len(value.Value)
		case *types.AttributeValueMemberN:
			size += (len(strings.Trim(value.Value, "0"))+1)/2 + 1
		}
	}
	return len(out.Item) - len([]string{"pk", "sk", "f", "n", "ttl"}), size
}

func TestFullLogOfAHundredCallsIsOneWriteUnit(t *testing.T) {
	t.Parallel()
	r := newSlidingRig(t)
	r.fill(100, 100)
	if entries, size := r.logItem(); entries != 100 || size > 1024 {
		t.Errorf("%d entries take %d bytes", entries, size)
	}
	r.advance(time.Minute)
	same(t, "admitted", r.admit(r.faulty, r.call(100)).Admitted, true)
	entries, _ := r.logItem()
	same(t, "entries once all have left", entries, 1)
	same(t, "writes", r.counts()["UpdateItem"], 3)
	for _, body := range r.bodies {
		var update struct{ ConditionExpression, UpdateExpression string }
		ok(t, json.Unmarshal(body, &update))
		if max(len(update.ConditionExpression), len(update.UpdateExpression)) > 4096 {
			t.Errorf("an expression is too long for DynamoDB: %+v", update)
		}
	}
}

func TestLogThatIsNeverFullStaysSmall(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(*slidingRig){
		"its calls leave": func(r *slidingRig) {
			r.fill(1, 1e6)
			r.advance(time.Minute)
		},
		"its calls are refunded": func(r *slidingRig) {
			r.admit(r.direct, append(r.call(1e6), limits(0)...))
			r.advance(time.Millisecond)
		},
	} {
		r := newSlidingRig(t)
		for range 20 {
			next(r)
			if entries, _ := r.logItem(); entries > 9 {
				t.Fatalf("%s: %d entries", name, entries)
			}
		}
	}
}

func TestMoreStaleEntriesThanOneUpdateTakesAreRemoved(t *testing.T) {
	t.Parallel()
	r := newSlidingRig(t)
	r.fill(130, 130)
	r.advance(time.Minute)
	same(t, "admitted", r.admit(r.faulty, r.call(1)).Admitted, true)
	entries, _ := r.logItem()
	same(t, "entries", entries, 1)
}

// withOldItem sends the item with a failed condition that asks for it, as AWS documents.
type withOldItem struct{ next dynamodb.HTTPClient }

func (w withOldItem) Do(req *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(req.Body)
	through := network{next: w.next}
	resp, err := through.forward(req, body)
	if err != nil || resp.StatusCode != http.StatusBadRequest || !bytes.Contains(body, []byte(`"ReturnValuesOnConditionCheckFailure":"ALL_OLD"`)) {
		return resp, err
	}
	var get struct {
		TableName string
		Key       json.RawMessage
	}
	_ = json.Unmarshal(body, &get)
	body, _ = json.Marshal(get)
	req.Header.Set("X-Amz-Target", "DynamoDB_20120810.GetItem")
	if resp, err = through.forward(req, body); err != nil {
		return nil, err
	}
	found, err := io.ReadAll(resp.Body)
	return reply(http.StatusBadRequest, append([]byte(`{"__type":"com.amazonaws.dynamodb.v20120810#ConditionalCheckFailedException",`), found[1:]...)), err
}

func TestRequestsOfASlidingCall(t *testing.T) {
	t.Parallel()
	for name, reads := range map[string]int{"the item comes with the failure": 0, "the item has to be read": 1} {
		r := newSlidingRig(t)
		if reads == 0 {
			r.next = withOldItem{r.next}
		}
		expect := func(what string, want store.Admission, writes, reads int) {
			r.spoil("")
			same(t, name+": "+what, r.admit(r.faulty, r.call(1)), want)
			sent := r.counts()
			same(t, name+": writes and reads of "+what, []int{sent["UpdateItem"], sent["BatchGetItem"]}, []int{writes, reads})
		}
		expect("a call with room", store.Admission{Admitted: true}, 2, 0)
		expect("a refused call", store.Admission{Room: r.now().Add(time.Minute)}, 1, reads)
		r.advance(time.Minute)
		expect("a call that takes the place of another", store.Admission{Admitted: true}, 3, reads)
	}
}

func TestSlidingAdmissionUnderOneFault(t *testing.T) {
	t.Parallel()
	// The writes are: one that finds the log full, one that makes room and enters, and the counter's.
	for name, c := range map[string]struct {
		op      string
		faults  []fault
		halves  []int64
		updates int
	}{
		"first write throttled":    {"UpdateItem", []fault{throttle}, []int64{0, 0}, 1},
		"entry lost":               {"UpdateItem", []fault{none, lostRequest}, []int64{0, 0}, 2},
		"entry's reply lost":       {"UpdateItem", []fault{none, lostReply}, []int64{1, 0}, 2},
		"entry answered 500":       {"UpdateItem", []fault{none, serverError}, []int64{1, 0}, 2},
		"counter's write lost":     {"UpdateItem", []fault{none, none, lostRequest}, []int64{0, 0}, 4},
		"counter's reply lost":     {"UpdateItem", []fault{none, none, lostReply}, []int64{0, 1}, 4},
		"log's refund lost":        {"UpdateItem", []fault{none, none, throttle, lostRequest}, []int64{1, 0}, 4},
		"the log can't be read":    {"BatchGetItem", []fault{throttle, throttle, throttle, throttle}, []int64{0, 0}, 1},
		"its read is not answered": {"BatchGetItem", []fault{unprocessed, lostReply, lostReply, lostReply, lostReply}, []int64{0, 0}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newSlidingRig(t)
			r.fill(2, 2)
			r.advance(time.Minute)
			r.spoil(c.op, c.faults...)
			if answer, err := r.faulty.Admit(t.Context(), store.Record{}, r.call(2)); answer.Admitted || err == nil {
				t.Errorf("got %+v, %v", answer, err)
			}
			same(t, "log and counter", r.halves(), c.halves)
			same(t, "writes", r.counts()["UpdateItem"], c.updates)
		})
	}
}

func TestCallThatLosesTheRaceToMakeRoomLooksAgain(t *testing.T) {
	t.Parallel()
	for limit, admitted := range map[int64]bool{1: false, 2: true} {
		r := newSlidingRig(t)
		r.fill(int(limit), limit)
		r.advance(time.Minute)
		r.follow(func(op string, nth int) fault {
			if op == "UpdateItem" && nth == 1 {
				r.fill(1, limit)
			}
			return none
		})
		same(t, "admitted", r.admit(r.faulty, r.call(limit)).Admitted, admitted)
		same(t, "log and counter", r.halves(), []int64{limit, limit})
	}
}

func TestDamagedOrNewerLogAdmitsNothing(t *testing.T) {
	t.Parallel()
	for _, attribute := range []string{"n", "f"} {
		r := newSlidingRig(t)
		r.fill(1, 9)
		_, err := r.client.UpdateItem(t.Context(), &dynamodb.UpdateItemInput{
			TableName: &r.name, Key: r.logKey(), UpdateExpression: new("ADD " + attribute + " :one"),
			ExpressionAttributeValues: map[string]types.AttributeValue{":one": &types.AttributeValueMemberN{Value: "1"}},
		})
		ok(t, err)
		if answer, err := r.direct.Admit(t.Context(), store.Record{}, r.call(9)); answer.Admitted || err == nil {
			t.Errorf("with %s raised: got %+v, %v", attribute, answer, err)
		}
	}
}

func TestSlidingIsNeverOverUnderRandomFaults(t *testing.T) {
	t.Parallel()
	r := newSlidingRig(t)
	r.follow(func(op string, nth int) fault {
		if f := fault(rand.New(rand.NewPCG(uint64(len(op)), uint64(nth))).IntN(32)); f <= throttle && op == "UpdateItem" {
			return f
		}
		return none
	})
	const limit, roundsAMinute = 9, 3
	var passed [12]atomic.Int64
	var total int64
	for round := range passed {
		var running sync.WaitGroup
		for i := range 8 {
			running.Go(func() {
				c := r.call(limit)
				answer, _ := r.faulty.Admit(t.Context(), store.Record{}, c)
				if answer.Admitted && i%3 == 0 {
					_ = r.faulty.Settle(t.Context(), newRecord(), []store.Refund{{Counter: c[0].Counter, Amount: oneCall, Leaves: c[0].Leaves}})
				} else if answer.Admitted {
					passed[round].Add(1)
				}
			})
		}
		running.Wait()
		var recent int64
		for i := max(round-roundsAMinute+1, 0); i <= round; i++ {
			recent += passed[i].Load()
		}
		if logged := r.halves()[0]; recent > logged || logged > limit {
			t.Fatalf("round %d: %d calls passed a limit of %d in a minute, and the log has %d", round, recent, limit, logged)
		}
		total += passed[round].Load()
		r.advance(time.Minute / roundsAMinute)
	}
	if total <= limit {
		t.Errorf("only %d calls passed in four minutes", total)
	}
}
