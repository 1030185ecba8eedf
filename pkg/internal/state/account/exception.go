package account

import "time"

// LongestException is how long an exception lasts at most.
const LongestException = 30 * 24 * time.Hour

// Exception puts a grant's calls to one server under another of that server's policies, until a
// time. Nothing has to end it: each request compares that time with its own.
type Exception struct {
	// Server and Policy are ids. If the policy is gone, the calls are refused until the end.
	Server string    `json:"server"`
	Policy string    `json:"policy"`
	Until  time.Time `json:"until"`
	// By names the member who made it.
	By string `json:"by"`
}

// Running returns the grant's exceptions that have not ended at a time. Revoking ends them all.
func (g *Grant) Running(now time.Time) (running []Exception) {
	for _, e := range g.Exceptions {
		if now.Before(e.Until) && g.Revoked.IsZero() {
			running = append(running, e)
		}
	}
	return running
}

// At returns the grant as it is judged at a time, with the exceptions that run then in force.
// It leaves g as it is, since requests share it.
func (g *Grant) At(now time.Time) *Grant {
	if len(g.Exceptions) == 0 {
		return g
	}
	judged := *g
	judged.InForce = g.Running(now)
	return &judged
}

// PolicyFor returns the id of the policy that judges the grant's calls to the server with this
// id: that of an exception in force, or else the standing one. g may be nil.
func (g *Grant) PolicyFor(server, standing string) string {
	if g != nil {
		for _, e := range g.InForce {
			if e.Server == server {
				return e.Policy
			}
		}
	}
	return standing
}
