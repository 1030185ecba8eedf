package dynamo

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

const (
	maxQueryItems = 10_000
	// spareItems allows for uneven shards, and for bounds that are read and dropped.
	spareItems = 4
)

// List implements store.Docs.
func (t *Table) List(ctx context.Context, page store.Listing) ([]store.Doc, error) {
	if err := port.CheckListing(page); err != nil {
		return nil, err
	}
	r := &reader{
		table: t, partition: page.Partition, reverse: page.Reverse, size: page.Limit,
		low: bound{key: page.Prefix}, high: bound{key: port.PrefixEnd(page.Prefix)},
	}
	if page.After != "" {
		r.skipPast(page.After)
	}
	docs, err := merge(ctx, []*reader{r}, page.Limit)
	if err != nil {
		return nil, fmt.Errorf("listing documents: %w", err)
	}
	return docs, nil
}

// Records implements store.Calls. It asks each shard for a little more than
// its share of the page, and again only if that runs out.
func (t *Table) Records(ctx context.Context, span store.Span) ([]store.Record, error) {
	if err := port.CheckSpan(span); err != nil {
		return nil, err
	}
	share := span.Limit / store.Shards
	readers := make([]*reader, store.Shards)
	for shard := range readers {
		readers[shard] = &reader{
			table: t, partition: recordPartition(span.Tenant, shard), reverse: span.Reverse, size: share + share/4,
			low: bound{key: span.After, open: true}, high: bound{key: cmp.Or(span.Before, port.PrefixEnd("")), open: true},
		}
	}
	docs, err := merge(ctx, readers, span.Limit)
	if err != nil {
		return nil, fmt.Errorf("reading records: %w", err)
	}
	records := make([]store.Record, len(docs))
	for i, doc := range docs {
		records[i] = store.Record{Tenant: span.Tenant, ID: doc.Key.Sort, Body: doc.Body, Expires: doc.Expires}
	}
	return records, nil
}

// merge returns the first limit documents of the readers together.
func merge(ctx context.Context, readers []*reader, limit int) ([]store.Doc, error) {
	group, groupCtx := errgroup.WithContext(ctx)
	for _, r := range readers {
		group.Go(func() error { return r.fill(groupCtx) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var docs []store.Doc
	for len(docs) < limit {
		var first *reader
		for _, r := range readers {
			if err := r.fill(ctx); err != nil {
				return nil, err
			}
			if len(r.docs) > 0 && (first == nil || (r.docs[0].Key.Sort < first.docs[0].Key.Sort) != r.reverse) {
				first = r
			}
		}
		if first == nil {
			break
		}
		docs, first.docs = append(docs, first.docs[0]), first.docs[1:]
	}
	return docs, nil
}

// bound is one end of a range of sort keys. An open one excludes its key.
type bound struct {
	key  string
	open bool
}

// reader pages through a range of one partition by narrowing it, which needs
// no item to exist at the cursor.
type reader struct {
	table     *Table
	partition string
	low, high bound
	reverse   bool
	size      int

	docs []store.Doc
	done bool
}

func (r *reader) skipPast(key string) {
	switch {
	case r.reverse && key <= r.high.key:
		r.high = bound{key: key, open: true}
	case !r.reverse && key >= r.low.key:
		r.low = bound{key: key, open: true}
	}
}

// fill reads on until it holds a document or the range is exhausted.
func (r *reader) fill(ctx context.Context) error {
	for len(r.docs) == 0 && !r.done && r.low.key <= r.high.key {
		var out *dynamodb.QueryOutput
		_, err := r.table.repeat(ctx, func(ctx context.Context) (err error) {
			out, err = r.table.client.Query(ctx, r.query())
			return err
		})
		if err != nil {
			return err
		}
		if err := r.keep(out.Items); err != nil {
			return err
		}
		r.done = len(out.LastEvaluatedKey) == 0
		if !r.done {
			r.skipPast(textOf(out.LastEvaluatedKey, attrSort))
		}
		if len(r.docs) == 0 {
			// TTL may be days behind, so a run of expired items can be long.
			r.size = 4 * (min(r.size, maxQueryItems) + 1)
		}
	}
	return nil
}

// query includes both bounds, as a key condition with two must.
func (r *reader) query() *dynamodb.QueryInput {
	condition, values := "pk = :pk AND sk <= :high", item{":pk": text(r.partition), ":high": text(r.high.key)}
	if r.low.key != "" {
		condition, values[":low"] = "pk = :pk AND sk BETWEEN :low AND :high", text(r.low.key)
	}
	return &dynamodb.QueryInput{
		TableName: r.table.name, KeyConditionExpression: &condition, ExpressionAttributeValues: values,
		ConsistentRead: aws.Bool(true), ScanIndexForward: aws.Bool(!r.reverse),
		Limit: aws.Int32(int32(min(r.size, maxQueryItems) + spareItems)),
	}
}

func (r *reader) keep(items []item) error {
	for _, it := range items {
		doc, err := r.table.docOf(it)
		if err != nil {
			return err
		}
		excluded := bound{key: doc.Key.Sort, open: true}
		if doc.Rev != store.Absent && excluded != r.low && excluded != r.high {
			r.docs = append(r.docs, doc)
		}
	}
	return nil
}
