package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

// Berlin's clocks go forward at 01:00 UTC on 29 March 2026, and back at 01:00 UTC on 25 October.
func TestHours(t *testing.T) {
	for _, row := range []struct{ during, within, outside string }{
		{`"days":"mon-fri","hours":"09:00-18:00","zone":"Europe/Berlin"`,
			"03-27T08:00:00 03-27T16:59:59 03-30T07:00:00 03-30T15:59:59 10-23T07:00:00 10-23T15:59:59 10-26T08:00:00 10-26T16:59:59",
			"03-27T07:59:59 03-27T17:00:00 03-28T12:00:00 03-29T12:00:00 03-30T06:59:59 03-30T16:00:00 10-23T06:59:59 10-23T16:00:00 10-26T07:59:59 10-26T17:00:00"},
		{`"hours":"02:00-03:00","zone":"Europe/Berlin"`,
			"03-28T01:30:00 03-30T00:30:00 10-25T00:00:00 10-25T01:59:59", "03-29T00:59:59 03-29T01:00:00 03-29T01:30:00 10-24T23:59:59 10-25T02:00:00"},
		{`"days":"sat","hours":"22:00-06:00","zone":"Europe/Berlin"`,
			"03-28T21:00:00 03-29T03:59:59 10-24T20:00:00 10-25T04:59:59", "03-28T03:00:00 03-28T20:59:59 03-29T04:00:00 03-29T21:00:00 10-25T05:00:00"},
		{`"days":"Friday – Mon"`, "06-05T00:00:00 06-07T12:00:00 06-08T23:59:59", "06-04T23:59:59 06-09T00:00:00"},
		{`"days":["mon","wed, thu"],"hours":["9:00-12:00","13:00-24:00"]`, "06-01T09:00:00 06-03T23:59:59 06-04T13:00:00", "06-01T12:00:00 06-02T00:00:00 06-02T10:00:00"},
		{`"hours":"18:00-00:00"`, "06-01T23:59:59", "06-02T00:00:00"},
		{`"days":"mon","zone":"Pacific/Kiritimati"`, "05-31T10:00:00", "05-31T09:59:59 06-01T10:00:00"},
		{`"from":"2026-12-24","until":"2026-12-27 08:00","zone":"America/New_York"`, "12-24T05:00:00 12-27T12:59:59", "12-24T04:59:59 12-27T13:00:00"},
		{`"until":"2026-06-01T10:00:00+02:00","zone":"Asia/Tokyo"`, "06-01T07:59:59", "06-01T08:00:00"},
		{`"from":"2026-06-01 10:00 UTC","zone":"Asia/Tokyo"`, "06-01T10:00:00", "06-01T09:59:59"},
	} {
		for times, want := range map[string][2]string{row.within: {"holds", "fails"}, row.outside: {"fails", "holds"}} {
			for text := range strings.FieldsSeq(times) {
				now, err := time.Parse(time.RFC3339, "2026-"+text+"Z")
				if err != nil {
					t.Fatal(err)
				}
				for i, key := range []string{"during", "not_during"} {
					required, denied := truthOf(t, `{"`+key+`":{`+row.during+`}}`, func(p *policy.Policy) policy.Decision { return p.Evaluate(policy.Request{Name: "t"}, now) })
					if required != want[i] || denied != want[i] {
						t.Errorf("%s %s at %s: %s under require and %s under deny_if, want %s", key, row.during, text, required, denied, want[i])
					}
				}
			}
		}
	}
}

func TestHoursCannotBeJudgedWithoutATime(t *testing.T) {
	required, denied := truthOf(t, `{"not_during":{"days":"sun"}}`, func(p *policy.Policy) policy.Decision { return p.Evaluate(policy.Request{Name: "t"}, time.Time{}) })
	if required != "unclear" || denied != "unclear" {
		t.Errorf("%s under require and %s under deny_if", required, denied)
	}
}

func TestWhenAnAmountLeavesASlidingCount(t *testing.T) {
	for limit, want := range map[string]string{
		`"window":"minute","max":100`:                         "13:46:30.001",
		`"window":"minute","max":500,"increment":5`:           "13:46:30.001",
		`"window":"minute","max":101`:                         "13:46:36",
		`"window":"minute","max":5,"increment_from":"args.n"`: "13:46:36",
		`"window":"second","max":1000`:                        "13:45:31.1",
		`"window":"hour","max":1000`:                          "14:48:00",
	} {
		charge := call(withRule(t, `{"limits":[{"counter":"c","sliding":true,`+limit+`}]}`), `{"n":1}`).Charges[0]
		if got := charge.Leaves(friday()).Format("15:04:05.999"); got != want || !charge.Sliding || !strings.Contains(charge.Message, "in any") {
			t.Errorf("%s: it leaves at %s, want %s: %+v", limit, got, want, charge)
		}
	}
}
