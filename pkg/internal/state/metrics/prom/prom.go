// Package prom keeps the metrics of serve for Prometheus. It stands apart so
// that no Lambda function links it.
package prom

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
)

// Sink is a metrics.Sink, and the handler of /metrics.
type Sink struct {
	http.Handler
	log *slog.Logger

	calls                                                     map[metrics.Verdict]prometheus.Counter
	gatewayErrors, upstreamErrors, storeFailures, jobFailures prometheus.Counter
	overhead                                                  prometheus.Histogram
	ledgerLag, lastRound                                      prometheus.Gauge
}

// New returns a sink with every series at zero. It logs each request at level Debug.
func New(log *slog.Logger) *Sink {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("tollgate_", registry))
	counter := func(name, help string) prometheus.Counter {
		return add.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	s := &Sink{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), log: log, calls: map[metrics.Verdict]prometheus.Counter{},
		gatewayErrors:  counter("gateway_errors_total", "Requests that the gateway failed by its own fault."),
		upstreamErrors: counter("upstream_errors_total", "Requests that an upstream did not answer properly."),
		storeFailures:  counter("store_failures_total", "Operations of the store that failed."),
		jobFailures:    counter("job_failures_total", "Scheduled jobs that failed for a tenant."),
		overhead: add.NewHistogram(prometheus.HistogramOpts{
			Name: "overhead_seconds", Help: "Time that the gateway added to a call.", Buckets: prometheus.ExponentialBuckets(25e-6, 2, 17),
		}),
		ledgerLag: add.NewGauge(prometheus.GaugeOpts{Name: "ledger_lag_seconds", Help: "How long the latest ledger was overdue at the last round of jobs."}),
		lastRound: add.NewGauge(prometheus.GaugeOpts{Name: "jobs_last_round_timestamp_seconds", Help: "When the last round of jobs ended."}),
	}
	calls := add.NewCounterVec(prometheus.CounterOpts{Name: "calls_total", Help: "Governed calls, by what the gateway did."}, []string{"verdict"})
	for _, verdict := range []metrics.Verdict{metrics.Allowed, metrics.Denied, metrics.Limited, metrics.Approval, metrics.Failed} {
		s.calls[verdict] = calls.WithLabelValues(string(verdict))
	}
	return s
}

// Request implements metrics.Sink.
func (s *Sink) Request(ctx context.Context, r metrics.Request) {
	if r.Verdict != "" {
		s.calls[r.Verdict].Inc()
		s.overhead.Observe(r.Overhead.Seconds())
	}
	if r.GatewayError {
		s.gatewayErrors.Inc()
	}
	if r.UpstreamError {
		s.upstreamErrors.Inc()
	}
	if s.log.Enabled(ctx, slog.LevelDebug) {
		s.log.LogAttrs(ctx, slog.LevelDebug, "request", r.Attrs()...)
	}
}

// StoreFailure implements metrics.Sink.
func (s *Sink) StoreFailure(ctx context.Context, operation string, err error) {
	s.storeFailures.Inc()
	s.log.ErrorContext(ctx, "the store failed", "operation", operation, "error", err)
}

// Round implements metrics.Sink.
func (s *Sink) Round(_ context.Context, r metrics.Round) {
	s.jobFailures.Add(float64(r.Failures))
	if !r.Broken {
		s.ledgerLag.Set(r.LedgerLag.Seconds())
		s.lastRound.SetToCurrentTime()
	}
}
