package inspect

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/match"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// searching takes all detectors, and each expression as a pattern named own.
func searching(expressions ...string) *Search {
	s := &Search{List: List{Detectors: detect.All}, Meter: new(work.Meter)}
	for _, expression := range expressions {
		re, err := match.NewRegexp(expression, match.MaxSize)
		if err != nil {
			panic(err)
		}
		s.Patterns = append(s.Patterns, &Pattern{"own", re})
	}
	return s
}

func quoted(text string) string { return string(tree.AppendString(nil, text)) }

func resultOf(members string) string { return `{"jsonrpc":"2.0","id":1,"result":{` + members + `}}` }

func textResult(text string) string {
	return resultOf(`"content":[{"type":"text","text":` + quoted(text) + `}]`)
}

func digitsOf(text string) string { return strings.NewReplacer(" ", "", "-", "").Replace(text) }

// filled puts values in the place of their names.
var filled = strings.NewReplacer("TOKEN", madeup.AWSKey(), "CARD", digitsOf(madeup.Value(detect.Card)), "SSN", digitsOf(madeup.Value(detect.USSSN))).Replace

func redacted(t *testing.T, s *Search, message string) (string, map[string]int) {
	t.Helper()
	data, found, err := s.Redact(Message{Data: []byte(message)})
	if err != nil || s.Meter.Stopped() {
		t.Fatalf("%.200s: %v, after %d units", message, err, s.Meter.Spent())
	}
	return string(data), found
}

func TestRedactingAText(t *testing.T) {
	pem := madeup.Value(detect.PrivateKey)
	for _, c := range []struct{ name, pattern, text, want string }{
		{"a .env file", "", "A=1\r\nAWS=TOKEN\r\nB=2", "A=1\r\nAWS=[redacted:secret]\r\nB=2"},
		{"nested JSON", "", `{"a": "x\nTOKEN\t", "n": CARD}`, `{"a": "x\n[redacted:secret]\t", "n": "[redacted:card]"}`},
		{"JSON nested twice", "", `["{\"n\":CARD,\"to\":\"\\nann@example.com\"}"]`, `["{\"n\":\"[redacted:card]\",\"to\":\"\\n[redacted:email]\"}"]`},
		{"a JSON string", "", `"[CARD]"`, `"[\"[redacted:card]\"]"`},
		{"JSON in prose", "", "See [1] {x\n```\n{\"n\":CARD}\n``` CARD", "See [1] {x\n```\n{\"n\":\"[redacted:card]\"}\n``` [redacted:card]"},
		{"JSON lines", "", "[CARD]\n[CARD]\n", "[\"[redacted:card]\"]\n[\"[redacted:card]\"]\n"},
		{"JSON cut short", "", `{"a":"\u003cann@example.com\u003e`, `{"a":"\u003c[redacted:email]\u003e`},
		{"an escaped letter", "", `["\u0041` + madeup.AWSKey()[1:] + `"]`, `["[redacted:secret]"]`},
		{"an escaped pair", "", `["a\udb40\udc41b"]`, `["a[redacted:hidden_text]b"]`},
		{"a backslash that is none", "", `CORP\bob@example.com`, `CORP\[redacted:email]`},
		{"one that is none in JSON", "", `["CORP\\bob@example.com"]`, `["CORP\\[redacted:email]"]`},
		{"a pattern behind an escape", `\w+@corp`, `["a\nbob@corp","a\\bob@corp"]`, `["a\n[redacted:own]","a\\[redacted:own]"]`},
		{"a private key", "", "a\n" + strings.TrimSpace(pem) + "\nb", "a\n[redacted:secret]\nb"},
		{"a private key in JSON", "", `{"k":` + quoted(strings.TrimSpace(pem)) + `}`, `{"k":"[redacted:secret]"}`},
		{"keys that become alike", "", `{"a@example.com":{"b@example.com":1},"c@example.com":2}`, `{"[redacted:email]":{"[redacted:email]":1},"[redacted:email]#2":2}`},
		{"an overlap", `id \w{6}`, "id TOKEN!", "[redacted:own]!"},
		{"neighbours", `x\d`, "x1x2", "[redacted:own][redacted:own]"},
		{"a lazy pattern", `(?s)<s>.*?</s>`, "<s>a\nb</s> c <s>d</s>", "[redacted:own] c [redacted:own]"},
		{"part of a number", `234`, `[12345]`, `["1[redacted:own]5"]`},
		{"a pattern across tokens", `(?s)pin".*`, "{\"a pin\": 12, \"b\": [true, \"c\"]}\n", "{\"a [redacted:own]\": \"[redacted:own]\", \"[redacted:own]\": [true, \"[redacted:own]\"]}\n"},
		{"half an escape", `a\\`, `["a\"b"]`, `["[redacted:own]b"]`},
		{"a pattern that ends with its line", `pin=[^\s"]+`, `{"a":"pin=1\nb=2\npin=3\tc"} pin=4\5`, `{"a":"[redacted:own]\nb=2\n[redacted:own]\tc"} [redacted:own]`},
		{"one that also starts in an escape", `\w*pin=[^\s"]+`, `["a\nmy_pin=1\nb=2"]`, `["a\n[redacted:own]\nb=2"]`},
		{"one that goes on through an escape", `pin=[\w/]+`, `["pin=a\/b c"]`, `["[redacted:own] c"]`},
		{"brackets in a find", `<.*?>`, `<[true]> <{"a":1}[12]> [1]`, `[redacted:own] [redacted:own] [1]`},
		{"all of the JSON", `(?s).+`, " [true, 1]\n", " [true, \"[redacted:own]\"]\n"},
		{"space alone", ` +`, "  ", "[redacted:own]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := searching(strings.FieldsFunc(c.pattern, func(rune) bool { return false })...)
			s.Detectors &^= detect.Set(0).With(detect.PrivateKey)
			if got, _ := redacted(t, s, textResult(filled(c.text))); got != textResult(c.want) {
				t.Errorf("got  %s\nwant %s", got, textResult(c.want))
			}
		})
	}
}

