package scan

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// decode bears with half a surrogate pair, which a server leaves when it cuts a
// description short.
func decode[T any](data []byte, into *T) error {
	return json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true))
}

type outcome struct {
	Result jsontext.Value `json:"result"`
	Error  *rpcError      `json:"error"`
}

// result returns the result of the latest request, or a *refusal.
func (s *session) result(response *http.Response) (jsontext.Value, error) {
	message, err := s.message(response)
	ok := response.StatusCode/100 == 2
	if err != nil && ok {
		return nil, err
	}
	var o outcome
	if decode(message, &o) != nil || !ok || o.Error != nil || o.Result == nil {
		return nil, &refusal{status: response.StatusCode, header: response.Header, rpc: o.Error}
	}
	return o.Result, nil
}

// message reads the answer, as JSON or from a stream, and charges the budget.
func (s *session) message(response *http.Response) ([]byte, error) {
	body := &io.LimitedReader{R: response.Body, N: s.budget}
	var err error
	if strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip") {
		if body.R, err = gzip.NewReader(response.Body); err != nil {
			return nil, fmt.Errorf("decompressing the answer: %w", err)
		}
	}
	var message []byte
	if kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); kind == mcp.TypeSSE {
		message, err = responseEvent(body, strconv.AppendInt(nil, int64(s.requests), 10))
	} else {
		message, err = io.ReadAll(body)
	}
	if s.budget = body.N; s.budget <= 0 {
		return nil, problem.Upstream.Errorf("the server sent more than %d MiB, which is the limit", MaxBytes>>20)
	}
	if reply, bad := mcp.ParseReply(message); bad == nil {
		message = reply.Data
	}
	return message, err
}

// responseEvent returns the response with this id; with no id, the first one.
func responseEvent(stream io.Reader, id []byte) ([]byte, error) {
	events := mcp.NewEventReader(stream, mcp.MaxReplyBytes)
	for {
		event, err := events.Next()
		if errors.Is(err, io.EOF) {
			return nil, errors.New("the stream ended before the answer")
		}
		if err != nil {
			return nil, err
		}
		reply, err := mcp.ParseReply(event.Data)
		if err == nil && reply.Kind == mcp.Response && (id == nil || reply.Answers(id) != mcp.NoMatch) {
			return reply.Data, nil
		}
	}
}
