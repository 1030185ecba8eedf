package archive

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// ReadPart visits each line of a part. A line is valid only during its
// visit, and to be trusted only once ReadPart has returned nil.
func (a Archive) ReadPart(ctx context.Context, name string, visit func(line []byte) error) error {
	return a.readBlob(ctx, name, partSuffix, func(r io.Reader) error {
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return err
		}
		lines := bufio.NewScanner(unzipped)
		lines.Buffer(nil, store.MaxBody+1)
		for n := 1; lines.Scan(); n++ {
			if n > partRecords {
				return fmt.Errorf("blob %s has more than %d records", name, partRecords)
			}
			if err := visit(lines.Bytes()); err != nil {
				return err
			}
		}
		return lines.Err()
	})
}

// Select returns the records of span, whose Before is not empty, from a period's
// parts. It opens only the parts that it needs.
func (a Archive) Select(ctx context.Context, parts []Part, span store.Span) ([]store.Record, error) {
	inOrder := slices.All(parts)
	if span.Reverse {
		inOrder = slices.Backward(parts)
	}
	var records []store.Record
	for _, part := range inOrder {
		if len(records) < span.Limit && part.Last > span.After && part.First < span.Before {
			found, err := a.SelectPart(ctx, part.Key, span)
			if err != nil {
				return nil, err
			}
			records = append(records, found...)
		}
	}
	return records[:min(len(records), span.Limit)], nil
}

// SelectPart returns a part's share of span, holding no more than a page of it.
func (a Archive) SelectPart(ctx context.Context, part string, span store.Span) ([]store.Record, error) {
	var records []store.Record
	err := a.ReadPart(ctx, part, func(line []byte) error {
		if len(records) == span.Limit && !span.Reverse {
			return nil
		}
		var head struct {
			ID string `json:"id"`
		}
		if err := json.Unmarshal(line, &head); err != nil || head.ID <= span.After || head.ID >= span.Before {
			return err
		}
		if len(records) == span.Limit {
			records = records[1:]
		}
		records = append(records, store.Record{Tenant: span.Tenant, ID: head.ID, Body: bytes.Clone(line)})
		return nil
	})
	if span.Reverse {
		slices.Reverse(records)
	}
	return records, err
}
