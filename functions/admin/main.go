// Admin is the Lambda function that serves the admin API and the console.
package main

import (
	"log"
	"os"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/tollgate-mcp/tollgate/pkg/handlers/admin"
)

func main() {
	handler, err := admin.New(os.Getenv)
	if err != nil {
		log.Fatal(err)
	}
	lambda.Start(handler)
}
