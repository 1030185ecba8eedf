package risk

import (
	"context"
	"slices"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// maxDescription is how much of a description a record keeps, in characters.
const maxDescription = 600

// records rates tools and returns the policy for them all.
func (c *Classifier) records(ctx context.Context, tools []Tool, profile Profile) ([]Record, *document, error) {
	ratings := make([]rating, len(tools))
	records := make([]Record, len(tools))
	namesakes := map[string][]int{}
	for i, t := range tools {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		ratings[i] = c.rate(t)
		records[i] = c.record(t, ratings[i])
		namesakes[t.Name] = append(namesakes[t.Name], i)
	}
	whole := newDocument()
	whole.Include = profile.includes()
	for i, t := range tools {
		same := namesakes[t.Name]
		worst, poisoned := ratings[i], false
		for _, j := range same {
			poisoned = poisoned || slices.ContainsFunc(records[j].Flags, marksPoisoning)
			if rank(ratings[j].category) > rank(worst.category) {
				worst = ratings[j]
			}
		}
		if len(same) > 1 {
			worst.selector = nil
			records[i].Flags = append(records[i].Flags, Flag{Kind: FlagDuplicate, Message: "Several tools have this name; the rule is the one for the worst of them.", Quote: Printable(t.Name, maxQuote)})
		}
		chosen, s := choose(t.Name, worst, profile, poisoned)
		alone := newDocument()
		alone.add(t.Name, chosen, s)
		if same[0] == i {
			whole.add(t.Name, chosen, s)
		}
		records[i].Verdict, records[i].Recommendation, records[i].Rule = chosen.verdict, chosen.describe(s), encode(alone)
	}
	return records, whole, nil
}

// choose returns a tool's treatment, and the actions exempt from it.
func choose(name string, r rating, profile Profile, poisoned bool) (treatment, *selector) {
	t := profile.treat(r.category, poisoned)
	if _, unusable := nameFlag(name); unusable {
		return treatment{verdict: Omit}, nil
	}
	if t.verdict == Hide && r.selector != nil {
		if poisoned {
			return t, nil
		}
		t.verdict = Deny
	}
	return t, r.selector
}

func (c *Classifier) record(t Tool, r rating) Record {
	record := Record{
		Name: plain.Cut(t.Name, 2*maxName), Description: Printable(t.Description, maxDescription), Arguments: append([]string{}, t.Arguments()...),
		Category: r.category, Severity: severity(r.category), Why: categoryReason(r.category), Evidence: r.evidence,
		Flags: c.definitionFlags(t), Suggestions: c.suggestions(t),
	}
	if flag, ok := nameFlag(t.Name); ok {
		record.Flags = append(record.Flags, flag)
	}
	if readOnly, _ := member[bool](t.hints, "readOnlyHint"); readOnly && rank(r.category) > rank(Other) {
		record.Flags = append(record.Flags, Flag{Kind: FlagFalseHint, Message: "The server calls this tool read-only, but its definition suggests more.", Quote: "readOnlyHint: true"})
	}
	record.Attacks = attacks(record)
	return record
}
