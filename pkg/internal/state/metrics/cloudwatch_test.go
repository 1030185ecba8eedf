package metrics_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
)

// extract reads a line of the log by the embedded metric format: the values
// that it declares, as "NAME UNIT".
func extract(t *testing.T, line []byte) map[string]string {
	t.Helper()
	var members map[string]json.RawMessage
	var declared struct {
		Stack string
		AWS   struct {
			Timestamp         int64
			CloudWatchMetrics []struct {
				Namespace  string
				Dimensions [][]string
				Metrics    []struct{ Name, Unit string }
			}
		} `json:"_aws"`
	}
	if err := errors.Join(json.Unmarshal(line, &members), json.Unmarshal(line, &declared)); err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	values := map[string]string{}
	for _, d := range declared.AWS.CloudWatchMetrics {
		if d.Namespace != "Tollgate" || !cmp.Equal(d.Dimensions, [][]string{{"Stack"}}) || declared.Stack != "prod" || declared.AWS.Timestamp < 1e12 || len(d.Metrics) == 0 {
			t.Errorf("the line is not of the format, or of the one dimension: %s", line)
		}
		for _, m := range d.Metrics {
			values[m.Name] = string(members[m.Name]) + " " + m.Unit
		}
	}
	return values
}

func TestCloudWatchDeclaresEachMeasurement(t *testing.T) {
	var line bytes.Buffer
	sink := metrics.CloudWatch{Log: slog.New(slog.NewJSONHandler(&line, nil)), Stack: "prod"}
	check := func(want map[string]string) {
		t.Helper()
		if diff := cmp.Diff(want, extract(t, line.Bytes())); diff != "" {
			t.Errorf("%s(-want +got):\n%s", &line, diff)
		}
		line.Reset()
	}
	const one = "1 Count"
	for name, r := range map[string]metrics.Request{
		"Allowed": {Verdict: metrics.Allowed}, "Denied": {Verdict: metrics.Denied}, "Limited": {Verdict: metrics.Limited},
		"Approvals": {Verdict: metrics.Approval}, "GatewayErrors": {Verdict: metrics.Failed, GatewayError: true},
	} {
		r.Overhead = 1500 * time.Microsecond
		sink.Request(t.Context(), r)
		check(map[string]string{"Calls": one, "OverheadMs": "1.5 Milliseconds", name: one})
	}
	sink.Request(t.Context(), metrics.Request{UpstreamError: true})
	check(map[string]string{"UpstreamErrors": one})
	sink.StoreFailure(t.Context(), "admit", errors.New("down"))
	check(map[string]string{"StoreFailures": one})
	sink.Round(t.Context(), metrics.Round{LedgerLag: 90 * time.Second})
	check(map[string]string{"JobFailures": "0 Count", "LedgerLagSeconds": "90 Seconds"})
	sink.Round(t.Context(), metrics.Round{Failures: 1, Broken: true})
	check(map[string]string{"JobFailures": one})

	sink.Request(t.Context(), metrics.Request{Tenant: "acme", Outcome: "ok"})
	if !strings.HasSuffix(line.String(), `"msg":"request","tenant":"acme","outcome":"ok"}`+"\n") {
		t.Errorf("a request that no policy governs is logged as %s", &line)
	}
}
