package stdio

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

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
func statusOf(answer *parcel, m mode) int {
	if m == modern && answer.failure != nil {
		switch answer.failure.Code {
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

// single answers with a call's only message.
func single(answer *parcel, m mode) *http.Response {
	response := whole(statusOf(answer, m), nil)
	response.Header.Set("Content-Type", mcp.TypeJSON)
	response.Body, response.ContentLength = answer, int64(answer.size)
	return response
}

// stream answers with a call's messages as events. It runs closed once, when the
// body is closed or ctx ends.
func stream(ctx context.Context, c *call, first *parcel, closed func()) *http.Response {
	ctx, cancel := context.WithCancel(ctx)
	closed = sync.OnceFunc(closed)
	context.AfterFunc(ctx, closed)
	body := &events{next: func() (*parcel, error) { return c.next(ctx) }, close: func() { cancel(); closed() }}
	body.begin(first)
	response := whole(http.StatusOK, nil)
	response.Header.Set("Content-Type", mcp.TypeSSE)
	response.Body, response.ContentLength = body, -1
	return response
}

type events struct {
	// current is the message of the event that unread is the rest of.
	current atomic.Pointer[parcel]
	unread  io.Reader
	next    func() (*parcel, error)
	close   func()
}

func (e *events) begin(m *parcel) {
	e.current.Store(m)
	e.unread = io.MultiReader(strings.NewReader("data: "), m, strings.NewReader("\n\n"))
}

func (e *events) Read(p []byte) (int, error) {
	for {
		n, err := e.unread.Read(p)
		if !errors.Is(err, io.EOF) || e.current.Load().last {
			return n, err
		}
		m, err := e.next()
		if err != nil {
			return 0, err
		}
		e.begin(m)
	}
}

func (e *events) Close() error {
	e.close()
	return e.current.Load().Close()
}
