package billing

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// Credit is the operator's own change to a balance.
type Credit struct {
	Amount money.Amount
	// Deduct takes Amount away, as after a credit given by mistake.
	Deduct bool
	// Key makes a repeat of the request change nothing.
	Key  string
	Note string
}

func (c Credit) check() error {
	const maxKey, maxNote = 128, 300
	switch {
	case c.Amount <= 0 || c.Amount > money.Max:
		return problem.Field("amount", "the amount is %s; it must be above $0 and at most %s", c.Amount, money.Max)
	case strings.TrimSpace(c.Key) == "" || len(c.Key) > maxKey || plain.Line(c.Key) != c.Key:
		return problem.Field("key", "the key must be 1 to %d bytes of plain text, such as an invoice number", maxKey)
	case len(c.Note) > maxNote || !utf8.ValidString(c.Note):
		return problem.Field("note", "the note must be text of at most %d bytes", maxNote)
	}
	return nil
}

// AddCredit posts c once, and returns its entry and whether this call added it.
func (b Service) AddCredit(ctx context.Context, tenant account.Tenant, c Credit) (Entry, bool, error) {
	if err := c.check(); err != nil {
		return Entry{}, false, err
	}
	entry := Entry{Source: "operator/" + strings.TrimSpace(c.Key), Kind: KindCredit, Amount: c.Amount, Note: c.Note}
	if c.Deduct {
		entry.Kind, entry.Amount = KindDeduction, -c.Amount
	}
	posted, added, err := b.post(ctx, tenant, entry, nil)
	if err != nil {
		return Entry{}, false, err
	}
	if posted.Amount != entry.Amount {
		return Entry{}, false, problem.Conflict.Errorf("the key %q was used for %s already; give another key for another amount", c.Key, posted.Amount)
	}
	return posted, added, b.Refresh(ctx, tenant)
}
