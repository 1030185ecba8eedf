package connect

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// readAnswer returns the response to m, or nil if m is no request.
func readAnswer(response *http.Response, m *mcp.Message, deliver func([]byte)) ([]byte, error) {
	accepted := response.StatusCode/100 == 2
	if accepted && m.Kind != mcp.Request {
		return nil, nil
	}
	if accepted && mcp.MediaType(response.Header.Get("Content-Type")) == mcp.TypeSSE {
		return readStream(response.Body, m, deliver)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, mcp.MaxReplyBytes))
	if err != nil {
		return nil, cutShort(err)
	}
	if m.Kind == mcp.Request {
		if answer, _ := asAnswer(body, m); answer != nil {
			return answer, nil
		}
	}
	return nil, fmt.Errorf("the gateway's address answered HTTP %d, %q; it should end in /mcp/SERVER, as `tollgate grant create` printed it",
		response.StatusCode, plain.Cut(strings.TrimSpace(string(body)), 200))
}

func readStream(body io.Reader, m *mcp.Message, deliver func([]byte)) ([]byte, error) {
	for events := mcp.NewEventReader(body, mcp.MaxReplyBytes); ; {
		event, err := events.Next()
		if err != nil {
			return nil, cutShort(err)
		}
		answer, other := asAnswer(event.Data, m)
		if answer != nil {
			return answer, nil
		}
		if other {
			deliver(event.Data)
		}
	}
}

// asAnswer returns data as the answer to m, or says whether it is a request or
// notification of the server's. An error that names no request, such as that
// for a bad key, gets m's id: the client would wait for ever otherwise.
func asAnswer(data []byte, m *mcp.Message) (answer []byte, other bool) {
	reply, err := mcp.ParseReply(data)
	if err != nil {
		return nil, false
	}
	if reply.Kind != mcp.Response || reply.Answers(m.ID) == mcp.NoMatch {
		return nil, reply.Kind != mcp.Response
	}
	answer, _ = reply.Edit(m, mcp.Edits{Subscriptions: true}) // Only a filter can fail.
	return answer, false
}

func cutShort(err error) error {
	return fmt.Errorf("the gateway's answer was cut short, and the request may have run: %w", err)
}
