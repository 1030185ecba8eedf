package control

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/jobs"
)

// RunJobs runs the scheduled jobs now.
func (s *Service) RunJobs(ctx context.Context, who Caller, in client.JobRequest) (client.JobRun, error) {
	return checkAndAudit(ctx, s, who, useCase{operatorOnly, "jobs.run", in.Job}, func(*auditNote) (client.JobRun, error) {
		chosen, err := chooseJobs(in.Job)
		if err != nil {
			return client.JobRun{}, err
		}
		ctx, cancel := context.WithTimeout(ctx, 22*time.Second)
		defer cancel()
		round, err := jobs.Run(ctx, s.deployment, chosen, in.Cursor)
		if err == nil && in.Job == "" && round.Next == "" {
			round.Failures = append(round.Failures, jobs.ClearCounters(context.WithoutCancel(ctx), s.deployment)...)
		}
		run := client.JobRun{Tenants: round.Tenants, Next: round.Next, Failures: []client.JobFailure{}}
		for _, failure := range round.Failures {
			message := "it failed; the process log has the cause"
			if refusal, ok := errors.AsType[*problem.Error](failure.Err); ok {
				message = refusal.Message
			}
			run.Failures = append(run.Failures, client.JobFailure{Job: failure.Job, Tenant: failure.Tenant, Message: message})
		}
		return run, err
	})
}

func chooseJobs(name string) ([]jobs.Job, error) {
	all := jobs.All()
	if name == "" {
		return all, nil
	}
	names := make([]string, len(all))
	for i, job := range all {
		names[i] = job.Name
	}
	if i := slices.Index(names, name); i >= 0 {
		return all[i : i+1], nil
	}
	return nil, problem.Field("job", "there is no job %q; the jobs are %s", plain.Cut(name, 40), strings.Join(names, ", "))
}
