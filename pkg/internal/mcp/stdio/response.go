package stdio

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	codeInvalidParams      = -32602
	codeMissingCapability  = -32021
	codeUnsupportedVersion = -32022
	// JSON-RPC leaves cancellation open; this is the Language Server Protocol's code.
	codeCancelled = -32800
)

// statusOf gives an answer the status that a modern HTTP server would.
func statusOf(answer message, m mode) int {
	if m == modern && answer.Error != nil {
		switch answer.Error.Code {
		case mcp.CodeMethodNotFound:
			return http.StatusNotFound
		case codeInvalidParams, codeMissingCapability, codeUnsupportedVersion:
			return http.StatusBadRequest
		}
	}
	return http.StatusOK
}

func whole(status int, body []byte) *http.Response {
	response := &http.Response{
		StatusCode: status, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{},
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
	if body != nil {
		response.Header.Set("Content-Type", mcp.TypeJSON)
	}
	return response
}

// stream answers with a call's messages as events. It runs closed once, when the
// body is closed or ctx ends.
func stream(ctx context.Context, c *call, first message, closed func()) *http.Response {
	ctx, cancel := context.WithCancel(ctx)
	closed = sync.OnceFunc(closed)
	context.AfterFunc(ctx, closed)
	response := whole(http.StatusOK, nil)
	response.Header.Set("Content-Type", mcp.TypeSSE)
	response.ContentLength = -1
	response.Body = &events{
		unread: event(first),
		next:   func() (message, bool, error) { return c.next(ctx) },
		close:  func() { cancel(); closed() },
	}
	return response
}

func event(m message) []byte { return slices.Concat([]byte("data: "), m.line, []byte("\n\n")) }

type events struct {
	unread []byte
	last   bool
	next   func() (message, bool, error)
	close  func()
}

func (e *events) Read(p []byte) (int, error) {
	if len(e.unread) == 0 {
		if e.last {
			return 0, io.EOF
		}
		m, last, err := e.next()
		if err != nil {
			return 0, err
		}
		e.unread, e.last = event(m), last
	}
	n := copy(p, e.unread)
	e.unread = e.unread[n:]
	return n, nil
}

func (e *events) Close() error {
	e.close()
	return nil
}
