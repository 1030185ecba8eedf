package risk

import "context"

// The postures. AuthUnknown is for a file, and for a probe with no clear answer.
const (
	AuthOpen    = "open"
	AuthKey     = "key"
	AuthOAuth   = "oauth"
	AuthLocal   = "local"
	AuthUnknown = "unknown"
)

// Report rates a server's tools, in their order, and recommends a policy.
func (c *Classifier) Report(server Server, tools []Tool, profile Profile) Report {
	r, _ := c.ReportWithin(context.Background(), server, tools, profile) // That context never ends.
	return r
}

// ReportWithin is Report, and gives up with ctx's error once ctx has ended.
func (c *Classifier) ReportWithin(ctx context.Context, server Server, tools []Tool, profile Profile) (Report, error) {
	if profile == "" {
		profile = Recommended
	}
	records, policy, err := c.records(ctx, tools, profile)
	if err != nil {
		return Report{}, err
	}
	r := Report{
		ServerFacts: printableFacts(server), Flags: append([]Flag{}, c.TextFlags(server.Instructions)...),
		Counts: map[Category]int{}, Profile: string(profile), Tools: records, Policy: encode(policy),
	}
	for _, record := range records {
		r.Counts[record.Category]++
	}
	r.Factors = factors(r)
	for _, f := range r.Factors {
		r.Score += f.Points
	}
	r.Grade = grade(r.Score)
	return r, nil
}

func printableFacts(s Server) Server {
	claimed := &s.Identity.Claimed
	capabilities := append([]string{}, s.Capabilities...)
	texts := []*string{&claimed.Name, &claimed.Title, &claimed.Version, &claimed.Website, &s.Protocol}
	for i := range capabilities {
		texts = append(texts, &capabilities[i])
	}
	for _, text := range texts {
		*text = Printable(*text, maxQuote)
	}
	s.Capabilities, s.Instructions = capabilities, Printable(s.Instructions, maxDescription)
	if s.Auth == "" {
		s.Auth = AuthUnknown
	}
	return s
}
