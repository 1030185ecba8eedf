package replay

import (
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Call is a record, with what is known of its call beside it.
type Call struct {
	audit.Record
	// Kept holds the values that were kept, if any.
	Kept []byte
	// Identity is nil if it is not known.
	Identity *policy.Identity
	// Foreign is set for a call that the draft would not judge, and which matters only for Others.
	Foreign bool
	// Others is what other policies may have done to the marks that the draft reads.
	Others policy.Marking

	// inspected is set while a draft is judging the call whose results might withhold its answer.
	inspected bool
}

// Identify returns who made a call, or nil if that takes more than the record and its
// person, who may be nil.
func Identify(record audit.Record, person *account.Person) *policy.Identity {
	switch {
	case record.Cut && strings.HasSuffix(record.Label, plain.Mark):
		return nil
	case record.Person == "":
		return &policy.Identity{Label: record.Label}
	case person == nil || record.PersonCut():
		return nil
	}
	return &policy.Identity{Label: record.Label, Person: record.Person, Groups: person.GroupsAt(record.Time), LapsedGroups: person.LapsedGroups(record.Time)}
}

func millis(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// Admitted is when the call was judged, which for one that waited for a person is when the wait ended.
func (c *Call) Admitted() time.Time { return c.Time.Add(millis(c.WaitMs)) }

func (c *Call) caller() policy.Caller {
	return policy.Caller{Grant: c.Grant, Session: c.Session, Person: c.PersonKey()}
}

// scope is Scope.For by the record, which tells whether there is a person even if there is no Identity.
func (c *Call) scope(s policy.Scope) policy.Scope {
	return s.For(policy.Request{InSession: c.Session != "", Identity: &policy.Identity{Person: c.Person}})
}

// NameCut reports whether the record has only the start of the call's name.
func (c *Call) NameCut() bool { return c.Cut && strings.HasSuffix(c.Tool, plain.Mark) }

// NameLost reports whether the record lacks some of the call's name, which was cut or concealed.
func (c *Call) NameLost() bool { return c.NameCut() || Concealed(c.Tool) }

// IsCall reports false for the record of a later part of a call: a task's result, or a client's answer to a question.
func (c *Call) IsCall() bool { return !c.FollowUp && c.Method != audit.AnswerMethod }

// Draft is a policy that is tried in the place of a server's, or of Bundle's if that is set.
type Draft struct {
	*policy.Policy
	Bundle *account.Bundle
}

// byOther reports whether the record's rule is in the policy that a bundle's call has to
// pass beside the draft.
func (d Draft) byOther(record audit.Record) bool { return record.ByBundle != (d.Bundle != nil) }

// upTo reports whether the call's fate was the draft's to decide. A call that the gateway failed
// to serve counts only if it was relayed, as when its answer was withheld.
func (d Draft) upTo(record audit.Record) bool {
	refusedAnyway := record.Outcome == audit.Refused && d.byOther(record)
	return (record.Outcome != audit.Failed || record.Relayed) && rules.IsPolicyRule(record.Rule) && !refusedAnyway
}

// request reports false for a call that the policy is never asked about.
func (d Draft) request(c *Call) (req policy.Request, ok bool) {
	kind := policy.Tool
	switch c.Method {
	case "tools/call":
	case "prompts/get":
		kind = policy.Prompt
	case "resources/read", "resources/subscribe":
		kind = policy.Resource
	case c.Tool:
		kind = policy.Method
	default:
		return req, false
	}
	return c.Request(kind, d.Bundle)
}

// Request returns the call as its server's policy sees it or, unless bundle is nil, as the bundle's
// does. It reports false if the server has left the bundle, or the record is not that of a call.
func (c *Call) Request(kind policy.Kind, bundle *account.Bundle) (req policy.Request, ok bool) {
	req = policy.Request{Kind: kind, Name: c.Tool, Args: c.Kept, InSession: c.Session != "", Identity: c.Identity}
	if c.Kept == nil && !c.Cut && !slices.ContainsFunc(c.Args, Concealed) {
		req.Args = rules.RecordNames(c.Args)
	}
	if bundle != nil {
		place := bundle.ByServer(c.ServerID)
		if place == nil {
			return req, false
		}
		req = req.InBundle(place.Alias)
	}
	return req, c.IsCall()
}
