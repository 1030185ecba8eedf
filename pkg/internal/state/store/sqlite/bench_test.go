package sqlite

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// BenchmarkCall is what one call with one limit asks of the store.
func BenchmarkCall(b *testing.B) {
	for _, callers := range []int{1, 32} {
		b.Run(fmt.Sprint("callers=", callers), func(b *testing.B) {
			db := openAt(b, tempPath(b))
			charges, settled := one("a"), make([]byte, 450)
			var calls atomic.Int64
			var running sync.WaitGroup
			b.ReportAllocs()
			b.ResetTimer()
			for range callers {
				running.Go(func() {
					for calls.Add(1) <= int64(b.N) {
						record := newRecord()
						record.Expires = time.Now().Add(time.Hour)
						_, err := db.Admit(b.Context(), record, charges)
						record.Body = settled
						if err != nil || db.Settle(b.Context(), record, nil) != nil {
							b.Error("the call failed", err)
						}
					}
				})
			}
			running.Wait()
			ok(b, db.fold())
		})
	}
}

// BenchmarkRead shows that reading costs no more in a larger database.
func BenchmarkRead(b *testing.B) {
	for _, size := range []int{1000, 100_000} {
		db := openAt(b, tempPath(b))
		ok(b, db.writer.transact(func() error {
			for i := range size {
				record := newRecord()
				_, err := db.writer.exec(upsertRecords(1), record.Tenant, record.ID, 0, record.Body)
				ok(b, err)
				_, err = db.writer.exec(upsertDoc, "p", strconv.Itoa(i), 1, 0, record.Body)
				ok(b, err)
			}
			return nil
		}))
		b.Run(fmt.Sprint("get3/rows=", size), func(b *testing.B) {
			for b.Loop() {
				_, err := db.Get(b.Context(), store.Key{Partition: "p", Sort: "1"}, store.Key{Partition: "p", Sort: "2"}, store.Key{Partition: "p", Sort: "x"})
				ok(b, err)
			}
		})
		b.Run(fmt.Sprint("list100/rows=", size), func(b *testing.B) {
			for b.Loop() {
				_, err := db.List(b.Context(), store.Listing{Partition: "p", After: "5", Limit: 100})
				ok(b, err)
			}
		})
		b.Run(fmt.Sprint("records100/rows=", size), func(b *testing.B) {
			for b.Loop() {
				_, err := db.Records(b.Context(), store.Span{Tenant: "t", Reverse: true, Limit: 100})
				ok(b, err)
			}
		})
	}
}

// BenchmarkPut includes the flush to the disk.
func BenchmarkPut(b *testing.B) {
	db := openAt(b, tempPath(b))
	doc := store.Doc{Key: store.Key{Partition: "p", Sort: "a"}, Body: make([]byte, 400)}
	for b.Loop() {
		var err error
		doc.Rev, err = db.Put(b.Context(), doc)
		ok(b, err)
	}
}
