package risk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Fact is one line about a server, for people.
type Fact struct{ Label, Text string }

// Facts puts a report's findings about the server into words. What is unknown
// is left out, and a claim is always called one.
func Facts(r Report) []Fact {
	var reasons, counts []string
	for _, f := range r.Factors {
		reasons = append(reasons, fmt.Sprintf("%s (+%d)", f.Reason, f.Points))
	}
	for _, c := range slices.Backward(Categories()) {
		if n := r.Counts[c]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, c))
		}
	}
	claimed := r.Identity.Claimed
	facts := []Fact{
		{"Grade", r.Grade + ": " + cmp.Or(strings.Join(reasons, "; "), "nothing here does more than read")},
		{"Claims to be", strings.Join(strings.Fields(claimed.Name+" "+claimed.Version+" "+claimed.Website), " ")},
		{"Verified", verifiedText(r.Identity.Verified)},
		{"Auth", map[string]string{
			AuthOpen: "open: it lists its tools with no header or query", AuthKey: "key", AuthOAuth: "OAuth", AuthLocal: "none: a local command",
		}[r.Auth]},
		{"Protocol", r.Protocol},
		{"Capabilities", strings.Join(r.Capabilities, ", ")},
		{"Tools", cmp.Or(strings.Join(counts, ", "), "none")},
	}
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Text == "" })
}

func verifiedText(v Verified) string {
	switch {
	case v.Host == "":
		return "nothing"
	case v.Certificate == nil:
		return "nothing: " + v.Host + " answered without TLS"
	}
	return fmt.Sprintf("%s, by a certificate from %s, valid until %s", v.Host, v.Certificate.Issuer, v.Certificate.Expires.Format(time.DateOnly))
}

// WorstFirst returns the tools by falling category, and then by name.
func WorstFirst(tools []Record) []Record {
	return slices.SortedStableFunc(slices.Values(tools), func(a, b Record) int {
		return cmp.Or(cmp.Compare(rank(b.Category), rank(a.Category)), cmp.Compare(a.Name, b.Name))
	})
}
