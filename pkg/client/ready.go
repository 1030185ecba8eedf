package client

// Readiness is the answer of GET /readyz, which needs no token.
type Readiness struct {
	Status string `json:"status" enum:"ok,unavailable"`
	Cause  string `json:"cause,omitempty" doc:"Why calls cannot be admitted"`
}
