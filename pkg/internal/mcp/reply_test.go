package mcp

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func result(value string) string { return `{"jsonrpc":"2.0","id":1,"result":` + value + `}` }

func hideSecret(_ TargetKind, name string, _ []byte) bool { return !strings.Contains(name, "secret") }

// edited returns data as one edit leaves it.
func edited(data string, edit func(*Reply) ([]byte, error)) (string, error) {
	reply, err := ParseReply([]byte(data))
	if err != nil {
		return "", err
	}
	out, err := edit(&reply)
	return string(out), err
}

func filtered(m *Message, data string, filter Filter) (string, error) {
	return edited(data, func(r *Reply) ([]byte, error) { return r.FilterLists(m, filter) })
}

func TestParseReply(t *testing.T) {
	for data, want := range map[string]string{
		result(`{"content":[{"text":"\ud83d","text":"` + "\xff" + `"}]}`): "3 false false false",
		"\uFEFF" + result("null"):                                       "3 false false false",
		result(`{"isError":true}`):                                      "3 false true false",
		result(`{"resultType":"input_required"}`):                       "3 false false true",
		result(`{"structuredContent":{"resultType":"input_required"}}`): "3 false false false",
		`{"id":1,"result":{},"error":null}`:                             "3 false false false",
		`{"id":null,"result":null,"error":{"code":1}}`:                  "3 true false false",
		`{"id":0,"method":"sampling/createMessage"}`:                    "1 false false false",
		`{"method":"notifications/progress"}`:                           "2 false false false",
	} {
		r, err := ParseReply([]byte(data))
		if got := fmt.Sprint(r.Kind, r.Failed, r.ToolFailed, r.InputRequired); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", data, got, err, want)
		}
	}
	for _, data := range []string{
		result(`{` + strings.Repeat(`"tools":[],`, maxMembers) + `"tools":[]}`),
		"", "<html>", "[" + result("{}") + "]", result("{}") + "x", result(`{"a":`), `{"id":1}`, `{"result":{}}`, `{"error":"no"}`,
		`{"id":1,"result":{},"result":{}}`, `{"id":1,"result":{},"Result":{}}`, `{"id":1,"method":"x","result":{}}`, `{"id":1,"result":{},"error":{}}`,
	} {
		if _, err := ParseReply([]byte(data)); err == nil {
			t.Errorf("%s was taken for a message", data)
		}
	}
}

