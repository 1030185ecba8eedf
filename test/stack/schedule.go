package stack

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/tollgate-mcp/tollgate/test/stack/cfn"
)

func (s *Stack) worker() (*pool, error) {
	if p := s.pools[Worker]; p != nil && p.function.Every > 0 {
		return p, nil
	}
	return nil, errors.New("the template schedules no worker")
}

// RunJobs invokes the worker as its schedule does, and waits for it.
func (s *Stack) RunJobs(ctx context.Context) error {
	worker, err := s.worker()
	if err != nil {
		return err
	}
	event, err := json.Marshal(events.EventBridgeEvent{
		Version: "0", ID: rand.Text(), DetailType: "Scheduled Event", Source: "aws.events",
		AccountID: cfn.Account, Region: cfn.Region, Time: time.Now().UTC(), Detail: json.RawMessage("{}"),
	})
	if err != nil {
		return err
	}
	reply, err := worker.invoke(ctx, event)
	if err != nil {
		return err
	}
	defer reply.Close()
	_, err = io.Copy(io.Discard, reply)
	return err
}

// Schedule invokes the worker at the template's rate until ctx ends.
func (s *Stack) Schedule(ctx context.Context) error {
	worker, err := s.worker()
	if err != nil {
		return err
	}
	for ticks := time.Tick(worker.function.Every); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
			if err := s.RunJobs(ctx); err != nil {
				fmt.Fprintln(s.log, "stack: the worker failed:", err)
			}
		}
	}
}
