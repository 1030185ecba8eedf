package account

// Pin points to the tool definitions that were accepted for a server.
type Pin struct {
	Hash string `json:"hash"`
}

// Drift names the tools that were seen to differ from a Pin.
type Drift struct {
	Pin   string   `json:"pin"`
	Tools []string `json:"tools"`
}
