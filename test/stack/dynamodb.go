package stack

import (
	"encoding/json"
	"errors"
	"regexp"

	"github.com/tollgate-mcp/tollgate/test/stack/cfn"
)

// maxItem is DynamoDB's limit, which kumo does not hold.
const maxItem = 400 << 10

// item is a DynamoDB item as it is sent.
type item map[string]attribute

type attribute struct {
	S, N string
	B    []byte
	SS   []string
	L    []attribute
	M    item
}

func (it item) size() int {
	var size int
	for name, a := range it {
		size += len(name) + a.size()
	}
	return size
}

func (a attribute) size() int {
	size := len(a.S) + len(a.B) + a.M.size()
	if a.N != "" {
		size += (len(a.N)+1)/2 + 1
	}
	for _, s := range a.SS {
		size += len(s)
	}
	for _, element := range a.L {
		size += element.size() + 1
	}
	return max(size, 1)
}

type dynamoInput struct {
	TableName                 string
	Item, Key                 item
	RequestItems              map[string]struct{ Keys []item }
	KeyConditionExpression    string
	ExpressionAttributeNames  map[string]string
	ExpressionAttributeValues item
}

var equality = regexp.MustCompile(`(#?\w+)\s*=\s*(:\w+)`)

func (c *Call) describeDynamoDB() error {
	var input dynamoInput
	if err := json.Unmarshal(c.Body, &input); err != nil {
		return err
	}
	keys := []item{input.Item, input.Key}
	for table, request := range input.RequestItems {
		input.TableName, keys = table, request.Keys
	}
	for _, term := range equality.FindAllStringSubmatch(input.KeyConditionExpression, -1) {
		if term[1] == "pk" || input.ExpressionAttributeNames[term[1]] == "pk" {
			keys = append(keys, item{"pk": input.ExpressionAttributeValues[term[2]]})
		}
	}
	for _, key := range keys {
		if key != nil {
			c.Partitions = append(c.Partitions, key["pk"].S)
		}
	}
	c.Resource, c.ItemBytes = cfn.TableARN(input.TableName), input.Item.size()
	c.SortKey = input.Item["sk"].S + input.Key["sk"].S
	if len(c.Partitions) == 0 || len(input.RequestItems) > 1 {
		return errors.New("the stand-in knows only calls that name partitions of one table")
	}
	return nil
}

// unprocessed answers a BatchGetItem with none of its keys read.
func unprocessed(request []byte) string {
	var input struct{ RequestItems json.RawMessage }
	_ = json.Unmarshal(request, &input) // describeDynamoDB has parsed it.
	return `{"Responses":{},"UnprocessedKeys":` + string(input.RequestItems) + `}`
}
