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
type Session struct{ ID, Version, Cookie string }

// Conn is a conversation with one server.
type Conn struct {
	Endpoint
	Session Session
	// Budget, unless nil, has in N the bytes that all answers may still take, unpacked.
	Budget *io.LimitedReader

	// sse is set once Send has found that the server speaks HTTP+SSE.
	sse *SSE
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
	return Session{ID: a.Header.Get(mcp.HeaderSession), Version: opened.Result.Version, Cookie: a.Cookie()}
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
	header, to := c.NewHeader(c.Session), c.Endpoint
	m.Mirror(header)
	maps.Copy(header, extra)
	if c.sse != nil {
		to.URL = c.sse.Post
	}
	response, err := to.Send(ctx, http.MethodPost, header, m.Body)
	if err != nil {
		return Answer{}, err
	}
	defer response.Close()
	answer := Answer{Head: response.Head}
	switch {
	case m.Kind == mcp.Request && response.OK() && c.sse != nil:
		answer.Data, err = c.await(ctx, m, deliver)
	case m.Kind == mcp.Request || !response.OK():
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
	if response.IsStream() {
		return NewStream(c.meter(body), m.ID).Await(deliver)
	}
	return mcp.ReadAll(c.meter(body), -1, mcp.MaxReplyBytes)
}

// await reads the response from the stream of the HTTP+SSE transport.
func (c *Conn) await(ctx context.Context, m *mcp.Message, deliver func([]byte)) ([]byte, error) {
	defer context.AfterFunc(ctx, c.sse.Close)()
	data, err := c.sse.Stream(c.meter, m.ID).Await(deliver)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return data, nil
}

func (c *Conn) meter(body io.Reader) io.Reader {
	if c.Budget == nil {
		return body
	}
	c.Budget.R = body
	return c.Budget
}

// Follow gives deliver the requests and notifications of the session's standalone stream,
// until that ends. It fails only if the stream does not open.
func (c *Conn) Follow(ctx context.Context, deliver func([]byte)) error {
	response, err := c.Listen(ctx, c.NewHeader(c.Session))
	if err != nil {
		return err
	}
	defer response.Close()
	body, err := response.Events()
	if err != nil {
		return &ResponseError{Head: response.Head}
	}
	for stream := NewStream(body, nil); err == nil; {
		_, err = stream.Await(deliver) // No response belongs here.
	}
	return nil
}

// Send is the Conn's [Sender], for one message at a time. It keeps the session
// that an initialize opens.
func (c *Conn) Send(ctx context.Context, m *mcp.Message) (answer Answer, err error) {
	switch m.Method {
	case mcp.MethodInitialize:
		answer, err = c.initialize(ctx, m)
	case mcp.MethodDiscover:
		c.Session = Session{}
		fallthrough
	default:
		answer, err = c.Post(ctx, m, nil, nil)
	}
	if answer.Status != 0 && !answer.OK() {
		return answer, nil // The status says more than a broken error page.
	}
	return answer, err
}

func (c *Conn) initialize(ctx context.Context, m *mcp.Message) (answer Answer, err error) {
	var postErr error
	c.sse, err = c.Choose(ctx, func() int {
		answer, postErr = c.Post(ctx, m, nil, nil)
		return answer.Status
	})
	if err != nil {
		return Answer{}, err
	}
	if c.sse != nil {
		c.Session.Cookie = c.sse.Cookie()
		answer, postErr = c.Post(ctx, m, nil, nil)
	}
	opened := answer.Session()
	c.Session = Session{ID: opened.ID, Version: cmp.Or(opened.Version, LegacyVersion), Cookie: cmp.Or(c.Session.Cookie, opened.Cookie)}
	return answer, postErr
}

// UsesSSE reports whether the server has turned out to speak only HTTP+SSE.
func (c *Conn) UsesSSE() bool { return c.sse != nil }

// Close ends a legacy session, even if ctx has ended, so that the server keeps
// nothing for it.
func (c *Conn) Close(ctx context.Context) {
	if c.sse != nil {
		c.sse.Close()
		return
	}
	if c.Session.ID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	response, _ := c.Endpoint.Send(ctx, http.MethodDelete, c.NewHeader(c.Session), nil) // The server ends it in time.
	response.Close()
}
