package client

import (
	"context"
	"net/http"
	"time"
)

// PinRequest says what to accept.
type PinRequest struct {
	Review string `json:"review,omitempty" doc:"The review of the diff that was read or, for a server without a pin, the id of the scan that was read; if anything has changed since, nothing is pinned"`
	Seen   bool   `json:"seen,omitempty" doc:"Also accepts the definitions that the server gave to agents but not to the scan"`
}

// Pin reports the definitions that were accepted.
type Pin struct {
	Server string    `json:"server"`
	Pinned time.Time `json:"pinned"`
	By     string    `json:"by"`
	Tools  int       `json:"tools"`
}

// PinDiff compares a server's pin with its latest scan and with what the
// gateway has seen.
type PinDiff struct {
	Pin
	Scanned time.Time    `json:"scanned"`
	Review  string       `json:"review" doc:"Names what this diff shows, for accepting exactly that"`
	AllHeld bool         `json:"allHeld" doc:"So many tools changed that every tool is refused"`
	Changes []ToolChange `json:"changes" nullable:"false"`
}

// ToolChange is one difference from a pin. Every tool that has one is refused,
// unless it was removed.
type ToolChange struct {
	Name     string     `json:"name"`
	Change   string     `json:"change" enum:"added,changed,removed"`
	Earlier  bool       `json:"earlier" doc:"This definition was seen earlier, and the latest scan does not show it"`
	Was      Category   `json:"was,omitempty" doc:"The pinned definition's category"`
	Category Category   `json:"category,omitempty"`
	Flags    []RiskFlag `json:"flags" nullable:"false"`
	Diff     string     `json:"diff" doc:"A unified diff of the definitions, with control codes spelled out"`
	Cut      bool       `json:"cut" doc:"The change is too large to be shown whole"`
}

// PinServer scans a server and accepts its tools' present definitions.
func (c *Client) PinServer(ctx context.Context, server string, request PinRequest) (Pin, error) {
	return send[Pin](ctx, c, http.MethodPut, path("servers", server, "pin"), request)
}

// UnpinServer lets a server's tools change freely again.
func (c *Client) UnpinServer(ctx context.Context, server string) error {
	return remove(ctx, c, path("servers", server, "pin"))
}

// DiffServer returns what differs from a server's pin. It does not contact the
// server; ScanServer does.
func (c *Client) DiffServer(ctx context.Context, server string) (PinDiff, error) {
	return call[PinDiff](ctx, c, http.MethodGet, path("servers", server, "diff"))
}
