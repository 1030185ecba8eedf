package risk

import (
	"encoding/json"
	"fmt"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/policies"
)

// Profile chooses how tight the recommended policy is.
type Profile string

// The profiles. The zero value means Recommended.
const (
	Recommended Profile = "recommended"
	Strict      Profile = "strict"
	ReadOnly    Profile = "read-only"
)

// ParseProfile reads a profile's name; "" is Recommended.
func ParseProfile(text string) (Profile, error) {
	if text == "" {
		return Recommended, nil
	}
	return oneOf("profile", text, []Profile{Recommended, Strict, ReadOnly})
}

// The verdicts. Deny is for a tool that stays listed because some of its
// actions only read; Omit for one whose name cannot stand in a policy, which
// the default then refuses.
const (
	Allow   = "allow"
	Limit   = "limit"
	Approve = "approve"
	Deny    = "deny"
	Hide    = "hide"
	Omit    = "omit"
)

// treatment is a verdict with its rate, in calls a minute.
type treatment struct {
	verdict string
	rate    int
}

func (p Profile) treat(c Category, poisoned bool) treatment {
	table := map[Category]treatment{
		Read: {Allow, 0}, Other: {Limit, 60}, Write: {Limit, 30}, Execute: {Limit, 10}, Financial: {Approve, 0},
	}
	switch p {
	case Strict:
		table = map[Category]treatment{Read: {Limit, 60}, Other: {Limit, 10}, Write: {Limit, 10}, Execute: {Approve, 0}}
	case ReadOnly:
		table = map[Category]treatment{Read: {Allow, 0}}
	default:
		poisoned = false
	}
	if t, ok := table[c]; ok && !poisoned {
		return t
	}
	return treatment{Hide, 0}
}

// The part of the policy language that recommendations use.
type (
	document struct {
		Version string            `json:"version"`
		Default string            `json:"default"`
		Hide    []string          `json:"hide,omitempty"`
		Tools   map[string]rule   `json:"tools,omitempty"`
		Include []json.RawMessage `json:"include,omitempty"`
	}
	rule struct {
		Action    string      `json:"action,omitempty"`
		Reason    string      `json:"reason,omitempty"`
		Require   []predicate `json:"require,omitempty"`
		DenyIf    []predicate `json:"deny_if,omitempty"`
		ApproveIf []predicate `json:"approve_if,omitempty"`
		Limits    []limit     `json:"limits,omitempty"`
	}
	predicate struct {
		Conditions []condition `json:"conditions"`
		OnDeny     string      `json:"on_deny,omitempty"`
	}
	condition struct {
		Path  string          `json:"path"`
		Op    string          `json:"op"`
		Value json.RawMessage `json:"value"`
	}
	limit struct {
		Counter    string      `json:"counter"`
		Window     string      `json:"window"`
		Max        int         `json:"max"`
		Scope      string      `json:"scope"`
		Conditions []condition `json:"conditions,omitempty"`
	}
)

func newDocument() *document {
	return &document{Version: "1", Default: "deny", Tools: map[string]rule{}}
}

// includes returns the ready policies that the profile has. Each is written out in its
// place, so that the recommended policy needs no other file.
func (p Profile) includes() []json.RawMessage {
	if p != Strict {
		return nil
	}
	ready, err := tree.ParseJSON(policies.Text(policies.Secrets))
	if err != nil {
		panic(fmt.Sprintf("a built-in policy cannot be read: %v", err))
	}
	for _, key := range []string{"$schema", "version", "description", "default"} {
		ready.Remove(key)
	}
	ready.Members = slices.Insert(ready.Members, 0, tree.Member{Key: "name", Value: ready.New(tree.String, policies.Secrets)})
	return []json.RawMessage{ready.JSON()}
}

// add enters one tool.
func (d *document) add(name string, t treatment, s *selector) {
	var unlessReading []condition
	if s != nil {
		unlessReading = []condition{{s.path, "not_in", encode(s.reads)}}
	}
	switch t.verdict {
	case Allow:
		d.Tools[name] = rule{}
	case Limit:
		d.Tools[name] = rule{Limits: []limit{{name + "_rate", "minute", t.rate, "grant", unlessReading}}}
	case Approve:
		d.Tools[name] = rule{Action: "require_approval", Reason: "A person must approve this call."}
		if s != nil {
			d.Tools[name] = rule{ApproveIf: []predicate{{Conditions: unlessReading}}}
		}
	case Deny:
		d.Tools[name] = rule{DenyIf: []predicate{{unlessReading, "Only these actions are allowed: " + joinQuoted(s.reads) + "."}}}
	case Hide:
		d.Hide = append(d.Hide, name)
	case Omit:
	}
}

// describe says in words what add enters.
func (t treatment) describe(s *selector) string {
	text := map[string]string{
		Allow: "allow", Limit: fmt.Sprintf("%d a minute", t.rate), Approve: "require approval",
		Deny: "deny", Hide: "hide", Omit: "left out",
	}[t.verdict]
	if s != nil {
		text += ", except " + Printable(joinQuoted(s.reads), maxQuote)
	}
	return text
}

func encode[T *document | rule | []string](value T) json.RawMessage {
	data, err := jsonv2.Marshal(value, jsonv2.Deterministic(true))
	if err != nil {
		panic(fmt.Sprintf("a policy made of parsed text cannot be encoded: %v", err))
	}
	return data
}
