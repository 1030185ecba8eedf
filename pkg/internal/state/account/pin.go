package account

// Pin points to the tool definitions that were accepted for a server.
type Pin struct {
	Hash string `json:"hash"`
}

// Drift names the tools that were seen to differ from a Pin.
type Drift struct {
	Pin   string   `json:"pin"`
	Tools []string `json:"tools"`
	// Scanned counts the first Tools, which were held before the latest scan succeeded.
	Scanned int `json:"scanned,omitzero"`
}

// Drifted reports whether tools were seen to differ from the server's pin.
func (s *Server) Drifted(state ServerState) bool {
	return s.Pin != nil && state.Drift != nil && state.Drift.Pin == s.Pin.Hash
}
