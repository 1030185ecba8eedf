package dynamo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

const (
	attrGeneration = "g"
	attrUntil      = "u"
	attrSpelling   = "v"

	// marksAtOnce bounds the requests in flight, each of which takes a connection.
	// A function may have 1,024 files open.
	marksAtOnce = 256
)

// markKey gives each value a partition. The name's own is that of its generation.
func markKey(name store.Counter, value string) store.Key {
	return counterKey(store.Counter{Tenant: name.Tenant, Name: name.Name + "." + value})
}

// ReadMarks implements store.Marks.
func (t *Table) ReadMarks(ctx context.Context, queries []store.MarkQuery) ([]store.MarkAnswer, error) {
	answers, err := t.readMarks(ctx, queries)
	if err != nil {
		return nil, fmt.Errorf("reading marks: %w", err)
	}
	return answers, nil
}

func (t *Table) readMarks(ctx context.Context, queries []store.MarkQuery) ([]store.MarkAnswer, error) {
	if err := port.CheckMarkQueries(queries); err != nil {
		return nil, err
	}
	var keys []store.Key
	for _, query := range queries {
		keys = append(keys, counterKey(query.Name))
		for _, value := range query.Values {
			keys = append(keys, markKey(query.Name, value))
		}
	}
	items, err := t.itemsTogether(ctx, keys)
	if err != nil {
		return nil, err
	}
	answers := make([]store.MarkAnswer, len(queries))
	for i, query := range queries {
		answers[i].Marks = make([]store.Mark, len(query.Values))
		if answers[i].Generation, err = generationOf(items[counterKey(query.Name)]); err != nil {
			return nil, err
		}
		for j, value := range query.Values {
			if answers[i].Marks[j], err = markOf(items[markKey(query.Name, value)]); err != nil {
				return nil, err
			}
		}
	}
	return answers, nil
}

// itemsTogether is items in one round trip, however many batches the keys fill.
func (t *Table) itemsTogether(ctx context.Context, keys []store.Key) (map[store.Key]item, error) {
	all := make(map[store.Key]item, len(keys))
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(marksAtOnce)
	for start := 0; start < len(keys); start += maxBatchKeys {
		group.Go(func() error {
			items, err := t.items(ctx, keys[start:min(start+maxBatchKeys, len(keys))])
			mu.Lock()
			defer mu.Unlock()
			maps.Copy(all, items)
			return err
		})
	}
	return all, group.Wait()
}

func generationOf(it item) (int64, error) {
	if it == nil {
		return 0, nil
	}
	if err := checkFormat(it); err != nil {
		return 0, err
	}
	return numberOf(it, attrGeneration)
}

func markOf(it item) (store.Mark, error) {
	generation, err := generationOf(it)
	if it == nil || err != nil {
		return store.Mark{}, err
	}
	until, err := numberOf(it, attrUntil)
	if err != nil {
		return store.Mark{}, err
	}
	spelling, err := strconv.ParseInt(textOf(it, attrSpelling), revBase, 64)
	if err != nil {
		return store.Mark{}, damaged(it, attrSpelling)
	}
	return store.Mark{Generation: generation, Until: time.UnixMilli(until).UTC(), Spelling: spelling}, nil
}

// ChangeMarks implements store.Marks.
func (t *Table) ChangeMarks(ctx context.Context, changes []store.MarkChange) ([]int64, error) {
	if err := port.CheckMarkChanges(changes); err != nil {
		return nil, fmt.Errorf("changing marks: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), t.patience)
	defer cancel()
	generations := make([]int64, len(changes))
	var group errgroup.Group
	group.SetLimit(marksAtOnce)
	group.Go(func() error { return t.watch(ctx, changes, generations) })
	for i, change := range changes {
		if change.Raise {
			group.Go(func() (err error) {
				generations[i], err = t.raise(ctx, change.Name)
				return err
			})
		}
		if change.Raise && change.Owner != "" {
			group.Go(func() error {
				t.noteOwner(ctx, store.Charge{Counter: change.Name, Owner: change.Owner})
				return nil
			})
		}
		for value, mark := range change.Set {
			group.Go(func() error { return t.setMark(ctx, markKey(change.Name, value), mark) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("changing marks: %w", err)
	}
	return generations, nil
}

// watch fills in the generations of the changes that ask for that.
func (t *Table) watch(ctx context.Context, changes []store.MarkChange, generations []int64) error {
	var keys []store.Key
	for _, change := range changes {
		if change.Watch {
			keys = append(keys, counterKey(change.Name))
		}
	}
	items, err := t.itemsTogether(ctx, keys)
	for i, change := range changes {
		if change.Watch && err == nil {
			generations[i], err = generationOf(items[counterKey(change.Name)])
		}
	}
	return err
}

// raise leaves a revision with the generation. So a second copy of the request, be it a repeat or
// one that was held up, adds nothing and clears no later mark, unless another raise came between.
func (t *Table) raise(ctx context.Context, name store.Counter) (int64, error) {
	key := counterKey(name)
	raised, err := t.updateRepeating(ctx, key, dynamodb.UpdateItemInput{
		UpdateExpression:          aws.String("SET f = :f, r = :r ADD g :one"),
		ConditionExpression:       aws.String("attribute_not_exists(pk) OR (r <> :r AND f <= :f)"),
		ExpressionAttributeValues: item{":f": number(store.Format), ":r": revision(port.NewRev()), ":one": number(1)},
		ReturnValues:              types.ReturnValueAllNew,
	})
	if conditionFailed(err) {
		var items map[store.Key]item
		items, err = t.items(ctx, []store.Key{key})
		raised = items[key]
	}
	if err != nil {
		return 0, err
	}
	if raised == nil {
		return 0, damaged(keyItem(key), attrGeneration)
	}
	return generationOf(raised)
}

// setMark has succeeded too where the stored mark is the later one.
func (t *Table) setMark(ctx context.Context, key store.Key, mark store.Mark) error {
	_, err := t.updateRepeating(ctx, key, dynamodb.UpdateItemInput{
		UpdateExpression:         aws.String("SET f = :f, g = :g, u = :u, v = :v, #ttl = :ttl"),
		ConditionExpression:      aws.String("attribute_not_exists(pk) OR (f <= :f AND (g < :g OR (g = :g AND u < :u)))"),
		ExpressionAttributeNames: ttlName(),
		ExpressionAttributeValues: item{
			":f": number(store.Format), ":g": number(mark.Generation), ":u": number(mark.Until.UnixMilli()),
			":v": text(strconv.FormatInt(mark.Spelling, revBase)), ":ttl": number(port.MarkExpiry(mark)),
		},
		ReturnValuesOnConditionCheckFailure: types.ReturnValuesOnConditionCheckFailureAllOld,
	})
	if refusal, ok := errors.AsType[*types.ConditionalCheckFailedException](err); ok {
		_, err = markOf(refusal.Item)
	}
	return err
}

// updateRepeating makes an update that is safe to send again, and returns the item as it asks.
func (t *Table) updateRepeating(ctx context.Context, key store.Key, update dynamodb.UpdateItemInput) (it item, err error) {
	update.TableName, update.Key = t.name, keyItem(key)
	_, err = t.repeat(ctx, func(ctx context.Context) error {
		out, err := t.client.UpdateItem(ctx, &update)
		if err == nil {
			it = out.Attributes
		}
		return err
	})
	return it, err
}
