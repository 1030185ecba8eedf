package dynamo_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func key(sort string) store.Key { return store.Key{Partition: "p", Sort: sort} }

func (r *rig) create(t *testing.T, sort string) store.Doc {
	t.Helper()
	doc := store.Doc{Key: key(sort), Body: []byte(sort)}
	var err error
	doc.Rev, err = r.direct.Put(t.Context(), doc)
	ok(t, err)
	return doc
}

func TestPutOutlivesALostReply(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	doc := store.Doc{Key: key("a")}
	for _, f := range []fault{lostReply, serverError, lostRequest, throttle} {
		r.spoil("PutItem", f)
		doc.Body = []byte{byte(f)}
		var err error
		doc.Rev, err = r.faulty.Put(t.Context(), doc)
		ok(t, err)
		stored, err := r.direct.Get(t.Context(), doc.Key)
		ok(t, err)
		same(t, "stored", stored, []store.Doc{doc})
		same(t, "requests", r.counts(), map[string]int{"PutItem": 2})
	}
}

func TestConflictMeansCertainlyNotApplied(t *testing.T) {
	t.Parallel()
	r := newRig(t)

	// Another writer builds on the write whose reply was lost.
	doc := r.create(t, "overtaken")
	r.follow(func(_ string, nth int) fault {
		if nth == 0 {
			return lostReply
		}
		docs, err := r.direct.Get(t.Context(), doc.Key)
		ok(t, err)
		_, err = r.direct.Put(t.Context(), docs[0])
		ok(t, err)
		return none
	})
	if _, err := r.faulty.Put(t.Context(), doc); err == nil || errors.Is(err, store.ErrConflict) {
		t.Errorf("a Put that was applied: %v, want an error that is no conflict", err)
	}

	r.spoil("PutItem", throttle)
	if _, err := r.faulty.Put(t.Context(), doc); !errors.Is(err, store.ErrConflict) {
		t.Errorf("a stale Put that was only throttled: %v, want a conflict", err)
	}

	doc = r.create(t, "deleted")
	r.spoil("DeleteItem", lostReply)
	if err := r.faulty.Delete(t.Context(), doc.Key, doc.Rev); err == nil || errors.Is(err, store.ErrConflict) {
		t.Errorf("a Delete that was applied: %v, want an error that is no conflict", err)
	}
}

func TestUnprocessedKeyIsNeverTakenForAbsent(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	want := []store.Doc{r.create(t, "a"), {Key: key("b")}, r.create(t, "c")}
	for _, faults := range [][]fault{nil, {allButOne, unprocessed, throttle, allButOne}} {
		r.spoil("BatchGetItem", faults...)
		got, err := r.faulty.Get(t.Context(), key("a"), key("b"), key("c"))
		ok(t, err)
		same(t, "documents", got, want)
		same(t, "requests", r.counts(), map[string]int{"BatchGetItem": len(faults) + 1})
		for _, body := range r.bodies {
			same(t, "consistent", strings.Contains(string(body), `"ConsistentRead":true`), true)
		}
	}
	r.follow(func(string, int) fault { return unprocessed })
	if got, err := r.faulty.Get(t.Context(), key("a")); err == nil {
		t.Errorf("got %v from a table that processes nothing", got)
	}
}

func TestNewerFormatIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	newer := func(pk, sk string) {
		_, err := r.client.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: &r.name, Item: map[string]types.AttributeValue{
			"pk": &types.AttributeValueMemberS{Value: pk}, "sk": &types.AttributeValueMemberS{Value: sk},
			"f": &types.AttributeValueMemberN{Value: "2"}, "r": &types.AttributeValueMemberS{Value: "7"}, "n": &types.AttributeValueMemberN{Value: "0"},
		}})
		ok(t, err)
	}
	newer("p", "a")
	newer("t#record#0", "0")
	newer("t#count#a", "count")

	_, putErr := r.direct.Put(t.Context(), store.Doc{Key: key("a"), Rev: 7})
	answer, _ := r.direct.Admit(t.Context(), store.Record{}, limits(9))
	if putErr == nil || r.direct.Delete(t.Context(), key("a"), 7) == nil || answer.Admitted {
		t.Error("a newer item was changed")
	}
	errs := map[string]error{"Settle": r.direct.Settle(t.Context(), store.Record{Tenant: "t", ID: "0"}, nil)}
	_, errs["Get"] = r.direct.Get(t.Context(), key("a"))
	_, errs["List"] = r.direct.List(t.Context(), store.Listing{Partition: "p", Limit: 1})
	_, errs["Records"] = r.direct.Records(t.Context(), store.Span{Tenant: "t", Limit: 1})
	_, errs["Used"] = r.direct.Used(t.Context(), []store.Counter{limits(9)[0].Counter})
	for op, err := range errs {
		if !errors.Is(err, store.ErrNewerFormat) {
			t.Errorf("%s: %v, want ErrNewerFormat", op, err)
		}
	}
}
