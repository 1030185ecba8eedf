package prom_test

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/metrics/prom"
)

func wantSeries(t *testing.T, sink *prom.Sink, lines ...string) {
	t.Helper()
	page := httptest.NewRecorder()
	sink.ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	for _, line := range lines {
		if !strings.Contains(page.Body.String(), "\ntollgate_"+line+"\n") {
			t.Errorf("the page lacks tollgate_%s", line)
		}
	}
	if strings.Contains(page.Body.String(), "acme") {
		t.Error("a series names a tenant")
	}
}

func TestSeriesStartAtZeroAndCount(t *testing.T) {
	sink, ctx := prom.New(slog.New(slog.DiscardHandler)), t.Context()
	wantSeries(t, sink, `calls_total{verdict="failed"} 0`, "store_failures_total 0", "jobs_last_round_timestamp_seconds 0")
	sink.Request(ctx, metrics.Request{Tenant: "acme", Verdict: metrics.Allowed, Overhead: time.Second / 2, UpstreamError: true})
	sink.Request(ctx, metrics.Request{Verdict: metrics.Allowed, Overhead: time.Second / 4})
	sink.Request(ctx, metrics.Request{Verdict: metrics.Failed, GatewayError: true})
	sink.Request(ctx, metrics.Request{UpstreamError: true, Overhead: time.Hour})
	sink.StoreFailure(ctx, "admit", errors.New("down"))
	wantSeries(t, sink, `calls_total{verdict="allow"} 2`, `calls_total{verdict="deny"} 0`, `calls_total{verdict="failed"} 1`,
		"overhead_seconds_count 3", "overhead_seconds_sum 0.75", "gateway_errors_total 1", "upstream_errors_total 2", "store_failures_total 1")
}

func TestABrokenRoundDoesNotLookLikeAHealthyOne(t *testing.T) {
	sink, ctx := prom.New(slog.New(slog.DiscardHandler)), t.Context()
	broken := metrics.Round{Failures: 1, Broken: true}
	sink.Round(ctx, broken)
	wantSeries(t, sink, "job_failures_total 1", "jobs_last_round_timestamp_seconds 0")
	sink.Round(ctx, metrics.Round{Failures: 2, LedgerLag: time.Minute})
	sink.Round(ctx, broken)
	wantSeries(t, sink, "job_failures_total 4", "ledger_lag_seconds 60")
}

func TestRequestsAreLoggedOnlyAtLevelDebug(t *testing.T) {
	for level, want := range map[slog.Level]bool{slog.LevelDebug: true, slog.LevelInfo: false} {
		var log strings.Builder
		prom.New(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: level}))).Request(t.Context(), metrics.Request{Tenant: "acme"})
		if strings.Contains(log.String(), "tenant=acme") != want {
			t.Errorf("at level %s the log is %q", level, &log)
		}
	}
}
