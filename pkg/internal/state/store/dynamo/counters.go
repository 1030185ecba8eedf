package dynamo

import (
	"context"
	"errors"
	"fmt"
	"time"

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

// taken is what DynamoDB has acknowledged of a charge. It is whole once it is in the counter.
type taken struct {
	inLog, inCounter bool
	// room is set if the log refused.
	room time.Time
}

func (t *Table) charge(ctx context.Context, c store.Charge) (result taken, err error) {
	switch {
	case c.Amount > c.Max:
		// The conditions alone would admit any amount to a new counter.
	case c.Counter.Log != "":
		result, err = t.chargeSliding(ctx, c)
	default:
		result.inCounter, err = t.chargeCounter(ctx, c)
	}
	return result, err
}

// chargeCounter reports whether the charge was acknowledged.
func (t *Table) chargeCounter(ctx context.Context, c store.Charge) (bool, error) {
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
	old, applied, err := t.updateOnce(ctx, counterKey(c.Counter), update)
	if c.Owner != "" && (err != nil || applied && old[attrOwned] == nil) {
		t.noteOwner(ctx, c)
	}
	return applied, err
}

// undo refunds what was taken of a charge.
func (t *Table) undo(ctx context.Context, c store.Charge, charged taken) error {
	refund := store.Refund{Counter: c.Counter, Amount: c.Amount, Leaves: c.Leaves}
	switch {
	case charged.inCounter:
		return t.refund(ctx, refund)
	case charged.inLog:
		return t.refundLog(ctx, refund)
	}
	return nil
}

func (t *Table) refund(ctx context.Context, r store.Refund) error {
	if r.Counter.Log != "" {
		return t.refundSliding(ctx, r)
	}
	return t.refundCounter(ctx, r)
}

func (t *Table) refundCounter(ctx context.Context, r store.Refund) error {
	if r.Amount == 0 {
		return nil
	}
	_, _, err := t.updateOnce(ctx, counterKey(r.Counter), &dynamodb.UpdateItemInput{
		UpdateExpression:          aws.String("ADD n :back"),
		ConditionExpression:       aws.String("n >= :amount AND f <= :f"),
		ExpressionAttributeValues: item{":f": number(store.Format), ":amount": number(r.Amount), ":back": number(-r.Amount)},
	})
	return err
}

// updateOnce returns the item only as far as the update asks for it.
func (t *Table) updateOnce(ctx context.Context, key store.Key, update *dynamodb.UpdateItemInput) (it item, applied bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	update.TableName, update.Key = t.name, keyItem(key)
	out, err := t.client.UpdateItem(ctx, update)
	var failed *types.ConditionalCheckFailedException
	switch {
	case errors.As(err, &failed):
		return failed.Item, false, nil
	case err != nil:
		return nil, false, err
	}
	return out.Attributes, true, nil
}

// Used implements store.Calls.
func (t *Table) Used(ctx context.Context, counters []store.Counter) ([]int64, error) {
	keys := make([]store.Key, 0, len(counters))
	for _, counter := range counters {
		keys = append(keys, counterKey(counter))
		if counter.Log != "" {
			keys = append(keys, logKey(counter))
		}
	}
	items, err := t.items(ctx, keys)
	if err != nil {
		return nil, fmt.Errorf("reading counters: %w", err)
	}
	used := make([]int64, len(counters))
	for i, counter := range counters {
		log, err := logOf(items[logKey(counter)], t.now())
		if it := items[counterKey(counter)]; it != nil && err == nil {
			used[i], err = numberOf(it, attrUsed)
			err = errors.Join(checkFormat(it), err)
		}
		if err != nil {
			return nil, fmt.Errorf("reading counters: %w", err)
		}
		used[i] = max(used[i], log.live.Total())
	}
	return used, nil
}
