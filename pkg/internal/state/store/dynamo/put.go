package dynamo

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

// errUnsure must not be ErrConflict, on which a caller makes its change again.
var errUnsure = errors.New("a reply from DynamoDB was lost and the item has changed since, so the write may or may not have been applied")

// Put implements store.Docs.
func (t *Table) Put(ctx context.Context, doc store.Doc) (store.Rev, error) {
	rev := port.NewRev()
	err := port.CheckDoc(doc)
	if err == nil {
		err = t.put(ctx, doc, rev)
	}
	if err != nil {
		return store.Absent, fmt.Errorf("storing a document: %w", err)
	}
	return rev, nil
}

// put also accepts its own new revision, so that a repeat after a lost reply
// succeeds.
func (t *Table) put(ctx context.Context, doc store.Doc, rev store.Rev) error {
	condition, values := t.hasRevision(doc.Rev)
	values[":new"] = revision(rev)
	return t.conditionally(ctx, func(ctx context.Context) error {
		_, err := t.client.PutItem(ctx, &dynamodb.PutItemInput{
			TableName: t.name, Item: docItem(doc, rev), ConditionExpression: aws.String("r = :new OR " + condition),
			ExpressionAttributeNames: ttlName(), ExpressionAttributeValues: values,
		})
		return err
	})
}

// Delete implements store.Docs.
func (t *Table) Delete(ctx context.Context, key store.Key, rev store.Rev) error {
	err := port.CheckKeys(key)
	if err == nil {
		err = t.delete(ctx, key, rev)
	}
	if err != nil {
		return fmt.Errorf("deleting a document: %w", err)
	}
	return nil
}

// delete stays unsure when a repeat finds the item gone: another caller may
// have removed it, and only one may be told that it did.
func (t *Table) delete(ctx context.Context, key store.Key, rev store.Rev) error {
	condition, values := t.hasRevision(rev)
	return t.conditionally(ctx, func(ctx context.Context) error {
		_, err := t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
			TableName: t.name, Key: keyItem(key), ConditionExpression: &condition,
			ExpressionAttributeNames: ttlName(), ExpressionAttributeValues: values,
		})
		return err
	})
}

// hasRevision is the condition that the stored revision is rev. TTL deletes
// days late, so expiry is part of it.
func (t *Table) hasRevision(rev store.Rev) (string, item) {
	values := item{":now": number(t.now().Unix()), ":f": number(store.Format)}
	if rev == store.Absent {
		return "attribute_not_exists(pk) OR (#ttl <= :now AND f <= :f)", values
	}
	values[":rev"] = revision(rev)
	return "r = :rev AND f <= :f AND (attribute_not_exists(#ttl) OR #ttl > :now)", values
}

func (t *Table) conditionally(ctx context.Context, send func(context.Context) error) error {
	unsure, err := t.repeat(ctx, send)
	switch {
	case !conditionFailed(err):
		return err
	case unsure:
		return errUnsure
	}
	return store.ErrConflict
}
