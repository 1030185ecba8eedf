package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const closeTimeout = 2 * time.Second

// ErrOverBudget reports that a server has sent more than a Conn's Budget.
var ErrOverBudget = errors.New("the server sent too much")

// Session is what a legacy handshake has settled. It is zero without one.
type Session struct{ ID, Version string }

// Conn is a conversation with one server.
type Conn struct {
	Endpoint
	Session Session
	// Budget, unless nil, has in N the bytes that all answers may still take, unpacked.
	Budget *io.LimitedReader
}

// Answer is what came back for one message.
type Answer struct {
	Head
	// Data is the response in a stream, or else the whole body, whatever it holds.
	Data []byte
}

// Session returns the session that a is the answer to the initialize of. Its
// Version is empty if the server named none.
func (a Answer) Session() Session {
	var opened struct {
		Result struct {
			Version string `json:"protocolVersion"`
		} `json:"result"`
	}
	_ = Decode(a.Data, &opened) // What cannot be read names no version.
	return Session{ID: a.Header.Get(mcp.HeaderSession), Version: opened.Result.Version}
}

// Decode reads a server's JSON. It bears with half a surrogate pair, which a
// server leaves when it cuts a description short.
func Decode[T any](data []byte, into *T) error {
	return json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true))
}

// Post sends m once, with the headers that its era asks for and any extra ones,
// and gives deliver, unless that is nil, what comes before the response. Where
// only the body cannot be read, the error comes with the answer's Head.
func (c *Conn) Post(ctx context.Context, m *mcp.Message, extra http.Header, deliver func([]byte)) (Answer, error) {
	header := c.sessionHeader()
	m.Mirror(header)
	maps.Copy(header, extra)
	response, err := c.Endpoint.Send(ctx, http.MethodPost, header, m.Body)
	if err != nil {
		return Answer{}, err
	}
	defer response.Close()
	answer := Answer{Head: response.Head}
	if m.Kind == mcp.Request || !response.OK() {
		answer.Data, err = c.read(&response, m, deliver)
	}
	if c.Budget != nil && c.Budget.N <= 0 {
		err = ErrOverBudget
	}
	return answer, err
}

func (c *Conn) read(response *Response, m *mcp.Message, deliver func([]byte)) ([]byte, error) {
	body, err := response.Body()
	if err != nil {
		return nil, err
	}
	if c.Budget != nil {
		c.Budget.R, body = body, c.Budget
	}
	if response.IsStream() {
		return NewStream(body, m.ID).Await(deliver)
	}
	return mcp.ReadAll(body, -1, mcp.MaxReplyBytes)
}

func (c *Conn) sessionHeader() http.Header {
	header := c.NewHeader(c.Session.ID)
	if c.Session.Version != "" {
		header.Set(mcp.HeaderVersion, mcp.HeaderValue(c.Session.Version))
	}
	return header
}

// Send is the Conn's [Sender], for one message at a time. It keeps the session
// that an initialize opens.
func (c *Conn) Send(ctx context.Context, m *mcp.Message) (Answer, error) {
	if m.Method == mcp.MethodDiscover {
		c.Session = Session{}
	}
	answer, err := c.Post(ctx, m, nil, nil)
	if m.Method == mcp.MethodInitialize {
		c.Session = answer.Session()
		c.Session.Version = cmp.Or(c.Session.Version, LegacyVersion)
	}
	if answer.Status != 0 && !answer.OK() {
		return answer, nil // The status says more than a broken error page.
	}
	return answer, err
}

// Close ends a legacy session, even if ctx has ended, so that the server keeps
// nothing for it.
func (c *Conn) Close(ctx context.Context) {
	if c.Session.ID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	response, _ := c.Endpoint.Send(ctx, http.MethodDelete, c.sessionHeader(), nil) // The server ends it in time.
	response.Close()
}
