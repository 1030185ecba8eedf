package dynamo

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// A log is a counter's item with one more attribute for each entry. Every write keeps its
// count equal to the sum of its entries, those that have left included.

// entryLetters is the length of a moment in base 64: six bytes of milliseconds.
const entryLetters = 8

func logKey(c store.Counter) store.Key {
	return counterKey(store.Counter{Tenant: c.Tenant, Name: c.Log})
}

// entryName drops a leading zero, so that a hundred entries fit in one write unit.
func entryName(leaves int64) string {
	moment := binary.BigEndian.AppendUint64(nil, uint64(leaves))[2:]
	return strings.TrimPrefix(base64.RawURLEncoding.EncodeToString(moment), "A")
}

// entryMoment undoes entryName. The item's other attributes have shorter names.
func entryMoment(name string) (leaves int64, ok bool) {
	if len(name) == entryLetters-1 {
		name = "A" + name
	}
	moment, err := base64.RawURLEncoding.AppendDecode(make([]byte, 2, 8), []byte(name))
	if err != nil || len(name) != entryLetters {
		return 0, false
	}
	return int64(binary.BigEndian.Uint64(moment)), true
}

// storedLog is a log's item at some moment.
type storedLog struct {
	live store.Log
	// stale are the entries that have left, and those that were refunded whole.
	stale []store.Entry
}

// logOf reads an item, which is nil for a log that was never charged.
func logOf(it item, now time.Time) (log storedLog, err error) {
	if it == nil {
		return log, nil
	}
	total, err := numberOf(it, attrUsed)
	if err := errors.Join(checkFormat(it), err); err != nil {
		return log, err
	}
	for name := range it {
		leaves, ok := entryMoment(name)
		if !ok {
			continue
		}
		e := store.Entry{Leaves: leaves}
		if e.Amount, err = numberOf(it, name); err != nil {
			return log, err
		}
		total -= e.Amount
		if e.Amount == 0 || leaves <= now.UnixMilli() {
			log.stale = append(log.stale, e)
		} else {
			log.live = log.live.With(e)
		}
	}
	if total != 0 {
		return log, damaged(it, attrUsed)
	}
	return log, nil
}

// Logs implements store.Calls.
func (t *Table) Logs(ctx context.Context, counters []store.Counter) ([]store.Log, error) {
	var keys []store.Key
	for _, counter := range counters {
		if counter.Log != "" {
			keys = append(keys, logKey(counter))
		}
	}
	items, err := t.items(ctx, keys)
	logs, now := make([]store.Log, len(counters)), t.now()
	for i := 0; err == nil && i < len(counters); i++ {
		var log storedLog
		log, err = logOf(items[logKey(counters[i])], now)
		logs[i] = log.live
	}
	if err != nil {
		return nil, fmt.Errorf("reading counters: %w", err)
	}
	return logs, nil
}
