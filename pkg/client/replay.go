package client

import (
	"context"
	"net/http"
	"time"
)

// ReplayRequest asks what a draft would have decided on the recorded calls of a server or bundle.
type ReplayRequest struct {
	PolicySource
	Since  time.Time `json:"since,omitzero" doc:"By default, 24 hours before until. Counters and marks are empty at this time"`
	Until  time.Time `json:"until,omitzero" doc:"Exclusive; by default now"`
	Policy string    `json:"policy,omitempty" doc:"Replays only the calls that were made under this policy"`
	Grant  string    `json:"grant,omitempty" doc:"Replays only the calls of this grant: its id, its label, SERVER/LABEL or BUNDLE/LABEL"`
	Cursor string    `json:"cursor,omitempty" doc:"The next of the reply before, with all else unchanged"`
}

// Replay compares a draft with what happened. Each reply holds all that was found so far.
type Replay struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Calls is the sum of Same, Changed and Undetermined.
	Calls        int `json:"calls"`
	Same         int `json:"same"`
	Changed      int `json:"changed"`
	Undetermined int `json:"undetermined" doc:"Calls whose decision depends on a value that was not recorded, or on a mark that is in doubt"`
	Skipped      int `json:"skipped" doc:"Further records: of refusals that were not up to the draft, of servers that have left the bundle, completions, subscription streams, tasks' results and answers to a server's questions"`
	// ResultsLeftOut warns that a call which counts as the same may still get another answer.
	ResultsLeftOut bool `json:"resultsLeftOut,omitempty" doc:"Set if the draft has rules on results, or a relayed call had finds. Results are never recorded, so what is redacted or withheld is not compared"`
	// Differences holds the changed and undetermined calls, the most frequent first.
	Differences []ReplayDifference `json:"differences" nullable:"false"`
	Next        string             `json:"next,omitempty" doc:"Absent once every record has been replayed"`
}

// ReplayDifference counts one grant's calls of one tool that changed in one way.
type ReplayDifference struct {
	Tool    string `json:"tool" doc:"As the draft sees it"`
	Bundle  string `json:"bundle,omitempty" doc:"Set if the grant is a bundle's"`
	Grant   string `json:"grant"`
	Label   string `json:"label"`
	Was     string `json:"was" enum:"allow,deny,limited,approval"`
	Now     string `json:"now" enum:"allow,deny,limited,approval,undetermined"`
	Rule    string `json:"rule" doc:"The draft's rule"`
	Calls   int    `json:"calls"`
	Example string `json:"example" doc:"The id of the first such record"`
}

// ReplayPolicy replays to the end, in as many requests as that takes. It changes nothing.
func (c *Client) ReplayPolicy(ctx context.Context, server string, in ReplayRequest) (Replay, error) {
	for {
		report, err := send[Replay](ctx, c, http.MethodPost, path("servers", server, "replay"), in)
		if err != nil || report.Next == "" {
			return report, err
		}
		in.Cursor = report.Next
	}
}
