package replay_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/replay"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

const remembering = `
tools:
  read: {mark: [{name: private, for: 100s}]}
  peek: {mark: [{name: private, for: 100s, conditions: [{path: args.repo, op: neq, value: public}]}]}
  wash: {unmark: [{name: private, after: success}]}
  send: {deny_if: [{conditions: [{marked: private}]}]}
  test: {mark: [{name: tested, after: success, for: 100s}]}
  edit: {unmark: [tested]}
  risky: {unmark: [tested], deny_if: [{conditions: [{path: args.repo, op: eq, value: a}]}]}
  deploy: {require: [{conditions: [{marked: tested}]}]}
  find: {mark: [{name: seen, after: success, for: 100s, per: ["result.ids[*]"]}]}
  get: {mark: [{name: seen, after: success, for: 100s, per: [args.id]}]}
  refund: {require: [{conditions: [{marked: seen, per: [args.id]}]}]}
  post: {deny_if: [{conditions: [{marked: elsewhere}]}]}
  save: {rate_limit: {max: 2, window: 60, sliding: true}}
  pay: {limits: [{counter: paid, window: 60, sliding: true, max: 10, increment_from: args.n}]}
  mine: {limits: [{counter: mine, window: day, max: 1, scope: person}]}
  sre: {require: [{conditions: [{path: caller.groups, op: contains_item, value: sre}]}]}
  early: {require: [{conditions: [{during: {hours: "00:00-00:01"}}]}]}`

