package apigw

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/aws/aws-lambda-go/events"
)

// Stream returns the value to give lambda.Start for an integration whose
// transfer mode is STREAM. Each write reaches the client at once. The writer is
// a web.Ender: what the handler does after End keeps no client waiting, and
// still happens before the process is frozen.
func Stream(h http.Handler) func(context.Context, events.APIGatewayProxyRequest) (*events.APIGatewayProxyStreamingResponse, error) {
	return func(ctx context.Context, event events.APIGatewayProxyRequest) (*events.APIGatewayProxyStreamingResponse, error) {
		r, err := newRequest(ctx, event)
		if err != nil {
			return nil, err
		}
		out, in := io.Pipe()
		heads := make(chan head, 1)
		w := &streamWriter{writer: newWriter(r, in, func(h head) { heads <- h }), pipe: in}
		body := &streamBody{PipeReader: out, done: make(chan struct{})}

		failure := errors.New("the handler exited without returning")
		go func() {
			defer close(body.done)
			defer close(heads)
			defer func() { in.CloseWithError(failure) }()
			if failure = serve(h, w, r); failure == nil {
				w.Flush()
			}
		}()

		first, ok := <-heads
		if !ok {
			return nil, failure
		}
		response := &events.APIGatewayProxyStreamingResponse{StatusCode: first.status, Body: body}
		response.Headers, response.MultiValueHeaders = first.split()
		return response, nil
	}
}

type streamWriter struct {
	*writer
	pipe *io.PipeWriter
}

// End completes the response. Later writes fail.
func (w *streamWriter) End() {
	w.Flush()
	_ = w.pipe.Close() // Closing a pipe cannot fail.
}

type streamBody struct {
	*io.PipeReader
	done chan struct{}
}

// Close waits for the handler. The runtime calls it after posting the response
// and before it asks for the next event, which is when Lambda freezes.
func (b *streamBody) Close() error {
	b.CloseWithError(errEnded)
	<-b.done
	return nil
}
