package risk

import (
	"encoding/json"
	"slices"
)

// maxDescription is how much of a description a record keeps, in characters.
const maxDescription = 600

// Record is all that is known of one tool's risk.
type Record struct {
	// Name is exact, so unlike the other texts it may hold control codes.
	Name        string     `json:"name"`
	Description string     `json:"description"`
	Arguments   []string   `json:"arguments"`
	Category    Category   `json:"category"`
	Severity    Severity   `json:"severity"`
	Why         string     `json:"why"`
	Evidence    []Evidence `json:"evidence"`
	Attacks     []Attack   `json:"attacks"`
	Flags       []Flag     `json:"flags"`
	Verdict     Verdict    `json:"verdict"`
	// Recommendation is the verdict in words, such as "30 a minute".
	Recommendation string `json:"recommendation"`
	// Rule is a whole policy that holds this tool's recommended rule alone.
	Rule        json.RawMessage `json:"rule"`
	Suggestions []Suggestion    `json:"suggestions"`
}

// records rates tools and returns the policy for them all.
func (c *Classifier) records(tools []Tool, profile Profile) ([]Record, *document) {
	ratings := make([]rating, len(tools))
	records := make([]Record, len(tools))
	namesakes := map[string][]int{}
	for i, t := range tools {
		ratings[i] = c.rate(t)
		records[i] = c.record(t, ratings[i])
		namesakes[t.Name] = append(namesakes[t.Name], i)
	}
	whole := newDocument()
	for i, t := range tools {
		same := namesakes[t.Name]
		worst, poisoned := ratings[i], false
		for _, j := range same {
			poisoned = poisoned || slices.ContainsFunc(records[j].Flags, Flag.poisons)
			if ratings[j].category.rank() > worst.category.rank() {
				worst = ratings[j]
			}
		}
		if len(same) > 1 {
			worst.selector = nil
			records[i].Flags = append(records[i].Flags, Flag{FlagDuplicate, "Several tools have this name; the rule is the one for the worst of them.", Printable(t.Name, maxQuote)})
		}
		chosen, s := choose(t.Name, worst, profile, poisoned)
		alone := newDocument()
		alone.add(t.Name, chosen, s)
		if same[0] == i {
			whole.add(t.Name, chosen, s)
		}
		records[i].Verdict, records[i].Recommendation, records[i].Rule = chosen.verdict, chosen.describe(s), encode(alone)
	}
	return records, whole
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
		Name: t.Name, Description: Printable(t.Description, maxDescription), Arguments: append([]string{}, t.Arguments()...),
		Category: r.category, Severity: r.category.Severity(), Why: why(r.category), Evidence: r.evidence,
		Flags: c.definitionFlags(t), Suggestions: c.suggestions(t),
	}
	if flag, ok := nameFlag(t.Name); ok {
		record.Flags = append(record.Flags, flag)
	}
	if readOnly, _ := member[bool](t.hints, "readOnlyHint"); readOnly && r.category.rank() > Other.rank() {
		record.Flags = append(record.Flags, Flag{FlagFalseHint, "The server calls this tool read-only, but its definition suggests more.", "readOnlyHint: true"})
	}
	record.Attacks = attacks(record)
	return record
}
