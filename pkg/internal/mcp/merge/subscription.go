package merge

import (
	"bytes"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// MethodAcknowledged is the first notification of a subscription.
const MethodAcknowledged = "notifications/subscriptions/acknowledged"

// subjects are the members of a subscription's filter that list one server's things.
var subjects = map[role]string{uri: "resourceSubscriptions", task: "taskIds"}

var inFilter = mcp.NewPaths(map[role][]string{
	uri: {"params notifications resourceSubscriptions *"}, task: {"params notifications taskIds *"},
})

// Subscription returns the subscriptions/listen m with only this server's resources and
// tasks, under its own names, or nil if that leaves nothing to listen for.
func (s *Server) Subscription(m *mcp.Message) (*mcp.Message, error) {
	var failed error
	kept, count := map[role][][]byte{}, 0
	_, _ = inFilter.Rewrite(m.Body, func(r role, value []byte) []byte { // The body has been read before.
		if of, _ := r.split(mcp.Text(value)); of == s.Alias && failed == nil && count < mcp.MaxSubscriptions {
			var own []byte
			own, failed = s.own(r, value)
			kept[r], count = append(kept[r], own), count+1
		}
		return nil
	})
	filter := filterOf(m, kept)
	if failed != nil || string(filter) == "{}" {
		return nil, failed
	}
	return rewritten(m, mcp.With(m.Body, filter, "params", "notifications"))
}

// filterOf returns a filter for the lists that m asks about, and for the values.
func filterOf(m *mcp.Message, values map[role][][]byte) []byte {
	filter := []byte("{}")
	for _, feature := range mcp.Features() {
		if m.ListChanged(feature) != nil {
			filter = mcp.With(filter, []byte("true"), string(feature)+"ListChanged")
		}
	}
	for _, r := range []role{uri, task} {
		if len(values[r]) > 0 {
			filter = mcp.With(filter, slices.Concat([]byte("["), bytes.Join(values[r], []byte(",")), []byte("]")), subjects[r])
		}
	}
	return filter
}

// Acknowledgment returns the one for the subscriptions/listen m. It has the lists that m
// asks about, and those of its resources and tasks that are in the servers' own, as Outward
// has returned them.
func Acknowledgment(m *mcp.Message, servers map[string][]byte) []byte {
	honoured := map[string]bool{}
	for _, acknowledgment := range servers {
		_, _ = inFilter.Rewrite(acknowledgment, func(_ role, value []byte) []byte { // It has been read before.
			honoured[mcp.Text(value)] = true
			return nil
		})
	}
	kept := map[role][][]byte{}
	_, _ = inFilter.Rewrite(m.Body, func(r role, value []byte) []byte {
		if honoured[mcp.Text(value)] {
			kept[r] = append(kept[r], value)
		}
		return nil
	})
	notification := mcp.With([]byte(`{"jsonrpc":"2.0","method":"`+MethodAcknowledged+`"}`), m.ID, "params", "_meta", mcp.SubscriptionKey)
	return mcp.With(notification, filterOf(m, kept), "params", "notifications")
}
