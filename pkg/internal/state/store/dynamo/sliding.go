package dynamo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/internal/port"
)

const (
	// maxRaces bounds the writes of one charge. Each but the first fails only
	// because another call has changed the log since it was seen.
	maxRaces = 8
	// tidyAt is how many stale entries a log with room may gather.
	tidyAt = 8
	// maxRemoved keeps an expression within DynamoDB's 4 KB and 300 operators.
	maxRemoved = 120
	// logKept is how long after its last entry a log is cleaned up. It is more than the
	// tenth of a window by which an earlier entry may outlast a later one.
	logKept = 24 * time.Hour
)

// chargeSliding charges the log and only then the counter. Were they charged together,
// concurrent calls could each get the last room of one, and all be refused.
func (t *Table) chargeSliding(ctx context.Context, c store.Charge) (taken, error) {
	result, stale, err := t.enter(ctx, c)
	if err != nil || !result.inLog {
		return result, err
	}
	var tidying int
	if len(stale) >= tidyAt {
		tidying = 1
	}
	err = beside(func() (err error) {
		result.inCounter, err = t.chargeCounter(ctx, c)
		return err
	}, tidying, func(int) error {
		t.tidy(ctx, c.Counter, stale)
		return nil
	})
	return result, err
}

// enter adds the charge to its log, and returns the stale entries that are left there.
// It writes again only after DynamoDB has said that the last write changed nothing.
func (t *Table) enter(ctx context.Context, c store.Charge) (result taken, stale []store.Entry, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	for range maxRaces {
		if port.Late(c, t.now()) {
			break
		}
		it, applied, err := t.writeLog(ctx, logKey(c.Counter), entering(c, stale))
		if err != nil {
			return taken{}, nil, err
		}
		log, err := logOf(it, t.now())
		if applied || err != nil {
			return taken{inLog: applied}, log.stale, err
		}
		if room := log.live.FallsTo(c.Max - c.Amount); !room.IsZero() {
			return taken{room: room}, nil, nil
		}
		if stale = log.stale; len(stale) > maxRemoved {
			t.tidy(ctx, c.Counter, stale)
			stale = nil
		}
	}
	return taken{room: t.now()}, nil, nil
}

// writeLog returns the item whether or not the update was applied. DynamoDB sends it with a
// failed condition. Where it is missing there, as on the emulators, it is read.
func (t *Table) writeLog(ctx context.Context, key store.Key, update *dynamodb.UpdateItemInput) (it item, applied bool, err error) {
	it, applied, err = t.updateOnce(ctx, key, update)
	if err != nil || applied || len(it) > 0 {
		return it, applied, err
	}
	items, err := t.items(ctx, []store.Key{key})
	return items[key], false, err
}

// entering returns the update that removes stale entries and adds the charge, if it then has room.
func entering(c store.Charge, stale []store.Entry) *dynamodb.UpdateItemInput {
	own := c.Leaves.UnixMilli()
	r := removalOf(stale, own)
	r.names["#own"], r.names["#ttl"] = entryName(own), attrExpires
	r.values[":amount"], r.values[":change"] = number(c.Amount), number(c.Amount-r.total)
	r.values[":room"], r.values[":ttl"] = number(c.Max-c.Amount+r.total), number(port.Seconds(c.Leaves.Add(logKept)))
	condition := "n <= :room AND f <= :f" + r.asSeen
	if r.asSeen == "" {
		condition = "attribute_not_exists(pk) OR (" + condition + ")"
	}
	return &dynamodb.UpdateItemInput{
		UpdateExpression:         aws.String("SET f = :f, #ttl = :ttl ADD n :change, #own :amount" + r.clause),
		ConditionExpression:      &condition,
		ExpressionAttributeNames: r.names, ExpressionAttributeValues: r.values,
		ReturnValues:                        types.ReturnValueAllNew,
		ReturnValuesOnConditionCheckFailure: types.ReturnValuesOnConditionCheckFailureAllOld,
	}
}

// tidy removes stale entries. If it fails, a later call does it.
func (t *Table) tidy(ctx context.Context, c store.Counter, stale []store.Entry) {
	r := removalOf(stale[:min(len(stale), maxRemoved)], 0)
	r.values[":change"] = number(-r.total)
	_, _, _ = t.updateOnce(ctx, logKey(c), &dynamodb.UpdateItemInput{
		UpdateExpression:         aws.String("ADD n :change" + r.clause),
		ConditionExpression:      aws.String("f <= :f" + r.asSeen),
		ExpressionAttributeNames: r.names, ExpressionAttributeValues: r.values,
	})
}

// removal is the parts of an update that remove entries, on condition that they are as
// they were seen. So no amount comes off the count twice.
type removal struct {
	clause, asSeen string
	names          map[string]string
	values         item
	total          int64
}

// removalOf spares the entry that leaves at one moment, since an update may name it only once.
func removalOf(entries []store.Entry, spared int64) removal {
	r := removal{names: map[string]string{}, values: item{":f": number(store.Format)}}
	var removed []string
	for i, e := range entries {
		if e.Leaves == spared {
			continue
		}
		name, value := fmt.Sprintf("#e%03d", i), fmt.Sprintf(":e%03d", i)
		r.names[name], r.values[value] = entryName(e.Leaves), number(e.Amount)
		r.asSeen += " AND " + name + " = " + value
		r.total += e.Amount
		removed = append(removed, name)
	}
	if len(removed) > 0 {
		r.clause = " REMOVE " + strings.Join(removed, ", ")
	}
	return r
}

// refundSliding refunds the counter first, so that whoever finds room in the log finds it there too.
func (t *Table) refundSliding(ctx context.Context, r store.Refund) error {
	err := t.refundCounter(ctx, r)
	return errors.Join(err, t.refundLog(ctx, r))
}

func (t *Table) refundLog(ctx context.Context, r store.Refund) error {
	if r.Amount == 0 {
		return nil
	}
	_, _, err := t.updateOnce(ctx, logKey(r.Counter), &dynamodb.UpdateItemInput{
		UpdateExpression:          aws.String("ADD n :back, #own :back"),
		ConditionExpression:       aws.String("#own >= :amount AND f <= :f"),
		ExpressionAttributeNames:  map[string]string{"#own": entryName(r.Leaves.UnixMilli())},
		ExpressionAttributeValues: item{":f": number(store.Format), ":amount": number(r.Amount), ":back": number(-r.Amount)},
	})
	return err
}
