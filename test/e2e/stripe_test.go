package e2e_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

const (
	stripeKey        = "sk_test_SENTINELkey"
	stripeHookSecret = "whsec_SENTINELhook"
)

func withStripeAt(url string) harness.Option {
	return harness.Secret("TOLLGATE_STRIPE_SECRET", fmt.Sprintf(`{"secretKey":%q,"webhookSecret":%q,"url":%q}`, stripeKey, stripeHookSecret, url))
}

func stripeEvent(kind, object string) string {
	return fmt.Sprintf(`{"id":"evt_1","object":"event","type":%q,"data":{"object":{"payment_intent":"pi_1","currency":"usd",%s}}}`, kind, object)
}

func stripePaid(checkout, status string) string {
	return stripeEvent("checkout.session.completed", fmt.Sprintf(`"id":%q,"amount_total":1000,"payment_status":%q`, checkout, status))
}

// deliverStripe signs an event as Stripe documents it, and returns the status.
func deliverStripe(t *testing.T, d *harness.Deployment, event, secret string, age time.Duration) int {
	t.Helper()
	at := time.Now().Add(-age).Unix()
	mac := hmac.New(sha256.New, []byte(secret))
	_, _ = fmt.Fprintf(mac, "%d.%s", at, event)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, d.URL+"/stripe/webhook", strings.NewReader(event))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	req.Header.Set("Stripe-Signature", fmt.Sprintf("t=%d,v1=%x", at, mac.Sum(nil)))
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

// stripeSellingTen stands in for Stripe's API, and opens the checkout cs_1 for $10.
func stripeSellingTen(t *testing.T) harness.Option {
	t.Helper()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("line_items[0][price_data][unit_amount]") != "1000" || r.Header.Get("Authorization") != "Bearer "+stripeKey {
			t.Errorf("Stripe was asked for %v", r.Form)
		}
		_, _ = w.Write([]byte(`{"id":"cs_1","url":"https://checkout.example/cs_1"}`))
	}))
	t.Cleanup(api.Close)
	return withStripeAt(api.URL)
}

func TestStripeCreditsAPaymentOnce(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		acme := payingTenant(d, "acme")
		billsAs(t, "link", harness.JSON[client.Checkout](acme, "credit", "buy", "$10").URL, "https://checkout.example/cs_1")
		paid := stripePaid("cs_1", "paid")
		for _, step := range []struct {
			what, event, secret string
			age                 time.Duration
			status              int
			balance             int64
		}{
			{"forged", paid, "whsec_other", 0, 401, 0},
			{"stale", paid, stripeHookSecret, 6 * time.Minute, 401, 0},
			{"unpaid", stripePaid("cs_1", "unpaid"), stripeHookSecret, 0, 200, 0},
			{"another shop's", stripePaid("cs_2", "paid"), stripeHookSecret, 0, 200, 0},
			{"paid", paid, stripeHookSecret, 0, 200, 10e6},
			{"repeated", paid, stripeHookSecret, 0, 200, 10e6},
			{"refunded in part", stripeEvent("charge.refunded", `"id":"ch_1","amount_refunded":250`), stripeHookSecret, 0, 200, 7.5e6},
			{"disputed", stripeEvent("charge.dispute.created", `"id":"dp_1","amount":1000,"status":"needs_response"`), stripeHookSecret, 0, 200, 0},
			{"repeated late", paid, stripeHookSecret, 0, 200, 0},
		} {
			billsAs(t, step.what+": status", deliverStripe(t, d, step.event, step.secret, step.age), step.status)
			billsAs(t, step.what+": balance", harness.JSON[client.Account](acme, "credit", "show").Balance, step.balance)
		}
		acme.Must("logs", "verify")
		stored := d.Stored()
		stored["the log"] = []byte(d.Log())
		for name, content := range stored {
			if strings.Contains(string(content), "SENTINEL") {
				t.Errorf("%s holds one of Stripe's keys", name)
			}
		}
	}, stripeSellingTen(t))
}
