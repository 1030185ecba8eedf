package client

import (
	"context"
	"net/http"
	"time"
)

// LearnRequest asks for the least privilege that the recorded calls of a server or bundle needed.
type LearnRequest struct {
	Since  time.Time `json:"since,omitzero" doc:"By default, 7 days before until"`
	Until  time.Time `json:"until,omitzero" doc:"Exclusive; by default now"`
	Grant  string    `json:"grant,omitempty" doc:"Learns only from this grant: its id, its label, SERVER/LABEL or BUNDLE/LABEL"`
	Format string    `json:"format,omitempty" enum:"yaml,json" doc:"By default yaml. JSON has comments too"`
	Cursor string    `json:"cursor,omitempty" doc:"The next of the reply before, with all else unchanged"`
}

// LearntPolicy is a draft. Nothing has been stored.
type LearntPolicy struct {
	Since   time.Time `json:"since"`
	Until   time.Time `json:"until"`
	Calls   int       `json:"calls" doc:"The calls that were learnt from"`
	LeftOut int       `json:"leftOut" doc:"The calls that were not, such as refused ones"`
	// Text is absent while there is a Next, and so are Policies and Warnings.
	Text     string   `json:"text,omitempty" doc:"The policy, with its evidence in comments. Absent while there is a next"`
	Policies []string `json:"policies,omitempty" doc:"The policies that the calls' grants have today, whose restrictions were carried over"`
	Warnings []string `json:"warnings,omitempty" doc:"What to know before using it. They stand at the top of the text too"`
	Next     string   `json:"next,omitempty" doc:"Absent once every record has been read"`
}

// LearnPolicy reads the period to its end, in as many requests as that takes. It changes nothing.
func (c *Client) LearnPolicy(ctx context.Context, server string, in LearnRequest) (LearntPolicy, error) {
	for {
		learnt, err := send[LearntPolicy](ctx, c, http.MethodPost, path("servers", server, "learn"), in)
		if err != nil || learnt.Next == "" {
			return learnt, err
		}
		in.Cursor = learnt.Next
	}
}
