package stripe

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stripe/stripe-go/v85/webhook"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/billing"
)

const currency = "usd"

// object has the few fields of sessions, charges and disputes that matter here.
// Reading only these lets the endpoint have any version of Stripe's API.
type object struct {
	ID             string `json:"id"`
	PaymentIntent  string `json:"payment_intent"`
	Currency       string `json:"currency"`
	Status         string `json:"status"`
	PaymentStatus  string `json:"payment_status"`
	Amount         int64  `json:"amount"`
	AmountTotal    int64  `json:"amount_total"`
	AmountRefunded int64  `json:"amount_refunded"`
}

// ReadEvent checks a webhook's signature and returns what it says of a payment.
// One that moves no money says nothing.
func (a Account) ReadEvent(body []byte, signature string) (payment billing.PaymentEvent, moves bool, err error) {
	switch err := webhook.ValidatePayload(body, signature, a.WebhookSecret); {
	case errors.Is(err, webhook.ErrTooOld):
		return billing.PaymentEvent{}, false, problem.Unauthenticated.Errorf("the event was signed more than five minutes ago")
	case err != nil:
		return billing.PaymentEvent{}, false, problem.Unauthenticated.Errorf("the Stripe-Signature header is missing or does not match this deployment's webhook secret")
	}
	var event struct {
		Type string `json:"type"`
		Data struct {
			Object jsontext.Value `json:"object"`
		} `json:"data"`
	}
	if json.Unmarshal(body, &event) != nil {
		return billing.PaymentEvent{}, false, problem.Invalid.Errorf("the body is not a Stripe event")
	}
	kind := kindOf(event.Type)
	if kind == "" {
		return billing.PaymentEvent{}, false, nil
	}
	var o object
	if json.Unmarshal(event.Data.Object, &o) != nil {
		return billing.PaymentEvent{}, false, problem.Invalid.Errorf("the event's object is not that of a %s", event.Type)
	}
	payment, moves = o.paymentEvent(kind)
	return payment, moves, nil
}

func kindOf(eventType string) billing.Kind {
	switch {
	case eventType == "checkout.session.completed", eventType == "checkout.session.async_payment_succeeded":
		return billing.KindPayment
	case eventType == "charge.refunded":
		return billing.KindRefund
	case strings.HasPrefix(eventType, "charge.dispute."):
		return billing.KindDispute
	}
	return ""
}

func (o object) paymentEvent(kind billing.Kind) (billing.PaymentEvent, bool) {
	payment := billing.PaymentEvent{Kind: kind, Payment: o.PaymentIntent, Subject: o.ID}
	cents := o.Amount
	switch kind {
	case billing.KindPayment:
		cents = o.AmountTotal
		if o.PaymentStatus != "paid" || o.Currency != currency {
			return billing.PaymentEvent{}, false
		}
	case billing.KindRefund:
		cents = o.AmountRefunded
	default:
		payment.Released = o.Status == "won" || o.Status == "warning_closed"
	}
	payment.Amount = min(money.Amount(cents), money.Max/money.Cent) * money.Cent
	return payment, payment.Payment != "" && payment.Subject != "" && cents > 0
}
