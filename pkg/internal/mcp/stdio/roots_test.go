package stdio

import (
	"strings"
	"testing"
)

func TestRootsAreWithheld(t *testing.T) {
	skipIfShort(t)
	const (
		offer        = `{"roots":{"listChanged":true},"sampling":{}}`
		rootsChanged = `{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`
	)
	for _, noRoots := range []bool{true, false} {
		command := role("scripted")
		command.NoRoots = noRoots
		s := New(command, Options{})
		t.Cleanup(s.Close)
		session := post(t, s, "", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":`+offer+`}}`).session
		post(t, s, session, initialized)
		post(t, s, session, rootsChanged)
		asked := strings.Contains(post(t, s, session, ask("x")).text(), `"id":"r","method":"roots/list"`)
		var legacy report
		eventually(t, "the process's answer", func() bool {
			legacy = post(t, s, session, ask("x")).report(t)
			return !noRoots || legacy.saw(`"id":"r","error"`)
		})
		modern := post(t, s, "", strings.Replace(ask("x"), `"_meta":{`, `"_meta":{"io.modelcontextprotocol/clientCapabilities":`+offer+`,`, 1)).report(t)
		for what, passed := range map[string]bool{
			"the question": asked, "the offer": legacy.saw(offer), "the change": legacy.saw(rootsChanged), "the modern offer": modern.saw(offer),
		} {
			if passed == noRoots {
				t.Errorf("with NoRoots %t, %s passed: %t", noRoots, what, passed)
			}
		}
		if !legacy.saw(`"sampling":{}}`) || !modern.saw(`"sampling":{}}`) {
			t.Errorf("another capability was lost: %q", legacy.Seen)
		}
	}
}
