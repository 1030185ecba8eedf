package billing

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Tally sums records. Each is one of Calls, Refusals and Unbilled.
type Tally struct {
	Calls int64 `json:"calls,omitzero"`
	// FreeCalls are those of Calls that the month's allowance covered.
	FreeCalls int64 `json:"freeCalls,omitzero"`
	Refusals  int64 `json:"refusals,omitzero"`
	// Denied, Limited and Held, for approval, sum to Refusals.
	Denied  int64 `json:"denied,omitzero"`
	Limited int64 `json:"limited,omitzero"`
	Held    int64 `json:"held,omitzero"`
	// Unbilled are records never settled, and calls that failed in the gateway
	// or never left it.
	Unbilled int64 `json:"unbilled,omitzero"`
	// Seconds are those charged for.
	Seconds int64        `json:"seconds,omitzero"`
	Amount  money.Amount `json:"amount,omitzero"`
}

func (t Tally) plus(u Tally) Tally {
	return Tally{
		Calls: t.Calls + u.Calls, FreeCalls: t.FreeCalls + u.FreeCalls, Refusals: t.Refusals + u.Refusals,
		Denied: t.Denied + u.Denied, Limited: t.Limited + u.Limited, Held: t.Held + u.Held,
		Unbilled: t.Unbilled + u.Unbilled, Seconds: t.Seconds + u.Seconds, Amount: t.Amount + u.Amount,
	}
}

func (t Tally) records() int64 { return t.Calls + t.Refusals + t.Unbilled }

// Other names the row of all that is too small to have its own.
const Other = "(other)"

// Row is the tally of one name: a time, a server, a bundle, a grant's id, a person or a tool.
type Row struct {
	Name string `json:"-"`
	// Label and Server, which may be a bundle, are a grant's. Totals that an earlier version sealed have no Server.
	Label  string `json:"label,omitzero"`
	Server string `json:"server,omitzero"`
	Tally  Tally  `json:"tally"`
}

// Breakdown holds rows by name.
type Breakdown map[string]Row

func (b *Breakdown) add(name, label string, t Tally) { b.addRow(name, Row{Label: label, Tally: t}) }

func (b *Breakdown) addRow(name string, row Row) {
	if *b == nil {
		*b = Breakdown{}
	}
	held := (*b)[name]
	(*b)[name] = Row{Label: row.Label, Server: cmp.Or(row.Server, held.Server), Tally: held.Tally.plus(row.Tally)}
}

func (b *Breakdown) merge(other Breakdown) {
	for name, row := range other {
		b.addRow(name, row)
	}
}

// ByName returns the rows in the order of their names.
func (b Breakdown) ByName() []Row {
	rows := make([]Row, 0, len(b))
	for _, name := range slices.Sorted(maps.Keys(b)) {
		rows = append(rows, Row{Name: name, Label: b[name].Label, Server: b[name].Server, Tally: b[name].Tally})
	}
	return rows
}

// BySize returns the rows, the dearest and then the busiest first.
func (b Breakdown) BySize() []Row {
	rows := b.ByName()
	slices.SortStableFunc(rows, func(x, y Row) int {
		return cmp.Or(cmp.Compare(y.Tally.Amount, x.Tally.Amount), cmp.Compare(y.Tally.Calls, x.Tally.Calls), cmp.Compare(y.Tally.records(), x.Tally.records()))
	})
	return rows
}

// Busiest returns up to n rows, those with the most records first, and never Other.
func (b Breakdown) Busiest(n int) []Row {
	rows := slices.DeleteFunc(b.ByName(), func(row Row) bool { return row.Name == Other })
	slices.SortStableFunc(rows, func(x, y Row) int { return cmp.Compare(y.Tally.records(), x.Tally.records()) })
	return rows[:min(len(rows), n)]
}

// trim folds all but the largest rows into Other, once there are more than
// slack times as many.
func (b Breakdown) trim(most, slack int) {
	if len(b) <= most*slack {
		return
	}
	for _, row := range b.BySize()[most-1:] {
		if row.Name != Other {
			delete(b, row.Name)
			b.add(Other, "", row.Tally)
		}
	}
}

