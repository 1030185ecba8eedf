package console

import (
	"cmp"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
)

// pastTime reads a time, or a distance back from now. Empty text is the zero time.
func (req *request) pastTime(name, text string) (time.Time, error) {
	if m, ok := timetext.ParseMoment(text); ok || text == "" {
		return m.Past(req.now), nil
	}
	return time.Time{}, problem.Field(name, "%q is %s", text, timetext.MomentHelp)
}

func logPage(req *request) error {
	q := control.RecordQuery{
		Paging: req.paging(50), Server: req.Query("server"), Grant: req.Query("grant"), Tool: req.in.URL.Query().Get("tool"),
		Decision: req.Query("decision"), Outcome: req.Query("outcome"),
	}
	var records client.Page[client.Record]
	var badSince, badUntil error
	q.Since, badSince = req.pastTime("since", req.Query("since"))
	q.Until, badUntil = req.pastTime("until", req.Query("until"))
	err := cmp.Or(badSince, badUntil)
	if err == nil {
		records, err = req.svc.Records(req.ctx, req.who, q)
	}
	if err != nil {
		req.Problem = req.explain(err)
	}
	var check client.FilterCheck
	if err == nil && len(records.Items) == 0 {
		// The search itself worked, and its result stands.
		check, _ = req.svc.CheckRecordFilter(req.ctx, req.who, control.RecordNames{Server: q.Server, Grant: q.Grant, Tool: q.Tool})
	}
	return show(req, "log", "Log", struct {
		client.Page[client.Record]
		client.FilterCheck
		Outcomes []string
		// Filtered lists may search far back, so they do not refresh themselves.
		Filtered bool
	}{records, check, append([]string{""}, control.Outcomes()...), q != control.RecordQuery{Paging: control.Paging{Limit: q.Limit}}})
}

func recordPage(req *request) error {
	record, err := req.svc.Record(req.ctx, req.who, req.in.PathValue("record"))
	if err != nil {
		return err
	}
	rules, err := req.rulesOf(record.Record)
	if err != nil {
		return err
	}
	return show(req, "record", "Call", struct {
		client.RecordDetail
		Why, Ending, Rules string
	}{record, explainDecision(record.Record), explainOutcome(record.Record), rules})
}

// rulesOf returns what the policy said of a record's tool at the time, or "" if
// that version is gone or damaged.
func (req *request) rulesOf(r client.Record) (string, error) {
	if r.PolicyVersion == 0 || r.Method != "tools/call" {
		return "", nil
	}
	version, err := optional(req.svc.PolicyRemains(req.ctx, req.who, r.Server, r.Policy, r.PolicyVersion))
	// A later version of that number belongs to a policy that took the name again.
	if err != nil || version.Document == nil || version.At.After(r.Time) {
		return "", err
	}
	f, err := req.openForm(string(version.Document))
	if err != nil {
		return "", nil //nolint:nilerr // Folded, it may be too large to read as a text; the record stands without it.
	}
	return f.Excerpt(r.Tool), nil
}

func auditPage(req *request) error {
	list := req.svc.Changes
	if req.Query("of") == "operator" {
		list = req.svc.OperatorChanges
	}
	changes, err := list(req.ctx, req.who, req.paging(50))
	if err != nil {
		return err
	}
	return show(req, "audit", "Audit trail", changes)
}