func TestEachFindIsCountedOnce(t *testing.T) {
	message := resultOf(`"structuredContent":` + filled(`{"TOKEN":["[\"TOKEN\",\"\\n\"]"],"ssn":[SSN],"order":SSN,"n":CARD,"pem":`+quoted(madeup.Value(detect.PrivateKey))+`}`))
	got, found := redacted(t, searching(), message)
	if want := (map[string]int{"secret": 3, "private_key": 1, "us_ssn": 1, "card": 1}); !maps.Equal(found, want) {
		t.Errorf("found %v in %s; want %v", found, got, want)
	}
	if want := filled(`"ssn":["[redacted:us_ssn]"],"order":SSN,"n":"[redacted:card]"`); !strings.Contains(got, want) {
		t.Errorf("got %s; want %s in it", got, want)
	}
}

// In these messages a pattern finds every letter and digit, and X marks where it may.
func TestTheProtocolsOwnPartsAreLeftAlone(t *testing.T) {
	const block = `{"type":"text","text":"X","annotations":{"audience":["user"],"priority":1}}`
	for _, message := range []string{
		`{"jsonrpc":"2.0","id":"TOKEN","result":{"content":[` + block + `,{"type":"image","data":"TOKEN\/+=","mimeType":"image/png"}],"isError":false}}`,
		resultOf(`"content":[{"type":"resource","resource":{"uri":"X","blob":"TOKEN"}},{"type":"json","data":" X "}],"X":"X"`),
		resultOf(`"contents":[{"uri":"X","text":"X"}],"nextCursor":"TOKEN","_meta":{"X":"X","io.modelcontextprotocol/related-task":{"taskId":"TOKEN"}}`),
		resultOf(`"description":"X","messages":[{"role":"user","content":` + block + `}]`),
		resultOf(`"resultType":"input_required","requestState":"TOKEN","inputRequests":{"TOKEN":{"method":"elicitation/create","params":{"message":"X"}}}`),
		`{"id":1,"method":"elicitation/create","params":{"requestedSchema":{"properties":{"n":{"title":"X","type":"number","maximum":9}},"required":["n"]}}}`,
		resultOf(`"taskId":"TOKEN","status":"completed","ttl":60,"result":{"content":[` + block + `]}`),
		resultOf(`"protocolVersion":"2025-11-25","instructions":"X","requestState":{"X":"X"}`),
		`{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"X","data":{"X":["X"]}}}`,
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":CARD,"progress":CARD,"total":9,"message":"X"}}`,
		`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","logger":"X","data":"X"},"X":"X"}`,
		`{"jsonrpc":"2.0","id":CARD,"method":"sampling/createMessage","params":{"systemPrompt":"X","maxTokens":5,"_meta":{"progressToken":"TOKEN"}}}`,
	} {
		got, _ := redacted(t, searching(`\w+`), filled(message))
		if want := filled(strings.ReplaceAll(message, "X", "[redacted:own]")); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestANameOfTheProtocolsExemptsNothingElsewhere(t *testing.T) {
	for _, members := range []string{
		`"structuredContent":{"id":"TOKEN"}`, `"structuredContent":{"nextCursor":"TOKEN"}`, `"structuredContent":{"type":"image","data":"TOKEN"}`,
		`"status":"TOKEN"`, `"RequestState":"TOKEN"`, `"tools":[{"name":"TOKEN"}]`, `"content":"ok","content":"TOKEN"`, `"content":"\ud83d TOKEN` + "\xff" + `"`,
	} {
		if got, found := redacted(t, searching(), filled(resultOf(members))); found["secret"] != 1 || strings.Contains(got, madeup.AWSKey()) {
			t.Errorf("%s became %s", members, got)
		}
	}
}

func TestOnlyTheEntriesOfAListArePassedOver(t *testing.T) {
	const entries = `[{"name":"TOKEN"}]`
	m := Message{Data: []byte(filled(resultOf(`"tools":` + entries + `,"content":"TOKEN"`))), ForList: true}
	got, _, err := searching().Redact(m)
	if want := filled(resultOf(`"tools":` + entries + `,"content":"[redacted:secret]"`)); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	if size, err := m.Size(); err != nil || size != 0 {
		t.Errorf("its size is %d, %v", size, err)
	}
	if size, err := (Message{Data: []byte(resultOf(`"content":[]`)), ForList: true}).Size(); err != nil || size != len(`{"content":[]}`) {
		t.Errorf("the size of what is no list is %d, %v", size, err)
	}
}

func TestWhatIsNotJSONIsAnError(t *testing.T) {
	for _, text := range []string{"", "{", `{"result":}`, `{} {}`, `{"a":1]`} {
		if data, _, err := searching().Redact(Message{Data: []byte(text)}); data != nil || !errors.Is(err, ErrNotJSON) {
			t.Errorf("%q gave %q, %v", text, data, err)
		}
	}
}

func TestASecretIsFoundAtTheEndOfTheLargestMessage(t *testing.T) {
	const line = `{"a":"some ordinary words,\nand some more of them","n":1234567},`
	text := "[" + strings.Repeat(line, (16<<20-200)/len(quoted(line))) + `"\nTOKEN"]`
	got, _ := redacted(t, searching(`EMP-\d{6}`), textResult(filled(text)))
	if want := `\"\\n[redacted:secret]\"]"}]}}`; !strings.HasSuffix(got, want) {
		t.Errorf("it ends in %s", got[len(got)-60:])
	}
}

func TestALargeFileOfCodeIsWellWithinTheWork(t *testing.T) {
	s, text := searching(`(?i)\w*password=\S+`), strings.Repeat("if a[i] { b[0] = map[string]int{} } // [INFO] some words\n", 20_000)+"TOKEN db_password=1"
	got, _ := redacted(t, s, textResult(filled(text)))
	if perByte := s.Meter.Spent() / int64(len(text)); !strings.Contains(got, "[redacted:secret] [redacted:own]") || perByte > work.Max/(16<<20) {
		t.Errorf("it took %d units for each byte, and ends in %s", perByte, got[len(got)-60:])
	}
}

func TestWhatCannotBeSearchedExhaustsTheMeter(t *testing.T) {
	for name, c := range map[string]struct{ pattern, text string }{
		"too many finds":         {`x`, strings.Repeat("x ", MaxFinds+1)},
		"too many tokens in one": {`\[.*`, "[" + strings.Repeat("1,", 2*MaxFinds) + "1]"},
		"escapes without an end": {`x`, `\` + strings.Repeat("u005c", 2*maxEscapes)},
		"a pattern that rereads": {`a.*b|a`, strings.Repeat("a", 20_000)},
		"brackets before a find": {`x`, strings.Repeat("[1x", 200_000) + "x"},
	} {
		s := searching(c.pattern)
		s.Meter.Limit = work.Max / 10
		if strings.HasPrefix(name, "too many") {
			s.Meter.Limit = work.Max
		}
		if data, _, err := s.Redact(Message{Data: []byte(textResult(c.text))}); data != nil || err != nil || !s.Meter.Exhausted() {
			t.Errorf("%s: got %d bytes and %v, after %d units", name, len(data), err, s.Meter.Spent())
		}
	}
}
