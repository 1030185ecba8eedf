// Package worker wires the Lambda function that runs the scheduled jobs.
package worker

import (
	"context"

	"github.com/tollgate-mcp/tollgate/pkg/internal/host/lambda"
	"github.com/tollgate-mcp/tollgate/pkg/internal/jobs"
)

// Handler runs one round of the jobs, whatever the event. It fails only when
// the round could not be made; a job's own failure is logged.
type Handler func(context.Context) error

// New returns the value to give lambda.Start, or an error that names the
// variable that is missing or wrong.
func New(getenv func(string) string) (Handler, error) {
	d, err := lambda.Open(getenv)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		_, err := jobs.Scheduled(ctx, d)
		return err
	}, nil
}
