package mcp

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func request(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
}

func call(params string) string { return request("tools/call", params) }

func nested(levels int) string {
	const outer = 3 // the envelope, params and arguments
	return call(`{"name":"t","arguments":{"a":` + strings.Repeat("[", levels-outer) + strings.Repeat("]", levels-outer) + `}}`)
}

type refusedCase struct {
	name, body string
	code       int
	words      string
}

func refusedCases() []refusedCase {
	return []refusedCase{
		{"empty", "", CodeParse, "empty"},
		{"cut short", `{"jsonrpc":"2.0","id":1`, CodeParse, "EOF"},
		{"trailing message", call(`{"name":"a"}`) + "\n" + call(`{"name":"b"}`), CodeParse, "more follows"},
		{"trailing NUL", call(`{"name":"a"}`) + "\x00", CodeParse, "more follows"},
		{"byte-order mark", "\uFEFF" + call(`{"name":"a"}`), CodeParse, "at byte 0"},
		{"invalid UTF-8", call("{\"name\":\"a\xff\"}"), CodeParse, "UTF-8"},
		{"half a surrogate", call(`{"name":"a\ud800"}`), CodeParse, "surrogate"},
		{"comment", call(`{"name":"a"/**/}`), CodeParse, "invalid character"},
		{"NaN", call(`{"name":"a","arguments":{"n":NaN}}`), CodeParse, "invalid character"},
		{"batch", "[" + call(`{"name":"a"}`) + "]", CodeInvalidRequest, "batch"},
		{"scalar", `"ping"`, CodeInvalidRequest, "not a JSON object"},
		{"too deep", nested(MaxDepth + 1), CodeInvalidRequest, "128 levels"},
		{"repeated name", call(`{"name":"a","name":"b"}`), CodeInvalidRequest, "/params/name"},
		{"repeated by escape", call(`{"name":"a","n\u0061me":"b"}`), CodeInvalidRequest, "repeated"},
		{"repeated deep", call(`{"name":"a","arguments":{"x":[{"k":1,"k":2}]}}`), CodeInvalidRequest, "/params/arguments/x/0/k"},
		{"key case", call(`{"name":"a","Name":"b"}`), CodeInvalidRequest, `"Name" could be read as "name"`},
		{"envelope case", `{"jsonrpc":"2.0","id":1,"method":"ping","METHOD":"tools/call"}`, CodeInvalidRequest, `as "method"`},
		{"long s", `{"jsonrpc":"2.0","id":1,"method":"ping","paramſ":{}}`, CodeInvalidRequest, `as "params"`},
		{"Kelvin sign", request("tasks/get", `{"taskId":"a","tas\u212aId":"b"}`), CodeInvalidRequest, `as "taskId"`},
		{"dotless i", request("resources/read", `{"uri":"a","urı":"b"}`), CodeInvalidRequest, `as "uri"`},
		{"control character", call(`{"name":"a","na\u0001me":"b"}`), CodeInvalidRequest, `as "name"`},
		{"ends at NUL", call(`{"name\u0000x":"b","name":"a"}`), CodeInvalidRequest, `as "name"`},
		{"zero width", call(`{"name":"a","arguments\u200b":{}}`), CodeInvalidRequest, `as "arguments"`},
		{"ref key", request("completion/complete", `{"ref":{"type":"ref/prompt","name":"a","NAME":"b"}}`), CodeInvalidRequest, `as "name"`},
		{"subscription key", request(MethodListen, `{"notifications":{"resourcesubscriptions":["a"]}}`), CodeInvalidRequest, "could be read"},
		{"method case", request("Tools/Call", `{"name":"a"}`), CodeInvalidRequest, `as "tools/call"`},
		{"task list by case", request("tasks/List", `{"taskId":"a"}`), CodeInvalidRequest, `as "tasks/list"`},
		{"method with NUL", request(`tools/call\u0000x`, `{"name":"a"}`), CodeInvalidRequest, "control characters"},
		{"method not text", `{"jsonrpc":"2.0","id":1,"method":["ping"]}`, CodeInvalidRequest, `"method" must be`},
		{"method and result", `{"jsonrpc":"2.0","id":1,"method":"ping","result":{}}`, CodeInvalidRequest, "and also"},
		{"method and error", `{"jsonrpc":"2.0","id":1,"method":"ping","error":null}`, CodeInvalidRequest, "and also"},
		{"result and error", `{"jsonrpc":"2.0","id":1,"result":{},"error":{}}`, CodeInvalidRequest, "either"},
		{"response with params", `{"jsonrpc":"2.0","id":1,"result":{},"params":{}}`, CodeInvalidRequest, "either"},
		{"no version", `{"id":1,"method":"ping"}`, CodeInvalidRequest, `"2.0"`},
		{"null id", `{"jsonrpc":"2.0","id":null,"method":"ping"}`, CodeInvalidRequest, `"id" must be`},
		{"object id", `{"jsonrpc":"2.0","id":{},"method":"ping"}`, CodeInvalidRequest, `"id" must be`},
		{"call with no id", `{"jsonrpc":"2.0","method":"tools/call","params":{"name":"a"}}`, CodeInvalidRequest, `needs an "id"`},
		{"notification with id", request("notifications/initialized", `{}`), CodeInvalidRequest, "must not have"},
		{"positional params", call(`["a",{}]`), CodeInvalidRequest, `"params" must be`},
		{"no name", call(`{}`), CodeInvalidRequest, "params.name"},
		{"name not text", call(`{"name":["a"]}`), CodeInvalidRequest, "params.name"},
		{"name with NUL", call(`{"name":"a\u0000b"}`), CodeInvalidRequest, "no NUL"},
		{"uri not text", request("resources/subscribe", `{"uri":7}`), CodeInvalidRequest, "params.uri"},
		{"arguments as text", call(`{"name":"a","arguments":"{}"}`), CodeInvalidRequest, "params.arguments"},
		{"arguments as list", request("prompts/get", `{"name":"a","arguments":[]}`), CodeInvalidRequest, "params.arguments"},
		{"unknown ref", request("completion/complete", `{"ref":{"type":"ref/tool","name":"a"}}`), CodeInvalidRequest, "ref.type"},
		{"subscription as text", request(MethodListen, `{"notifications":{"resourceSubscriptions":"a"}}`), CodeInvalidRequest, "list of strings"},
		{"too many subscriptions", request(MethodListen, `{"notifications":{"resourceSubscriptions":[`+strings.Repeat(`"",`, MaxSubscriptions)+`""]}}`), CodeInvalidRequest, "at most 1000"},
		{"subscription nested", request(MethodListen, `{"notifications":{"resourceSubscriptions":[["a"]]}}`), CodeInvalidRequest, "list of strings"},
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range refusedCases() {
		m, r := Parse([]byte(c.body))
		if m != nil || r.Status != 400 || r.Code != c.code || !strings.Contains(r.Message, c.words) {
			t.Errorf("%s: got %+v, want %d with %q", c.name, r, c.code, c.words)
		}
	}
}

func TestRefusalCarriesALaterID(t *testing.T) {
	_, r := Parse([]byte(`{"params":{"Name":"a"},"method":"tools/call","jsonrpc":"2.0","id":"last"}`))
	if string(r.ID) != `"last"` {
		t.Errorf("got id %s", r.ID)
	}
}

func governedCases() map[string]string {
	return map[string]string{
		call(`{"name":"s\u0061ve"}`):                                                               "[{tool save}]",
		nested(MaxDepth):                                                                           "[{tool t}]",
		request(`tools\/call`, `{"name":"save"}`):                                                  "[{tool save}]",
		request("prompts/get", `{"name":"p"}`):                                                     "[{prompt p}]",
		request("resources/read", `{"uri":"file:///a"}`):                                           "[{resource file:///a}]",
		request("resources/subscribe", `{"uri":"x://a"}`):                                          "[{resource x://a}]",
		call(`{"name":"t","arguments":{"code":"\"` + strings.Repeat("[{", 200) + `"}}`):            "[{tool t}]",
		request(MethodListen, `{"notifications":{"resourceSubscriptions":["x://a","x://b"]}}`):     "[{resource x://a} {resource x://b}]",
		request("completion/complete", `{"ref":{"type":"ref/prompt","name":"p","uri":""}}`):        "[{prompt p}]",
		request("completion/complete", `{"ref":{"type":"ref/resource","uri":"x://{a}"}}`):          "[{resource template x://{a}}]",
		request("completion/complete", `{"ref":{"type":"ref/prompt","name":"p","uri":"x://a"}}`):   "[{prompt p} {resource template x://a}]",
		request("acme/reboot", `{"arguments":[1]}`):                                                "[{method acme/reboot}]",
		request("resources/subscribe", `{"_meta":{"`+metaVersion+`":"2026-07-28"}}`):               "[{method resources/subscribe}]",
		request("resources/subscribe", `{"_meta":{"`+metaVersion+`":"2026-07-28"},"uri":"x://a"}`): "[{resource x://a}]",
		request("tasks/purge", `{}`):                                                               "[{method tasks/purge}]",
		request("tasks/get", `{"taskId":"t"}`):                                                     "[]",
		request(MethodListen, `{"notifications":{"toolsListChanged":true}}`):                       "[]",
		request("resources/unsubscribe", `{"uri":"x://a"}`):                                        "[]",
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`:            "[]",
		`{"jsonrpc":"2.0","id":0,"result":{"name":"a","Name":"b"}}`:                                "[]",
		`{"jsonrpc":"2.0","id":"","error":{"code":1,"message":"no"}}`:                              "[]",
	}
}

func TestTargets(t *testing.T) {
	cases := governedCases()
	for _, method := range strings.Fields("initialize server/discover ping logging/setLevel tools/list prompts/list resources/list resources/templates/list") {
		cases[request(method, "null")] = "[]"
	}
	for body, want := range cases {
		if m, r := Parse([]byte(body)); r != nil {
			t.Errorf("%s: %+v", body, r)
		} else if got := fmt.Sprint(m.Targets); got != want || string(m.Body) != body {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestArguments(t *testing.T) {
	const args = `{ "http_proxy": 1.10, "HTTP_PROXY" : {"Name":2}, "\u00e9":null }`
	m, r := Parse([]byte(call(`{"arguments" : ` + args + ` ,"name":"t"}`)))
	if r != nil || string(m.Args) != args || !slices.Equal(m.ArgNames, []string{"http_proxy", "HTTP_PROXY", "é"}) {
		t.Errorf("got %+v, %+v", m, r)
	}
	for _, params := range []string{`{"name":"t"}`, `{"name":"t","arguments":null}`} {
		if m, r := Parse([]byte(call(params))); r != nil || m.Args != nil {
			t.Errorf("%s: got %+v, %+v", params, m, r)
		}
	}
}

// FuzzParse holds the gateway to one reading: encoding/json, which ignores case
// and lets the last key win, must find in an accepted message what Parse found.
func FuzzParse(f *testing.F) {
	for _, c := range refusedCases() {
		f.Add([]byte(c.body))
	}
	for body := range governedCases() {
		f.Add([]byte(body))
	}
	f.Add([]byte(call(`{"name":"pay","arguments":{"amount":9007199254740993,"Amount":1e2,"to":["é",null]}}`)))
	f.Fuzz(func(t *testing.T, body []byte) {
		original := string(body)
		m, refusal := Parse(body)
		if string(body) != original {
			t.Fatal("the body was changed")
		}
		if refusal == nil {
			sameReading(t, m)
		} else if answer := ErrorMessage(refusal.ID, refusal.Code, refusal.Message, Details{}); !json.Valid(answer) {
			t.Fatalf("the refusal is not JSON: %s", answer)
		}
	})
}

func sameReading(t *testing.T, m *Message) {
	var other struct {
		ID     json.RawMessage
		Method string
		Params struct{ Name, URI, Arguments json.RawMessage }
	}
	if err := json.Unmarshal(m.Body, &other); err != nil || other.Method != m.Method || string(other.ID) != string(m.ID) {
		t.Fatalf("encoding/json read %+v, %v; Parse read %+v", other, err, m)
	}
	name := other.Params.Name
	switch m.Method {
	case "resources/read", "resources/subscribe":
		name = other.Params.URI
		if name == nil && m.Targets[0].Kind == Method {
			return
		}
	case "tools/call", "prompts/get":
		got, want := argumentsOf(t, m.Args), argumentsOf(t, other.Params.Arguments)
		if !reflect.DeepEqual(got, want) || len(m.ArgNames) != min(len(want), MaxArgNames) {
			t.Fatalf("arguments: encoding/json read %s, Parse read %s named %q", want, got, m.ArgNames)
		}
	default:
		return
	}
	var text string
	if err := json.Unmarshal(name, &text); err != nil || len(m.Targets) != 1 || m.Targets[0].Name != text {
		t.Fatalf("encoding/json read the name %s, Parse read %v", name, m.Targets)
	}
}

func argumentsOf(t *testing.T, raw []byte) map[string]json.RawMessage {
	args := map[string]json.RawMessage{}
	if len(raw) > 0 && string(raw) != "null" {
		if err := json.Unmarshal(raw, &args); err != nil {
			t.Fatal(err)
		}
	}
	return args
}

func BenchmarkParse(b *testing.B) {
	for _, size := range []int{100, 100_000, 1_000_000} {
		body := []byte(call(`{"name":"save_session","arguments":{"amount":25,"note":"` + strings.Repeat("x", size) + `"}}`))
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				if _, r := Parse(body); r != nil {
					b.Fatal(r)
				}
			}
		})
	}
}
