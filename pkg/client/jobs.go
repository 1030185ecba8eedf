package client

import (
	"context"
	"net/http"
)

// JobRun reports one round of the scheduled jobs.
type JobRun struct {
	Tenants  int          `json:"tenants" doc:"How many tenants were served"`
	Failures []JobFailure `json:"failures" nullable:"false"`
	Next     string       `json:"next,omitempty" doc:"Set when time ran out: repeat the request with this cursor"`
}

// JobFailure is one job that failed for one tenant.
type JobFailure struct {
	Job     string `json:"job"`
	Tenant  string `json:"tenant"`
	Message string `json:"message"`
}

// JobRequest asks for a round of the scheduled jobs.
type JobRequest struct {
	Job    string `json:"job,omitempty" doc:"Runs only this job"`
	Cursor string `json:"cursor,omitempty"`
}

// RunJobs runs the scheduled job with this name, or with none all of them, for
// every tenant. It needs the operator's token.
func (c *Client) RunJobs(ctx context.Context, job string) (JobRun, error) {
	total := JobRun{Failures: []JobFailure{}}
	for request := (JobRequest{Job: job}); ; {
		run, err := send[JobRun](ctx, c, http.MethodPost, path("jobs", "run"), request)
		total.Tenants += run.Tenants
		total.Failures = append(total.Failures, run.Failures...)
		request.Cursor = run.Next
		if err != nil || run.Next == "" {
			return total, err
		}
	}
}
