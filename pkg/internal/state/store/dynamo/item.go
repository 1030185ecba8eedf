package dynamo

import (
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

// Names are short because they count towards the kilobyte of a write unit.
// Expressions spell them out, except ttl, which is a reserved word.
const (
	attrPartition = "pk"
	attrSort      = "sk"
	attrExpires   = "ttl"
	attrFormat    = "f"
	attrRev       = "r"
	attrBody      = "b"
	attrUsed      = "n"
	attrOwned     = "o"
	revBase       = 36
)

type item = map[string]types.AttributeValue

func ttlName() map[string]string { return map[string]string{"#ttl": attrExpires} }

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func number(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func revision(rev store.Rev) types.AttributeValue {
	return text(strconv.FormatUint(uint64(rev), revBase))
}

func keyItem(key store.Key) item {
	return item{attrPartition: text(key.Partition), attrSort: text(key.Sort)}
}

func docItem(doc store.Doc, rev store.Rev) item {
	it := keyItem(doc.Key)
	it[attrFormat] = number(store.Format)
	it[attrRev] = revision(rev)
	if len(doc.Body) > 0 {
		it[attrBody] = &types.AttributeValueMemberB{Value: doc.Body}
	}
	if !doc.Expires.IsZero() {
		it[attrExpires] = number(port.Seconds(doc.Expires))
	}
	return it
}

func textOf(it item, name string) string {
	if s, ok := it[name].(*types.AttributeValueMemberS); ok {
		return s.Value
	}
	return ""
}

func keyOf(it item) store.Key {
	return store.Key{Partition: textOf(it, attrPartition), Sort: textOf(it, attrSort)}
}

func numberOf(it item, name string) (int64, error) {
	if n, ok := it[name].(*types.AttributeValueMemberN); ok {
		if value, err := strconv.ParseInt(n.Value, 10, 64); err == nil {
			return value, nil
		}
	}
	return 0, damaged(it, name)
}

func damaged(it item, name string) error {
	return fmt.Errorf("item %q has no valid attribute %q", keyOf(it), name)
}

func checkFormat(it item) error {
	format, err := numberOf(it, attrFormat)
	if format > store.Format {
		return fmt.Errorf("item %q has format %d: %w", keyOf(it), format, store.ErrNewerFormat)
	}
	return err
}

// docOf reads an item. One that has expired has the revision Absent.
func (t *Table) docOf(it item) (store.Doc, error) {
	if err := checkFormat(it); err != nil {
		return store.Doc{}, err
	}
	rev, err := strconv.ParseUint(textOf(it, attrRev), revBase, 64)
	if err != nil {
		return store.Doc{}, damaged(it, attrRev)
	}
	doc := store.Doc{Key: keyOf(it), Rev: store.Rev(rev)}
	if body, ok := it[attrBody].(*types.AttributeValueMemberB); ok {
		doc.Body = body.Value
	}
	if _, ok := it[attrExpires]; ok {
		seconds, err := numberOf(it, attrExpires)
		if err != nil {
			return store.Doc{}, err
		}
		doc.Expires = port.Time(seconds)
	}
	if port.Expired(doc.Expires, t.now()) {
		return store.Doc{Key: doc.Key}, nil
	}
	return doc, nil
}
