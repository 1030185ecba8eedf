package apigw

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"
)

const (
	// replyRoom is what Lambda's 6 MB for a reply leaves beside its headers.
	replyRoom = 6<<20 - 64<<10
	// maxText fits whatever it holds: JSON's longest escape is six bytes.
	maxText = replyRoom / 6
	// maxBody fits as base64.
	maxBody = replyRoom / 4 * 3
)

// Buffered returns the value to give lambda.Start for an ordinary proxy
// integration. A body of more than 4.4 MB cannot be carried, and fails the
// invocation with an error that says so.
func Buffered(h http.Handler) func(context.Context, events.APIGatewayProxyRequest) (events.APIGatewayProxyResponse, error) {
	return func(ctx context.Context, event events.APIGatewayProxyRequest) (events.APIGatewayProxyResponse, error) {
		r, err := newRequest(ctx, event)
		if err != nil {
			return events.APIGatewayProxyResponse{}, err
		}
		var body bytes.Buffer
		var response events.APIGatewayProxyResponse
		w := newWriter(r, &body, func(h head) {
			response.StatusCode = h.status
			response.Headers, response.MultiValueHeaders = h.split()
		})
		if err := serve(h, w, r); err != nil {
			return events.APIGatewayProxyResponse{}, err
		}
		w.Flush()

		switch {
		case body.Len() <= maxText && utf8.Valid(body.Bytes()):
			response.Body = body.String()
		case body.Len() <= maxBody:
			response.Body, response.IsBase64Encoded = base64.StdEncoding.EncodeToString(body.Bytes()), true
		default:
			return events.APIGatewayProxyResponse{}, fmt.Errorf("the answer to %s %s is %d bytes; Lambda carries at most %d", r.Method, event.Resource, body.Len(), maxBody)
		}
		return response, nil
	}
}
