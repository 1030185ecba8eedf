// Package gateway wires the Lambda function that serves /mcp/.
package gateway

import (
	"context"

	"github.com/aws/aws-lambda-go/events"

	"github.com/tollgate-mcp/tollgate/pkg/internal/gateway"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/apigw"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/lambda"
)

// Handler answers a streaming integration of an API Gateway REST API.
type Handler func(context.Context, events.APIGatewayProxyRequest) (*events.APIGatewayProxyStreamingResponse, error)

// New returns the value to give lambda.Start, or an error that names the
// variable that is missing or wrong.
func New(getenv func(string) string) (Handler, error) {
	d, err := lambda.Open(getenv)
	if err != nil {
		return nil, err
	}
	return apigw.Stream(gateway.New(d).Handler()), nil
}
