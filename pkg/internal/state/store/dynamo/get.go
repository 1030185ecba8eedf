package dynamo

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

const maxBatchKeys = 100

// Get implements store.Docs.
func (t *Table) Get(ctx context.Context, keys ...store.Key) ([]store.Doc, error) {
	items, err := t.items(ctx, keys)
	if err != nil {
		return nil, fmt.Errorf("reading documents: %w", err)
	}
	docs := make([]store.Doc, len(keys))
	for i, key := range keys {
		if items[key] == nil {
			docs[i].Key = key
		} else if docs[i], err = t.docOf(items[key]); err != nil {
			return nil, fmt.Errorf("reading documents: %w", err)
		}
	}
	return docs, nil
}

// items maps each key to its item, or to nil where DynamoDB said it has none.
func (t *Table) items(ctx context.Context, keys []store.Key) (map[store.Key]item, error) {
	if err := port.CheckKeys(keys...); err != nil {
		return nil, err
	}
	found := make(map[store.Key]item, len(keys))
	var distinct []item
	for _, key := range keys {
		if _, seen := found[key]; !seen {
			found[key] = nil
			distinct = append(distinct, keyItem(key))
		}
	}
	for batch := range slices.Chunk(distinct, maxBatchKeys) {
		if err := t.readBatch(ctx, batch, found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// readBatch asks until no key is unprocessed: such a key is not an absent one.
func (t *Table) readBatch(ctx context.Context, keys []item, found map[store.Key]item) error {
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	for stalls := 0; stalls < maxAttempts; {
		var out *dynamodb.BatchGetItemOutput
		_, err := t.repeat(ctx, func(ctx context.Context) (err error) {
			out, err = t.client.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{
				RequestItems: map[string]types.KeysAndAttributes{*t.name: {Keys: keys, ConsistentRead: aws.Bool(true)}},
			})
			return err
		})
		if err != nil {
			return err
		}
		// The reply may name the table otherwise than the request, by name or ARN.
		var left []item
		for _, unprocessed := range out.UnprocessedKeys {
			left = append(left, unprocessed.Keys...)
		}
		for _, items := range out.Responses {
			for _, it := range items {
				found[keyOf(it)] = it
			}
		}
		if len(left) == 0 {
			return nil
		}
		if len(left) == len(keys) {
			stalls++
		}
		keys = left
		if err := pause(ctx, stalls); err != nil {
			return err
		}
	}
	return fmt.Errorf("DynamoDB keeps leaving %d keys unprocessed", len(keys))
}
