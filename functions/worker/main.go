// Worker is the Lambda function that runs the scheduled jobs.
package main

import (
	"log"
	"os"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/tollgate-mcp/tollgate/pkg/handlers/worker"
)

func main() {
	handler, err := worker.New(os.Getenv)
	if err != nil {
		log.Fatal(err)
	}
	lambda.Start(handler)
}
