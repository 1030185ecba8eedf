package risk

import (
	"encoding/json"
	"time"
)

// Server is what a scan learnt about a server apart from its tools.
type Server struct {
	Identity Identity `json:"identity"`
	Auth     Auth     `json:"auth"`
	// Protocol is the MCP revision that the scan spoke.
	Protocol     string   `json:"protocol,omitempty"`
	Capabilities []string `json:"capabilities"`
	// Instructions is the server's own text for the model.
	Instructions string `json:"instructions,omitempty"`
}

// Identity keeps what a server says of itself apart from what was checked.
type Identity struct {
	Claimed  Claimed  `json:"claimed"`
	Verified Verified `json:"verified"`
}

// Claimed is the server's own word, which nothing confirms.
type Claimed struct {
	Name    string `json:"name,omitempty"`
	Title   string `json:"title,omitempty"`
	Version string `json:"version,omitempty"`
	Website string `json:"website,omitempty"`
}

// Verified is what the connection showed. It is empty for a file or a command.
type Verified struct {
	// Host is the host that was connected to. Only a certificate proves that
	// its owner answered.
	Host        string       `json:"host,omitempty"`
	Loopback    bool         `json:"loopback,omitempty"`
	Certificate *Certificate `json:"certificate,omitempty"`
}

// Certificate is a TLS certificate that was valid for the host and chained to
// a trusted root.
type Certificate struct {
	Subject string    `json:"subject"`
	Issuer  string    `json:"issuer"`
	Names   []string  `json:"names"`
	Expires time.Time `json:"expires"`
	SHA256  string    `json:"sha256"`
}

// Auth is what a server asks of a caller who has no credentials.
type Auth string

// The postures. AuthUnknown is for a file, and for a probe with no clear answer.
const (
	AuthOpen    Auth = "open"
	AuthKey     Auth = "key"
	AuthOAuth   Auth = "oauth"
	AuthLocal   Auth = "local"
	AuthUnknown Auth = "unknown"
)

// Report is the risk record of a server.
type Report struct {
	Grade string `json:"grade"`
	// Score is the sum of the points of Factors, and decides the grade.
	Score   int      `json:"score"`
	Factors []Factor `json:"factors"`
	Server
	// Flags are those of the server's instructions.
	Flags   []Flag           `json:"flags"`
	Counts  map[Category]int `json:"counts"`
	Profile Profile          `json:"profile"`
	Tools   []Record         `json:"tools"`
	Policy  json.RawMessage  `json:"policy"`
}

// Report rates a server's tools, in their order, and recommends a policy.
func (c *Classifier) Report(server Server, tools []Tool, profile Profile) Report {
	if profile == "" {
		profile = Recommended
	}
	records, policy := c.records(tools, profile)
	r := Report{
		Server: server.printable(), Flags: append([]Flag{}, c.TextFlags(server.Instructions)...),
		Counts: map[Category]int{}, Profile: profile, Tools: records, Policy: encode(policy),
	}
	for _, record := range records {
		r.Counts[record.Category]++
	}
	r.Factors = r.factors()
	for _, f := range r.Factors {
		r.Score += f.Points
	}
	r.Grade = grade(r.Score)
	return r
}

func (s Server) printable() Server {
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
