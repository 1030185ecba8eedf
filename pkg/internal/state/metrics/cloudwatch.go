package metrics

import (
	"context"
	"log/slog"
	"time"
)

// CloudWatch is a Sink that writes CloudWatch's embedded metric format: each
// measurement is a line of the function's log, so it costs no request. The
// names are those of the dashboard and the alarms in template.yaml.
type CloudWatch struct {
	// Log must write JSON, from level Info up.
	Log *slog.Logger
	// Stack is the value of the only dimension.
	Stack string
}

type metric struct {
	Name  string `json:"Name"`
	Unit  string `json:"Unit"`
	value float64
}

type directive struct {
	Namespace  string     `json:"Namespace"`
	Dimensions [][]string `json:"Dimensions"`
	Metrics    []metric   `json:"Metrics"`
}

type metadata struct {
	Timestamp  int64       `json:"Timestamp"`
	Directives []directive `json:"CloudWatchMetrics"`
}

func one(name string) metric { return metric{name, "Count", 1} }

// Request implements Sink.
func (c CloudWatch) Request(ctx context.Context, r Request) {
	var values []metric
	if r.Verdict != "" {
		values = append(values, one("Calls"), metric{"OverheadMs", "Milliseconds", float64(r.Overhead.Microseconds()) / 1000})
	}
	switch r.Verdict {
	case Allowed:
		values = append(values, one("Allowed"))
	case Denied:
		values = append(values, one("Denied"))
	case Limited:
		values = append(values, one("Limited"))
	case Approval:
		values = append(values, one("Approvals"))
	case Failed:
	}
	if r.GatewayError {
		values = append(values, one("GatewayErrors"))
	}
	if r.UpstreamError {
		values = append(values, one("UpstreamErrors"))
	}
	c.write(ctx, slog.LevelInfo, "request", r.Attrs(), values...)
}

// StoreFailure implements Sink.
func (c CloudWatch) StoreFailure(ctx context.Context, operation string, err error) {
	c.write(ctx, slog.LevelError, "the store failed", []slog.Attr{slog.String("operation", operation), slog.Any("error", err)}, one("StoreFailures"))
}

// Round implements Sink.
func (c CloudWatch) Round(ctx context.Context, r Round) {
	values := []metric{{"JobFailures", "Count", float64(r.Failures)}}
	if !r.Broken {
		values = append(values, metric{"LedgerLagSeconds", "Seconds", r.LedgerLag.Round(time.Second).Seconds()})
	}
	c.write(ctx, slog.LevelInfo, "ran the jobs", []slog.Attr{slog.Int("tenants", r.Tenants)}, values...)
}

func (c CloudWatch) write(ctx context.Context, level slog.Level, message string, attrs []slog.Attr, values ...metric) {
	const namespace, dimension = "Tollgate", "Stack"
	for _, m := range values {
		attrs = append(attrs, slog.Float64(m.Name, m.value))
	}
	if len(values) > 0 {
		attrs = append(attrs, slog.String(dimension, c.Stack),
			slog.Any("_aws", metadata{time.Now().UnixMilli(), []directive{{namespace, [][]string{{dimension}}, values}}}))
	}
	c.Log.LogAttrs(ctx, level, message, attrs...)
}
