package billing_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func replaced(t *testing.T, content []byte, old, with string) []byte {
	t.Helper()
	if !bytes.Contains(content, []byte(old)) {
		t.Fatalf("%s holds no %s", content, old)
	}
	return bytes.Replace(content, []byte(old), []byte(with), 1)
}

// tamperer changes what is stored behind the service's back, and puts it back.
type tamperer struct {
	*fixture
	t      *testing.T
	tenant account.Tenant
}

func (x tamperer) finds(want string) {
	x.t.Helper()
	if got := x.verify(x.tenant).Difference; !strings.Contains(got, want) {
		x.t.Errorf("the difference is %q, want one with %q", got, want)
	}
}

func (x tamperer) blob(key, want string, change func([]byte) []byte) {
	x.t.Helper()
	blob, err := x.Store.Blobs.Open(x.ctx, key)
	ok(x.t, err)
	content, err := io.ReadAll(blob)
	ok(x.t, err)
	ok(x.t, blob.Close())
	ok(x.t, x.Store.Blobs.Delete(x.ctx, key))
	x.finds(want + ": blob " + key + ": not found")
	ok(x.t, x.Store.Blobs.Put(x.ctx, key, bytes.NewReader(change(content))))
	x.finds(want + ": blob " + key + ": its content has been changed")
	ok(x.t, x.Store.Blobs.Delete(x.ctx, key))
	ok(x.t, x.Store.Blobs.Put(x.ctx, key, bytes.NewReader(content)))
}

func (x tamperer) doc(sort, old, with, want string) {
	x.t.Helper()
	docs, err := x.Store.Docs.Get(x.ctx, store.Key{Partition: store.Billing(x.tenant.ID), Sort: sort})
	ok(x.t, err)
	changed := docs[0]
	changed.Body = replaced(x.t, changed.Body, old, with)
	docs[0].Rev, err = x.Store.Docs.Put(x.ctx, changed)
	ok(x.t, err)
	x.finds(want)
	_, err = x.Store.Docs.Put(x.ctx, docs[0])
	ok(x.t, err)
}

func TestVerifyNamesTheFirstDifference(t *testing.T) {
	onEach(t, func(t *testing.T, f *fixture) {
		x := tamperer{f, t, f.tenant("a", billing.Terms{CallPrice: 10})}
		f.credit(x.tenant, "k", 1000)
		for range 2 {
			f.calls(x.tenant, 2)
			f.seal()
		}
		archives := f.blobs(x.tenant.ID + "/archive/")
		x.blob(archives[0], "entry 2", func(content []byte) []byte {
			unzipped, err := gzip.NewReader(bytes.NewReader(content))
			ok(t, err)
			lines, err := io.ReadAll(unzipped)
			ok(t, err)
			var out bytes.Buffer
			zipped := gzip.NewWriter(&out)
			_, _ = zipped.Write(replaced(t, lines, `"save"`, `"sale"`))
			ok(t, zipped.Close())
			return out.Bytes()
		})
		x.blob(archives[1], "entry 3", func(content []byte) []byte { return content[:len(content)/2] })
		x.blob(f.blobs(x.tenant.ID + "/periods/")[0], "entry 2", func(content []byte) []byte {
			return replaced(t, content, `"callPrice":10`, `"callPrice":11`)
		})
		x.doc("entry/000000000002", `"amount":-20`, `"amount":-10`, "entry 2: the ledger has $0.00001 for the period from 2100-01-31T23:00:00Z, but its archives come to $0.00002")
		x.doc("entry/000000000001", `"amount":1000`, `"amount":9000`, "entry 1: it leaves a balance")
		x.doc("entry/000000000002", `"previous":"`, `"previous":"0`, "entry 2: the entry before it")
		x.doc("entry/000000000003", `{`, `[`, "entry 3: the document")
		x.doc("ledger/operator/k", `"amount":1000`, `"amount":1`, "entry 1: it does not agree with its copy")
		x.doc("day/2100-01-31", `"calls":4`, `"calls":3`, "the totals of 2100-01-31")
		x.doc("account", `"balance":960`, `"balance":999`, "the account, with a balance of $0.000999")

		verification := f.verify(x.tenant)
		same(t, "all put back", verification.Difference, "")
		same(t, "entries, periods, records", []int64{verification.Entries, verification.Periods, verification.Records}, []int64{3, 2, 4})

		before, err := f.Store.Docs.Get(f.ctx, store.Key{Partition: store.Billing(x.tenant.ID), Sort: "account"})
		ok(t, err)
		f.credit(x.tenant, "later", 1)
		ok(t, store.Remove(f.ctx, f.Store.Docs, before[0].Key))
		_, err = f.Store.Docs.Put(f.ctx, store.Doc{Key: before[0].Key, Body: before[0].Body})
		ok(t, err)
		x.finds("the ledger goes on to entry 4")
	})
}