func draftOf(t *testing.T, sections string) replay.Draft {
	t.Helper()
	file, err := source.Parse([]byte("version: 1\ndefault: allow\n"+sections), source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return replay.Draft{Policy: file.Policy}
}

// call is one at a second after the start, with what the draft should decide.
type call struct {
	second     int
	tool, want string
	changes    []func(*replay.Call)
}

func at(second int, tool, want string, changes ...func(*replay.Call)) call {
	return call{second, tool, want, changes}
}

func kept(args string) func(*replay.Call) {
	return func(c *replay.Call) { c.Kept = []byte(`{"args":` + args + `}`) }
}

func takes(seconds int64) func(*replay.Call) {
	return func(c *replay.Call) { c.UpstreamMs, c.DurationMs = seconds*1000, seconds*1000 }
}

func ends(outcome audit.Outcome) func(*replay.Call) {
	return func(c *replay.Call) {
		c.Outcome, c.Relayed = outcome, outcome != audit.Refused && outcome != "unreachable"
	}
}

func by(grant, address string, groups ...string) func(*replay.Call) {
	return func(c *replay.Call) {
		c.Grant, c.Person = grant, address
		c.Identity = replay.Identify(c.Record, &account.Person{Groups: groups})
	}
}

func waits(c *replay.Call) { c.WaitMs, c.DurationMs = 10_000, 10_000 }

func TestRulesWithAMemoryAreReplayed(t *testing.T) {
	const allow, deny, limited, unknown = "allow", "deny", "limited", "undetermined"
	a, b := kept(`{"id":"a"}`), kept(`{"id":"b"}`)
	for name, calls := range map[string][]call{
		"a mark lasts from its call's end": {at(0, "send", allow), at(1, "read", allow, takes(10)), at(2, "send", deny), at(110, "send", deny), at(111, "send", allow)},
		"it is one grant's":                {at(0, "read", allow), at(1, "send", allow, by("other", ""))},
		"a success sets at its end":        {at(0, "test", allow, takes(10)), at(9, "deploy", deny), at(10, "deploy", allow), at(11, "edit", allow), at(12, "deploy", deny)},
		"a failure sets nothing":           {at(0, "test", allow, ends("tool_error")), at(1, "deploy", deny)},
		"an edit during the tests":         {at(0, "test", allow, takes(10)), at(5, "edit", allow), at(11, "deploy", deny)},
		"tests during an edit":             {at(0, "edit", allow, takes(5)), at(1, "test", allow, takes(10)), at(12, "deploy", deny)},
		"a firm mark outlives a clearing":  {at(0, "read", allow, takes(10)), at(1, "wash", allow), at(2, "send", allow), at(11, "send", deny)},
		"while the end was being stored":   {at(0, "test", allow, func(c *replay.Call) { c.DurationMs = 2000 }), at(1, "deploy", unknown), at(2, "deploy", allow)},
		"a call that waited":               {at(0, "send", deny, waits), at(5, "read", allow), at(6, "test", allow, waits), at(7, "deploy", deny), at(8, "deploy", allow, waits)},

		"a condition that was not kept": {at(0, "peek", unknown), at(1, "send", unknown), at(100, "send", allow), at(101, "peek", unknown), at(102, "read", allow), at(103, "send", deny)},
		"a clearing ends the doubt":     {at(0, "peek", unknown), at(1, "wash", allow), at(2, "send", allow)},
		"a clearing in doubt":           {at(0, "test", allow), at(1, "risky", unknown), at(2, "deploy", unknown), at(100, "deploy", deny)},
		"one in doubt during the tests": {at(0, "test", allow, takes(10)), at(1, "risky", unknown), at(11, "deploy", unknown)},
		"values that were kept":         {at(0, "get", allow, a), at(1, "refund", allow, a), at(2, "refund", deny, b), at(3, "refund", unknown)},
		"values that were not":          {at(0, "get", unknown), at(1, "refund", unknown, a), at(100, "refund", deny, a)},
		"a result":                      {at(0, "refund", deny, a), at(1, "find", allow), at(2, "refund", unknown, a), at(3, "get", allow, a), at(4, "refund", allow, a)},
		"a failed search":               {at(0, "find", allow, ends("timeout")), at(1, "refund", deny, a)},
		"a call that was never tried":   {at(0, "test", allow, ends(audit.Refused)), at(0, "read", allow, ends(audit.Refused)), at(1, "deploy", unknown), at(1, "send", deny)},
		"an answer that was withheld":   {at(0, "read", allow, ends(audit.Failed)), at(1, "send", deny)},
		"an end that was not recorded":  {at(0, "read", allow, ends(audit.Unknown)), at(1, "send", deny), at(3600, "send", unknown), at(90_000, "send", allow)},
		"one that may respell a value":  {at(0, "get", allow, a), at(1, "get", allow, kept(`{"id":"A"}`), ends(audit.Unknown)), at(2, "refund", unknown, a)},
		"a task":                        {at(0, "test", allow, func(c *replay.Call) { c.Task = true }), at(1, "deploy", unknown), at(90_000, "deploy", unknown)},
		"a name that was cut":           {at(0, "re…", unknown, func(c *replay.Call) { c.Cut = true }), at(1, "send", unknown), at(100, "send", allow)},
		"a mark that is never set":      {at(0, "post", unknown)},

		"a sliding count":   {at(58, "save", allow), at(59, "save", allow), at(60, "save", limited), at(118, "save", allow), at(118, "save", limited)},
		"its refunds":       {at(58, "save", allow, ends("unreachable")), at(59, "save", allow), at(60, "save", allow), at(61, "save", limited)},
		"a sliding amount":  {at(59, "pay", unknown), at(61, "pay", unknown, kept(`{"n":1}`)), at(130, "pay", allow, kept(`{"n":10}`))},
		"a person's count":  {at(0, "mine", allow, by("a", "ann@x.org")), at(1, "mine", limited, by("b", "ann@x.org")), at(2, "mine", allow, by("c", "")), at(3, "mine", allow)},
		"a person's groups": {at(0, "sre", allow, by("a", "ann@x.org", "sre")), at(1, "sre", deny, by("b", "bob@x.org")), at(2, "sre", unknown, func(c *replay.Call) { c.Identity = nil })},
		"the clock":         {at(59, "early", allow), at(59, "early", deny, waits), at(60, "early", deny)},
	} {
		t.Run(name, func(t *testing.T) {
			draft, run := draftOf(t, remembering), replay.New(time.Time{}, time.Time{})
			var want, got []string
			for i, each := range calls {
				c := each.recorded(i)
				run.Queue(draft, c)
				run, want = resumed(t, run, c.Time), append(want, c.ID+" "+each.tool+" "+each.want)
			}
			run.Closed = true
			run.Resume(draft)
			for _, d := range run.Report().Differences {
				got = append(got, d.Example+" "+d.Tool+" "+d.Now)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("got  %q\nwant %q", got, want)
			}
			run.DropEnded(time.Date(2026, 7, 9, 0, 0, 0, 0, time.UTC))
			if m := run.Marks; !run.Done() || len(m.Sure)+len(m.Maybe)+len(m.Unsettled)+len(m.Running)+len(run.Used)+len(run.Doubt) > 0 {
				t.Errorf("left behind: %+v", run)
			}
		})
	}
}

// recorded has a decision and a label that give every call a row of its own in the report.
func (c call) recorded(i int) replay.Call {
	id := fmt.Sprintf("%03d", i)
	recorded := replay.Call{Record: audit.Record{
		ID: id, Time: time.Date(2026, 6, 1, 0, 0, c.second, 0, time.UTC), Grant: "g", Label: id, Method: "tools/call", Tool: c.tool,
		Args: []string{"id", "n", "repo"}, Decision: audit.Approval, Rule: "(default allow)", Outcome: "ok", Relayed: true,
	}}
	recorded.Identity = replay.Identify(recorded.Record, nil)
	for _, change := range c.changes {
		change(&recorded)
	}
	return recorded
}

func TestAFloodOfValuesTiresARun(t *testing.T) {
	draft := draftOf(t, `tools: {get: {mark: [{name: seen, for: 1h, per: ["args.ids[*]"]}]}}`)
	run, calls := replay.New(time.Time{}, time.Time{}), 0
	for ; !run.Tired(); calls++ {
		ids := make([]string, 100)
		for i := range ids {
			ids[i] = strconv.Itoa(calls*100 + i)
		}
		run.Queue(draft, at(0, "get", "", kept(`{"ids":[`+strings.Join(ids, ",")+`]}`)).recorded(calls))
		if calls > 500 {
			t.Fatal("one request holds more than 50,000 values")
		}
	}
}
