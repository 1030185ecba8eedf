package control

import (
	"cmp"
	"context"
	"errors"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/logs"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Explain returns what the user is told of a use case's error. An internal one
// is logged under a reference that the user gets in its place.
func (s *Service) Explain(ctx context.Context, operation string, err error) *problem.Error {
	if known, ok := errors.AsType[*problem.Error](err); ok {
		return known
	}
	reference := cmp.Or(logs.Request(ctx), s.ids.New(s.Now()))
	s.deployment.Log.ErrorContext(ctx, "an administrative request failed", "request", reference, "operation", operation, "error", err)
	switch {
	case errors.Is(err, store.ErrConflict):
		return &problem.Error{Kind: problem.Conflict, Message: "others are changing the same thing at this moment; try again"}
	case errors.Is(err, store.ErrTooLarge):
		return &problem.Error{Kind: problem.Invalid, Message: "that is too large to store"}
	case errors.Is(err, store.ErrNewerFormat):
		return &problem.Error{Kind: problem.Unavailable, Message: "the data was " + store.ErrNewerFormat.Error()}
	}
	return &problem.Error{
		Kind:    problem.Unavailable,
		Message: causeOf(ctx, err) + ", so a change may or may not have been made; look before you try again. Its process log has the cause under " + reference,
	}
}

// causeOf says what kind of thing went wrong, without the internal error's text.
func causeOf(ctx context.Context, err error) string {
	switch {
	case errors.Is(err, store.ErrFailed):
		return "the deployment could not use its store"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(ctx.Err(), context.DeadlineExceeded):
		return "the request ran out of time"
	case errors.Is(err, context.Canceled):
		return "the request was cancelled"
	}
	return "the deployment met an internal error"
}
