//go:build verify

package e2e_test

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/tools"
)

func startStripeMock(t *testing.T) string {
	t.Helper()
	var log harness.Buffer
	mock := tools.Command(t, "stripe-mock", "-http-addr", "127.0.0.1:0", "-https-addr", "127.0.0.1:0")
	mock.Stdout, mock.Stderr = &log, &log
	if err := mock.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = mock.Wait() })
	listening := regexp.MustCompile(`HTTP at address: (127\.0\.0\.1:\d+)\n`)
	harness.Eventually(t, "stripe-mock listens", func() bool { return listening.MatchString(log.String()) })
	return "http://" + listening.FindStringSubmatch(log.String())[1]
}

// stripe-mock refuses a request that does not fit Stripe's OpenAPI document.
func TestCheckoutRequestFitsStripesAPI(t *testing.T) {
	t.Parallel()
	url := startStripeMock(t)
	bad, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/checkout/sessions", bytes.NewBufferString("mode=payment&no_such_field=1"))
	if err != nil {
		t.Fatal(err)
	}
	bad.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	bad.Header.Set("Authorization", "Bearer "+stripeKey)
	if resp, err := http.DefaultClient.Do(bad); err != nil || resp.StatusCode != http.StatusBadRequest {
		t.Fatalf("stripe-mock does not check requests: %v, %v", resp, err)
	}

	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		checkout := harness.JSON[client.Checkout](d, "credit", "buy", "10")
		if !strings.HasPrefix(checkout.ID, "cs_") || !strings.HasPrefix(checkout.URL, "https://") {
			t.Errorf("checkout: %+v", checkout)
		}
		deliverStripe(t, d, stripePaid(checkout.ID, "paid"), stripeHookSecret, 0)
		billsAs(t, "balance", harness.JSON[client.Account](d, "credit", "show").Balance, 10e6)
	}, withStripeAt(url))
}
