package dynamo

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

const deletesAtOnce = 16

// ownersPartition lists a tenant's counters by owner, since nothing else could find
// them. Its name is that of a counter, so that the gateway's role may update it.
func ownersPartition(tenant string) string { return tenant + "#count#/owners" }

// noteOwner lists a counter under its owner. If that fails, the counter is never deleted.
func (t *Table) noteOwner(ctx context.Context, c store.Charge) {
	_, _ = t.repeat(ctx, func(ctx context.Context) error {
		_, err := t.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
			TableName: t.name, Key: keyItem(store.Key{Partition: ownersPartition(c.Counter.Tenant), Sort: c.Owner + c.Counter.Name}),
			UpdateExpression:          aws.String("SET f = :f, r = :r"),
			ConditionExpression:       aws.String("attribute_not_exists(pk)"),
			ExpressionAttributeValues: item{":f": number(store.Format), ":r": revision(port.NewRev())},
		})
		return err
	})
}

// Forget implements store.Calls.
func (t *Table) Forget(ctx context.Context, tenant, owner string, limit int) (more bool, err error) {
	if err := port.CheckForget(tenant, owner, limit); err != nil {
		return false, err
	}
	notes, err := t.List(ctx, store.Listing{Partition: ownersPartition(tenant), Prefix: owner, Limit: limit})
	var group errgroup.Group
	group.SetLimit(deletesAtOnce)
	for _, note := range notes {
		group.Go(func() error {
			name := note.Key.Sort[strings.LastIndexByte(note.Key.Sort, '/')+1:]
			if err := t.erase(ctx, counterKey(store.Counter{Tenant: tenant, Name: name})); err != nil {
				return err
			}
			return t.erase(ctx, note.Key)
		})
	}
	if err == nil {
		err = group.Wait()
	}
	if err != nil {
		return false, fmt.Errorf("deleting counters: %w", err)
	}
	return len(notes) == limit, nil
}

// erase deletes an item, if there is one.
func (t *Table) erase(ctx context.Context, key store.Key) error {
	_, err := t.repeat(ctx, func(ctx context.Context) error {
		_, err := t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
			TableName: t.name, Key: keyItem(key), ConditionExpression: aws.String("attribute_not_exists(pk) OR f <= :f"),
			ExpressionAttributeValues: item{":f": number(store.Format)},
		})
		return err
	})
	if conditionFailed(err) {
		return store.ErrNewerFormat
	}
	return err
}
