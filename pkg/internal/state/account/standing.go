package account

// Standing is what billing tells the rest of Tollgate about a tenant. The zero
// value, that of a tenant with no plan, stops nothing.
type Standing struct {
	// Exhausted is set while the tenant has nothing left to pay with.
	Exhausted bool `json:"exhausted,omitzero"`
	// The plan's caps; zero is none.
	RequestsPerMinute int64 `json:"requestsPerMinute,omitzero"`
	MaxServers        int   `json:"maxServers,omitzero"`
	MaxGrants         int   `json:"maxGrants,omitzero"`
}
