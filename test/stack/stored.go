package stack

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Stored returns all that the table and the bucket hold: each item under
// "table/PK/SK", with its values as raw bytes, and each object under "bucket/KEY".
func (s *Stack) Stored(ctx context.Context) (map[string][]byte, error) {
	s.Settle()
	stored := map[string][]byte{}
	for pages := dynamodb.NewScanPaginator(s.DynamoDB, &dynamodb.ScanInput{TableName: &s.Table}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			stored[fmt.Sprintf("table/%s/%s", flatten(item["pk"]), flatten(item["sk"]))] = flatten(&types.AttributeValueMemberM{Value: item})
		}
	}
	for pages := s3.NewListObjectsV2Paginator(s.S3, &s3.ListObjectsV2Input{Bucket: &s.Bucket}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			if stored["bucket/"+*object.Key], err = s.object(ctx, object.Key); err != nil {
				return nil, err
			}
		}
	}
	return stored, nil
}

func (s *Stack) object(ctx context.Context, key *string) ([]byte, error) {
	object, err := s.S3.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.Bucket, Key: key})
	if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	return io.ReadAll(object.Body)
}

// flatten writes values unescaped, so that a search finds whatever they hold.
func flatten(value types.AttributeValue) []byte {
	var lines [][]byte
	switch v := value.(type) {
	case *types.AttributeValueMemberS:
		return []byte(v.Value)
	case *types.AttributeValueMemberN:
		return []byte(v.Value)
	case *types.AttributeValueMemberB:
		return v.Value
	case *types.AttributeValueMemberBS:
		lines = v.Value
	case *types.AttributeValueMemberL:
		for _, element := range v.Value {
			lines = append(lines, flatten(element))
		}
	case *types.AttributeValueMemberM:
		for _, name := range slices.Sorted(maps.Keys(v.Value)) {
			lines = append(lines, append([]byte(name+"="), flatten(v.Value[name])...))
		}
	default:
		return fmt.Appendf(nil, "%v", v)
	}
	return bytes.Join(lines, []byte("\n"))
}
