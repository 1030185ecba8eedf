// Nosdk is the yardstick of a cold start: a streaming Lambda function that
// relays its request to BENCH_UPSTREAM, with no AWS SDK and no store.
package main

import (
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
)

func main() {
	lambda.Start(func(event events.APIGatewayProxyRequest) (*events.APIGatewayProxyStreamingResponse, error) {
		var body io.Reader = strings.NewReader(event.Body)
		if event.IsBase64Encoded {
			body = base64.NewDecoder(base64.StdEncoding, body)
		}
		reply, err := http.Post(os.Getenv("BENCH_UPSTREAM"), "application/json", body) //nolint:bodyclose // The runtime closes it.
		if err != nil {
			return nil, err
		}
		return &events.APIGatewayProxyStreamingResponse{
			StatusCode: reply.StatusCode, Headers: map[string]string{"Content-Type": "application/json"}, Body: reply.Body,
		}, nil
	})
}
