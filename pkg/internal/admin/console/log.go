package console

import (
	"cmp"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"
)

// moment reads a time, or a distance back from now. Empty text is the zero time.
func (v *visit) moment(name, text string) (time.Time, error) {
	if m, ok := timetext.ParseMoment(text); ok || text == "" {
		return m.Past(v.now), nil
	}
	return time.Time{}, problem.Field(name, "%q is neither a time such as 2026-01-31 14:00 nor a distance such as 24h", text)
}

func logPage(v *visit) error {
	q := control.RecordQuery{
		Paging: v.paging(50), Server: v.Query("server"), Grant: v.Query("grant"), Tool: v.r.URL.Query().Get("tool"), Decision: v.Query("decision"),
	}
	var records client.Page[client.Record]
	var badSince, badUntil error
	q.Since, badSince = v.moment("since", v.Query("since"))
	q.Until, badUntil = v.moment("until", v.Query("until"))
	err := cmp.Or(badSince, badUntil)
	if err == nil {
		records, err = v.svc.Records(v.ctx, v.who, q)
	}
	if err != nil {
		v.Problem = v.explain(err)
	}
	return show(v, "log", "Log", struct {
		client.Page[client.Record]
		// Filtered lists may search far back, so they do not refresh themselves.
		Filtered bool
	}{records, q != control.RecordQuery{Paging: control.Paging{Limit: q.Limit}}})
}

func recordPage(v *visit) error {
	record, err := v.svc.Record(v.ctx, v.who, v.r.PathValue("record"))
	if err != nil {
		return err
	}
	rules, err := v.rulesOf(record.Record)
	if err != nil {
		return err
	}
	return show(v, "record", "Call", struct {
		client.RecordDetail
		Why, Ending, Rules string
	}{record, explainDecision(record.Record), explainOutcome(record.Record), rules})
}

// rulesOf returns what the policy said of a record's tool at the time, or "" if
// that version is gone.
func (v *visit) rulesOf(r client.Record) (string, error) {
	if r.PolicyVersion == 0 || r.Method != "tools/call" {
		return "", nil
	}
	version, err := optional(v.svc.Policy(v.ctx, v.who, r.Server, r.Policy, r.PolicyVersion))
	// A later version of that number belongs to a policy that took the name again.
	if err != nil || version.Document == nil || version.At.After(r.Time) {
		return "", err
	}
	f, err := form.Open(string(version.Document))
	if err != nil {
		return "", nil //nolint:nilerr // Folded, it may be too large to read as a text; the record stands without it.
	}
	return f.Excerpt(r.Tool), nil
}

func auditPage(v *visit) error {
	list := v.svc.Changes
	if v.Query("of") == "operator" {
		list = v.svc.OperatorChanges
	}
	changes, err := list(v.ctx, v.who, v.paging(50))
	if err != nil {
		return err
	}
	return show(v, "audit", "Changes", changes)
}
