package approval

import (
	"bytes"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

func TestWhatCountsAsTheSameCall(t *testing.T) {
	sum := func(tool, arguments string) string {
		value, err := canonical([]byte(arguments))
		if err != nil {
			t.Fatalf("%s: %v", arguments, err)
		}
		return digest([]byte("key"), tool, value)
	}
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`{"a":1,"b":{"c":2,"d":3}}`, "{ \"b\": {\"d\":3,\n\"c\":2}, \"a\" : 1 }", true},
		{`{"a":"é/"}`, `{"\u0061":"\u00e9\/"}`, true},
		{``, `{ }`, true},
		{`{"a":5}`, `{"a":5000}`, false},
		{`{"a":9007199254740993}`, `{"a":9007199254740992}`, false},
		{`{"a":0.10000000000000000001}`, `{"a":0.1}`, false},
		{`{"a":1e400}`, `{"a":2e400}`, false},
		{`{"a":5}`, `{"a":5.0}`, false},
		{`{"a":1e2}`, `{"a":1E2}`, false},
		{`{"a":0}`, `{"a":-0}`, false},
		{`{"a":5}`, `{"a":"5"}`, false},
		{`{"a":5}`, `{"A":5}`, false},
		{`{"a":[1,2]}`, `{"a":[2,1]}`, false},
		// A server that ignores case, as Go's do, takes the last of these.
		{`{"a":5,"A":5000}`, `{"A":5000,"a":5}`, false},
		{`{"l":[{"s":5,"x":{},"ſ":5000}]}`, `{"l":[{"ſ":5000,"x":{},"s":5}]}`, false},
		{`{"a":5,"a\u0000b":5000}`, `{"a\u0000b":5000,"a":5}`, false},
		{`{"a":5,"A":5000}`, `{ "a": 5, "\u0041": 5000 }`, true},
		{`{"a":"A","b":{"A":["b","B"]},"c":{"a":1}}`, `{"c":{"a":1},"b":{"A":["b","B"]},"a":"A"}`, true},
		{`{"a":null}`, `{}`, false},
		{`{"a":"x y"}`, `{"a":"x  y"}`, false},
		{`{"a":"\u00e9"}`, `{"a":"e\u0301"}`, false},
	} {
		if same := sum("pay", c.a) == sum("pay", c.b); same != c.same {
			t.Errorf("%s and %s: same is %t", c.a, c.b, same)
		}
	}
	if sum("pay", "{}") == sum("Pay", "{}") {
		t.Error("the tool's name does not count")
	}
}

func TestACallThatCannotBeShownWholeOpensNothing(t *testing.T) {
	o := newRig(t)
	sized := func(n int) string { return `{"a":"` + strings.Repeat("x", n-len(`{"a":""}`)) + `"}` }
	longName := o.call("{}")
	longName.Facts.Tool = strings.Repeat("t", MaxTool+1)
	for want, call := range map[string]Call{
		"over 256 KiB": o.call(sized(MaxArguments + 1)), "not valid Unicode": o.call(`{"a":"\ud800"}`), "name is over": longName,
	} {
		if _, err := o.Ask(t.Context(), call); !problem.Invalid.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if all := o.listed(""); len(all) != 0 {
		t.Fatalf("%d approvals were opened", len(all))
	}
	content, err := o.Content(t.Context(), *o.ask(sized(MaxArguments), Pending).Opened)
	if err != nil || string(content.Arguments) != sized(MaxArguments) {
		t.Errorf("read back %d bytes, %v", len(content.Arguments), err)
	}
}

func TestArgumentsAreStoredEncryptedAndForTheirOwnApproval(t *testing.T) {
	o := newRig(t)
	call := o.call(`{"iban":"SENTINEL"}`)
	call.Why = "pays SENTINEL"
	first, err := o.Ask(t.Context(), call)
	o.check(err)
	docs, err := o.Docs.List(t.Context(), store.Listing{Partition: store.State(o.Tenant), Limit: 100})
	if err != nil || len(docs) == 0 {
		t.Fatalf("listed %d documents, %v", len(docs), err)
	}
	for _, doc := range docs {
		if bytes.Contains(doc.Body, []byte("SENTINEL")) {
			t.Errorf("%s holds an argument: %s", doc.Key.Sort, doc.Body)
		}
	}
	second := o.ask(`{"iban":"other"}`, Pending)
	pair, err := o.Docs.Get(t.Context(), o.contentKey(first.Ref), o.contentKey(second.Ref))
	o.check(err)
	pair[1].Body = pair[0].Body
	_, err = o.Docs.Put(t.Context(), pair[1])
	o.check(err)
	if content, err := o.Content(t.Context(), *second.Opened); err == nil {
		t.Errorf("another approval's arguments were shown: %s", content.Arguments)
	}
}

func TestReadableShowsEveryCharacterAndIsTheSameJSON(t *testing.T) {
	arguments, err := canonical([]byte(`{"n":9007199254740993,"s":"é\u001b[2J\r\n\u009b\u007f\u202e\u200b\u00a0\ufe0f\udb40\udc41"}`))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{
  "n": 9007199254740993,
  "s": "é\u001b[2J\r\n\u009b\u007f\u202e\u200b\u00a0\ufe0f\udb40\udc41"
}`
	got := Readable(arguments)
	if again, err := canonical([]byte(got)); got != want || err != nil || !bytes.Equal(again, arguments) {
		t.Errorf("got %s, %v", got, err)
	}
	deep := `{"a":` + strings.Repeat("[", 100) + strings.Repeat("0,", 10_000) + "0" + strings.Repeat("]", 100) + "}"
	if Readable([]byte(deep)) != deep {
		t.Error("arguments that indenting bloats were not left as they are")
	}
}
