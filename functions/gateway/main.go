// Gateway is the Lambda function that relays agents' calls.
package main

import (
	"log"
	"os"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/tollgate-mcp/tollgate/pkg/handlers/gateway"
)

func main() {
	handler, err := gateway.New(os.Getenv)
	if err != nil {
		log.Fatal(err)
	}
	lambda.Start(handler)
}
