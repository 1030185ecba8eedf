package dynamo_test

import (
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func markName(name string) store.Counter { return store.Counter{Tenant: "t", Name: name} }

func inAnHour() store.Mark {
	return store.Mark{Until: time.Now().Add(time.Hour).Truncate(time.Millisecond)}
}

// gather answers no request before so many have been sent.
func (n *network) gather(requests int) {
	var all sync.WaitGroup
	all.Add(requests)
	n.follow(func(string, int) fault {
		all.Done()
		all.Wait()
		return none
	})
}

func TestMarksTakeOneRoundTrip(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	query := store.MarkQuery{Name: markName("seen")}
	changes := []store.MarkChange{{Name: query.Name, Set: map[string]store.Mark{}, Watch: true}}
	for i := range 100 {
		query.Values = append(query.Values, strconv.Itoa(i))
		changes[0].Set[query.Values[i]] = inAnHour()
	}
	for i := range 16 {
		changes = append(changes, store.MarkChange{Name: markName(strconv.Itoa(i)), Raise: true, Owner: "/"})
	}
	r.gather(133)
	_, err := r.faulty.ChangeMarks(t.Context(), changes)
	ok(t, err)
	same(t, "requests to change", r.counts(), map[string]int{"UpdateItem": 132, "BatchGetItem": 1})

	r.gather(2)
	_, err = r.faulty.ReadMarks(t.Context(), []store.MarkQuery{query})
	ok(t, err)
	same(t, "requests to read", r.counts(), map[string]int{"BatchGetItem": 2})
}

func TestMarksUnderFaults(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		faults []fault
		made   bool
	}{
		"reply lost":    {[]fault{lostReply}, true},
		"answered 500":  {[]fault{serverError, lostReply}, true},
		"request lost":  {[]fault{lostRequest, throttle}, true},
		"never applied": {[]fault{throttle, lostRequest, throttle, throttle}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, mark := newRig(t), inAnHour()
			r.spoil("UpdateItem", c.faults...)
			_, setErr := r.faulty.ChangeMarks(t.Context(), []store.MarkChange{{Name: markName("a"), Set: map[string]store.Mark{"x": mark}}})
			r.spoil("UpdateItem", c.faults...)
			raised, raiseErr := r.faulty.ChangeMarks(t.Context(), []store.MarkChange{{Name: markName("a"), Raise: true}})
			same(t, "acknowledged", []bool{setErr == nil, raiseErr == nil}, []bool{c.made, c.made})

			want := store.MarkAnswer{Marks: make([]store.Mark, 1)}
			if c.made {
				want = store.MarkAnswer{Generation: 1, Marks: []store.Mark{mark}}
				same(t, "the generation that was told", raised, []int64{1})
			}
			answers, err := r.direct.ReadMarks(t.Context(), []store.MarkQuery{{Name: markName("a"), Values: []string{"x"}}})
			ok(t, err)
			same(t, "stored", answers[0], want)
		})
	}
}

func TestUnreadMarkIsNotAnAbsentOne(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.follow(func(op string, _ int) fault {
		if op == "BatchGetItem" {
			return unprocessed
		}
		return none
	})
	_, readErr := r.faulty.ReadMarks(t.Context(), []store.MarkQuery{{Name: markName("a")}})
	_, watchErr := r.faulty.ChangeMarks(t.Context(), []store.MarkChange{{Name: markName("a"), Watch: true}})
	if readErr == nil || watchErr == nil {
		t.Errorf("read: %v; watched: %v", readErr, watchErr)
	}
}

func TestNewerMarksAreRefusedAndUnchanged(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, partition := range []string{"t#count#a", "t#count#b.x"} {
		_, err := r.client.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: &r.name, Item: map[string]types.AttributeValue{
			"pk": &types.AttributeValueMemberS{Value: partition}, "sk": &types.AttributeValueMemberS{Value: "count"},
			"f": &types.AttributeValueMemberN{Value: "2"}, "r": &types.AttributeValueMemberS{Value: "7"},
			"g": &types.AttributeValueMemberN{Value: "0"}, "u": &types.AttributeValueMemberN{Value: "1"},
		}})
		ok(t, err)
	}
	// Only DynamoDB itself sends the item with a failed condition, so an emulator may take this for kept.
	_, _ = r.direct.ChangeMarks(t.Context(), []store.MarkChange{{Name: markName("b"), Set: map[string]store.Mark{"x": inAnHour()}}})
	errs := map[string]error{}
	_, errs["a raise"] = r.direct.ChangeMarks(t.Context(), []store.MarkChange{{Name: markName("a"), Raise: true}})
	_, errs["a generation"] = r.direct.ReadMarks(t.Context(), []store.MarkQuery{{Name: markName("a")}})
	_, errs["a mark"] = r.direct.ReadMarks(t.Context(), []store.MarkQuery{{Name: markName("b"), Values: []string{"x"}}})
	for what, err := range errs {
		if !errors.Is(err, store.ErrNewerFormat) {
			t.Errorf("%s: %v, want ErrNewerFormat", what, err)
		}
	}
}
