package client

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// Problem is a refusal by the API, in the form of RFC 9457.
type Problem struct {
	Title  string `json:"title" doc:"The name of the HTTP status"`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"What is wrong and what to do"`
	// Errors place the problem in the request, where that is possible.
	Errors []ProblemDetail `json:"errors,omitempty"`
}

// ProblemDetail is one fault in a request.
type ProblemDetail struct {
	Field   string `json:"field,omitempty" doc:"The field, parameter or file at fault"`
	Message string `json:"message"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
}

func (p *Problem) Error() string { return p.Detail }

// problem reads an error reply, which may come from a proxy and not the API.
func (c *Client) problem(status int, reply []byte) *Problem {
	var p Problem
	if json.Unmarshal(reply, &p) == nil && p.Status == status && p.Detail != "" {
		return &p
	}
	title, advice := http.StatusText(status), "check that the URL is that of a Tollgate deployment, stage included"
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		advice = "try again, and see the deployment's log if it goes on"
	}
	return &Problem{Title: title, Status: status, Detail: fmt.Sprintf("%s answered %d %s; %s", c.base, status, title, advice)}
}
