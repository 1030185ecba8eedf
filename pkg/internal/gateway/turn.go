package gateway

import (
	"bytes"
	"context"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/budget"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

const (
	// turnTime is how long a request waits for a turn at being judged.
	turnTime = 15 * time.Second
	// Judging a text takes memory for a few copies of it, and for each member of its objects.
	judgedCopies = 3
	memberBytes  = 104
)

// turnFor waits for a turn at judging JSON text, unless the text is small.
func (r *request) turnFor(text []byte) refusal {
	if len(text) <= mcp.SmallRequestBytes {
		return nil
	}
	return r.beginTurn(judgedCopies*len(text) + memberBytes*bytes.Count(text, []byte(":")))
}

// beginTurn waits for a core and so much memory, while the client does.
func (r *request) beginTurn(memory int) refusal {
	waiting, cancel := context.WithTimeout(r.in.Context(), turnTime)
	defer cancel()
	if budget.From(r.ctx).BeginWork(waiting, int64(memory)) != nil {
		return notJudged{}
	}
	return nil
}

// endTurn ends the turn, if one has begun.
func (r *request) endTurn() { budget.From(r.ctx).EndWork() }
