package mcp

import (
	"fmt"
	"testing"
)

func TestAHandshakePromisesChangesOfTheListsThatTheServerHas(t *testing.T) {
	for _, test := range []struct{ offered, want, features string }{
		{`{"tools":{"listChanged": true}}`, `{"tools":{"listChanged": true}}`, "[tools]"},
		{`{ "resources" : { "subscribe":true }, "tools":{ } }`, `{ "resources" : {"listChanged":true, "subscribe":true }, "tools":{"listChanged":true} }`, "[tools resources]"},
		{`{"prompts":{"listChanged":false}}`, `{"prompts":{"listChanged":true}}`, "[prompts]"},
		{`{"tools":null,"logging":{}}`, `{"tools":null,"logging":{}}`, "[]"},
		{`[]`, `[]`, "[]"},
	} {
		reply, err := ParseReply([]byte(result(`{"capabilities": ` + test.offered + `}`)))
		if err != nil {
			t.Fatal(err)
		}
		if got, features := reply.PromiseListChanges(); string(got) != result(`{"capabilities": `+test.want+`}`) || fmt.Sprint(features) != test.features {
			t.Errorf("%s: got %s with %v", test.offered, got, features)
		}
	}
}
