package dynamo

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

// counterKey gives each counter a partition, so that busy ones do not share
// one's throughput.
func counterKey(c store.Counter) store.Key {
	return store.Key{Partition: c.Tenant + "#count#" + c.Name, Sort: "count"}
}

// charge reports whether the charge was acknowledged.
func (t *Table) charge(ctx context.Context, c store.Charge) (bool, error) {
	// The condition alone would admit any amount to a new counter.
	if c.Amount > c.Max {
		return false, nil
	}
	update := &dynamodb.UpdateItemInput{
		ConditionExpression:       aws.String("attribute_not_exists(pk) OR (n <= :room AND f <= :f)"),
		ExpressionAttributeValues: item{":f": number(store.Format), ":amount": number(c.Amount), ":room": number(c.Max - c.Amount)},
	}
	set := "SET f = :f"
	if !c.Expires.IsZero() {
		set += ", #ttl = :ttl"
		update.ExpressionAttributeNames = ttlName()
		update.ExpressionAttributeValues[":ttl"] = number(port.Seconds(c.Expires))
	}
	if c.Owner != "" {
		// The old item shows whether an earlier charge has listed the counter.
		set += ", o = :f"
		update.ReturnValues = types.ReturnValueAllOld
	}
	update.UpdateExpression = aws.String(set + " ADD n :amount")
	old, applied, err := t.updateOnce(ctx, c.Counter, update)
	if c.Owner != "" && (err != nil || applied && old[attrOwned] == nil) {
		t.noteOwner(ctx, c)
	}
	return applied, err
}

func (t *Table) refund(ctx context.Context, r store.Refund) error {
	if r.Amount == 0 {
		return nil
	}
	_, _, err := t.updateOnce(ctx, r.Counter, &dynamodb.UpdateItemInput{
		UpdateExpression:          aws.String("ADD n :back"),
		ConditionExpression:       aws.String("n >= :amount AND f <= :f"),
		ExpressionAttributeValues: item{":f": number(store.Format), ":amount": number(r.Amount), ":back": number(-r.Amount)},
	})
	return err
}

func (t *Table) updateOnce(ctx context.Context, c store.Counter, update *dynamodb.UpdateItemInput) (old item, applied bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	update.TableName, update.Key = t.name, keyItem(counterKey(c))
	out, err := t.client.UpdateItem(ctx, update)
	switch {
	case conditionFailed(err):
		return nil, false, nil
	case err != nil:
		return nil, false, err
	}
	return out.Attributes, true, nil
}

// Used implements store.Calls.
func (t *Table) Used(ctx context.Context, counters []store.Counter) ([]int64, error) {
	keys := make([]store.Key, len(counters))
	for i, counter := range counters {
		keys[i] = counterKey(counter)
	}
	items, err := t.items(ctx, keys)
	if err != nil {
		return nil, fmt.Errorf("reading counters: %w", err)
	}
	used := make([]int64, len(counters))
	for i, key := range keys {
		if it := items[key]; it != nil {
			used[i], err = numberOf(it, attrUsed)
			if err := errors.Join(checkFormat(it), err); err != nil {
				return nil, fmt.Errorf("reading counters: %w", err)
			}
		}
	}
	return used, nil
}