// Totals is a tally with its breakdowns, each of which but Bundles, People and Answers sums to it.
type Totals struct {
	All     Tally     `json:"all"`
	Hours   Breakdown `json:"hours,omitempty"`
	Servers Breakdown `json:"servers,omitempty"`
	Bundles Breakdown `json:"bundles,omitempty"`
	Grants  Breakdown `json:"grants,omitempty"`
	People  Breakdown `json:"people,omitempty"`
	Tools   Breakdown `json:"tools,omitempty"`
	// Answers splits each hour's Held into those that a person denied and the rest. It is
	// no part of a Tally, which entries hash and every version must work out alike.
	Answers Breakdown `json:"answers,omitempty"`
	// Found, and Withheld for the calls whose answer a policy kept back, are no part of a Tally either.
	Found    Finds `json:"found,omitempty"`
	Withheld int64 `json:"withheld,omitzero"`
}

// Agents choose the names of tools, so these bounds keep a day's totals within
// one document.
const (
	maxServers = 100
	maxBundles = 100
	maxGrants  = 500
	maxPeople  = 500
	maxTools   = 300
)

func (t *Totals) count(m metered) {
	t.All = t.All.plus(m.tally)
	hour := stamp(m.made.Truncate(time.Hour))
	t.Hours.add(hour, "", m.tally)
	switch {
	case m.tally.Held == 0:
	case m.Class() == audit.ClassDenied:
		t.Answers.add(hour, "", Tally{Denied: 1})
	default:
		t.Answers.add(hour, "", Tally{Held: 1})
	}
	t.Servers.add(m.Server, "", m.tally)
	if m.Bundle != "" {
		t.Bundles.add(m.Bundle, "", m.tally)
	}
	if m.Person != "" {
		t.People.add(m.Person, "", m.tally)
	}
	t.Grants.addRow(m.Grant, Row{Label: audit.ShortName(m.Label), Server: m.GrantHolder(), Tally: m.tally})
	t.Tools.add(audit.ShortName(m.Subject()), "", m.tally)
	t.Found.count(m.Found)
	if relay.Class(m.Outcome) == relay.Blocked {
		t.Withheld++
	}
	t.trim(4)
}

func (t *Totals) merge(other Totals) {
	t.All = t.All.plus(other.All)
	t.Hours.merge(other.Hours)
	t.Servers.merge(other.Servers)
	t.Bundles.merge(other.Bundles)
	t.Grants.merge(other.Grants)
	t.People.merge(other.People)
	t.Tools.merge(other.Tools)
	t.Answers.merge(other.Answers)
	t.Found.merge(other.Found)
	t.Withheld += other.Withheld
}

func (t *Totals) trim(slack int) {
	t.Servers.trim(maxServers, slack)
	t.Bundles.trim(maxBundles, slack)
	t.Grants.trim(maxGrants, slack)
	t.People.trim(maxPeople, slack)
	t.Tools.trim(maxTools, slack)
	t.Found.trim(slack)
}

// dayTotals sums the sealed periods of one day.
type dayTotals struct {
	// Through is the last entry counted. Entries are counted in order, so each
	// is counted once.
	Through int64  `json:"through"`
	Totals  Totals `json:"totals"`
}

func (b Service) addToDay(ctx context.Context, tenant string, entry Entry) error {
	period, err := b.readManifest(ctx, entry.After.Head)
	if err != nil {
		return err
	}
	for bundle, own := range period.ByBundle {
		if err := b.addApart(ctx, tenant, bundle, entry, own); err != nil {
			return err
		}
	}
	if rows := period.Totals.Bundles; len(rows) > 0 {
		if err := b.addOnce(ctx, dayKey(tenant, eachBundle, entry.From), entry.Seq, Totals{Bundles: rows}); err != nil {
			return err
		}
	}
	period.Totals.Bundles = nil
	return b.addApart(ctx, tenant, "", entry, period.Totals)
}

// addApart adds a period's totals to the day of a bundle, or with "" of all calls, and their people to a day of their own.
func (b Service) addApart(ctx context.Context, tenant, bundle string, entry Entry, totals Totals) error {
	if len(totals.People) > 0 {
		if err := b.addOnce(ctx, dayKey(tenant, peopleOf+bundle, entry.From), entry.Seq, Totals{People: totals.People}); err != nil {
			return err
		}
	}
	totals.People = nil
	return b.addOnce(ctx, dayKey(tenant, bundle, entry.From), entry.Seq, totals)
}

func (b Service) addOnce(ctx context.Context, day store.Key, seq int64, totals Totals) error {
	_, err := store.Update(ctx, b.Store.Docs, day, func(it *store.Item[dayTotals]) error {
		if it.Value.Through >= seq {
			return store.ErrUnchanged
		}
		it.Value.Through = seq
		it.Value.Totals.merge(totals)
		it.Value.Totals.trim(1)
		return nil
	})
	return err
}