func TestIDsMatchByValue(t *testing.T) {
	for _, c := range []struct {
		sent, got string
		want      Match
	}{
		{`2.0`, `2`, ExactMatch}, {`1e2`, `100`, ExactMatch}, {`"\u0041"`, `"A"`, ExactMatch}, {`1e21`, `1000000000000000000000`, ExactMatch},
		{`9007199254740993`, `9007199254740992`, NearMatch}, {`1`, `null`, NearMatch},
		{`1`, `"1"`, NoMatch}, {`1`, `2`, NoMatch}, {`""`, `0`, NoMatch}, {`1e999999999`, `2e999999999`, NoMatch},
	} {
		if got := (&Reply{ID: []byte(c.got)}).Answers([]byte(c.sent)); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestNearMatchGetsTheRequestsID(t *testing.T) {
	m := mustRead(t, `{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}`)
	for data, want := range map[string]string{
		`{"id": 9007199254740992,"result":{}}`: `{"id": 9007199254740993,"result":{}}`,
		`{"error":{},"id":null}`:               `{"error":{},"id":9007199254740993}`,
		` {"error":{}}`:                        ` {"id":9007199254740993,"error":{}}`,
	} {
		if got, err := edited(data, func(r *Reply) ([]byte, error) { return r.WithID(m.ID), nil }); got != want {
			t.Errorf("%s: got %s, %v", data, got, err)
		}
	}
}

type listCase struct{ method, in, want string }

// listCases want "" where the result must be refused.
func listCases() []listCase {
	const odd = `{ "name" : "a\u00e9", "x":[1.10, 9007199254740993], "d":"<\ud83d>" }`
	return []listCase{
		{"tools/list", `{"z":1, "tools": [ {"name":"secret"}, ` + odd + ` ,{"name":"b"} ] ,"nextCursor":"c"}`, `{"z":1, "tools": [` + odd + `,{"name":"b"}] ,"nextCursor":"c"}`},
		{"tools/list", `{"tools":[ {"name":"a"} , {"name":"b"} ]}`, `{"tools":[ {"name":"a"} , {"name":"b"} ]}`},
		{"tools/list", `{"tools":[{"n\u0061me":"s\u0065cret"}],"nextCursor":"c"}`, `{"tools":[],"nextCursor":"c"}`},
		{"tools/list", `{"tools":null}`, `{"tools":[]}`},
		{"tools/list", `{"tools":[],"Tools":[{"name":"secret"}],"tools":[{"name":"secret"}]}`, `{"tools":[],"Tools":[],"tools":[]}`},
		{"tools/list", `{"ttlMs":3600000,"cacheScope":"public","tools":[]}`, `{"ttlMs":60000,"cacheScope":"private","tools":[]}`},
		{"tools/list", `{"tools":[],"ttlMs":500}`, `{"tools":[],"ttlMs":500,"cacheScope":"private"}`},
		{"prompts/list", `{"prompts":[{"name":"secret"},{"name":"p"}]}`, `{"prompts":[{"name":"p"}]}`},
		{"resources/list", `{"resources":[{"name":"a","uri":"x://secret"},{"name":"secret","uri":"x://a"}]}`, `{"resources":[{"name":"secret","uri":"x://a"}]}`},
		{"resources/templates/list", `{"resourceTemplates":[{"uriTemplate":"secret://{a}"}]}`, `{"resourceTemplates":[]}`},
		{"ping", `{"tools":[{"name":"secret"}]}`, `{"tools":[]}`},
		{"ping", `{"tools":3,"ttlMs":1e9,"x":{"tools":[{"name":"secret"}]}}`, `{"tools":3,"ttlMs":1e9,"x":{"tools":[{"name":"secret"}]}}`},
		{"tools/list", `[{"name":"secret"}]`, ""},
		{"tools/list", `{"tools":{"secret":{}}}`, ""},
		{"tools/list", `{"tools":["secret"]}`, ""},
		{"tools/list", `{"tools":[{"title":"secret"}]}`, ""},
		{"tools/list", `{"tools":[{"name":7}]}`, ""},
		{"tools/list", `{"tools":[{"name":"a","name":"secret"}]}`, ""},
		{"tools/list", `{"tools":[{"name":"a","NAME":"secret"}]}`, ""},
	}
}

func TestListsAreFiltered(t *testing.T) {
	for _, c := range listCases() {
		m := mustRead(t, request(c.method, "{}"))
		got, err := filtered(m, result(c.in), hideSecret)
		if c.want == "" && err == nil || c.want != "" && got != result(c.want) {
			t.Errorf("%s\n got %s, %v\nwant %s", c.in, got, err, c.want)
		}
	}
}

func TestFilterSeesEachDefinition(t *testing.T) {
	var seen []string
	_, err := filtered(mustRead(t, request("tools/list", "{}")), result(`{"tools":[ {"name":"a", "x":1} ],"prompts":[{"name":"p"}]}`),
		func(kind TargetKind, name string, definition []byte) bool {
			seen = append(seen, fmt.Sprintf("%s %s %s", kind, name, definition))
			return true
		})
	if got := strings.Join(seen, "|"); err != nil || got != `tool a {"name":"a", "x":1}|prompt p {"name":"p"}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCapabilitiesAreTrimmed(t *testing.T) {
	const (
		features = `"tools": {"listChanged":true},"resources":{"subscribe":true,"listChanged":true,"x":1.0},"logging":{ }`
		offered  = `{"capabilities":{` + features + `,"tasks":{"list":{},"cancel":{}}}}`
		noList   = `{"capabilities":{` + features + `,"tasks":{"cancel":{}}}}`
	)
	for _, c := range []struct {
		method        string
		subscriptions bool
		want          string
	}{
		{MethodInitialize, false, noList},
		{MethodDiscover, true, noList},
		{MethodDiscover, false, `{"capabilities":{"tools": {},"resources":{"x":1.0},"logging":{ },"tasks":{"cancel":{}}}}`},
		{"ping", false, offered},
	} {
		m := mustRead(t, request(c.method, "{}"))
		if got, err := edited(result(offered), func(r *Reply) ([]byte, error) { return r.TrimCapabilities(m, c.subscriptions), nil }); got != result(c.want) {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}

// FuzzFilter checks that no upstream's list shows a hidden tool to encoding/json.
func FuzzFilter(f *testing.F) {
	for _, c := range listCases() {
		f.Add(result(c.in))
	}
	m := mustRead(f, request("tools/list", "{}"))
	f.Fuzz(func(t *testing.T, data string) {
		out, err := filtered(m, data, hideSecret)
		if err != nil {
			return
		}
		redacted, _ := Redact([]byte(out), []string{"tools"})
		if !json.Valid([]byte(out)) || !json.Valid(redacted) {
			t.Fatalf("not JSON: %s", out)
		}
		var seen struct {
			Result struct{ Tools []struct{ Name string } }
		}
		_ = json.Unmarshal([]byte(out), &seen) // whatever it can read counts
		for _, tool := range seen.Result.Tools {
			if !hideSecret(Tool, tool.Name, nil) {
				t.Fatalf("%q shows in %s", tool.Name, out)
			}
		}
	})
}

func BenchmarkFilter(b *testing.B) {
	m := mustRead(b, request("tools/list", "{}"))
	const pair = `{"name":"read","description":"Reads a note.","inputSchema":{"type":"object","properties":{"id":{"type":"string"}}}},{"name":"secret"},`
	for _, tools := range []int{100, 1000, 10_000} {
		data := result(`{"tools":[` + strings.TrimSuffix(strings.Repeat(pair, tools/2), ",") + `]}`)
		b.Run(fmt.Sprint(tools), func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := filtered(m, data, hideSecret); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
