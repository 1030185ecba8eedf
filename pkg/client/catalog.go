package client

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// Scan is the kept scan of a registered server.
type Scan struct {
	Server  string    `json:"server"`
	ID      string    `json:"id" doc:"Changes when a scan finds anything different"`
	Scanned time.Time `json:"scanned"`
	RiskReport
	Next string `json:"next,omitempty" doc:"Set when the tools did not fit one reply: get the rest from the catalog with this cursor"`
}

// ScanSummary is the latest word on one server.
type ScanSummary struct {
	Server   string    `json:"server"`
	Scanned  time.Time `json:"scanned,omitzero" doc:"Absent if no scan has succeeded"`
	Grade    string    `json:"grade,omitempty"`
	Tools    int       `json:"tools"`
	Flagged  int       `json:"flagged" doc:"How many tools have a flag"`
	Pinned   bool      `json:"pinned"`
	Failure  string    `json:"failure,omitempty" doc:"Why the latest scan failed, if it did and the server's URL and credentials are still the same"`
	Tried    time.Time `json:"tried,omitzero" doc:"When it was last scanned with its present URL and credentials, with or without success"`
	Outdated bool      `json:"outdated,omitempty" doc:"The grade and the tools are those of an earlier URL"`
}

// CatalogQuery selects tools. Its zero value selects all.
type CatalogQuery struct {
	Text     string `query:"q" maxLength:"200" doc:"Words that must all occur in the tool's server, name, description, arguments, category, severity or flags"`
	Server   string `query:"server"`
	Category string `query:"category"`
	Severity string `query:"severity" doc:"The least severity"`
}

// CatalogTool is a tool's record with the server that has it.
type CatalogTool struct {
	Server string `json:"server"`
	ToolRisk
}

// ScanServer scans a registered server with its stored credentials, and keeps
// the result. The profile is "recommended" (or empty), "strict" or "read-only".
func (c *Client) ScanServer(ctx context.Context, server, profile string) (Scan, error) {
	scan, err := call[Scan](ctx, c, http.MethodPost, withQuery(path("servers", server, "scan"), url.Values{"profile": {profile}}))
	return c.restOfScan(ctx, scan, err)
}

// KeptScan returns a server's latest scan, without contacting the server.
func (c *Client) KeptScan(ctx context.Context, server, profile string) (Scan, error) {
	scan, err := call[Scan](ctx, c, http.MethodGet, withQuery(path("catalog", "servers", server), url.Values{"profile": {profile}}))
	return c.restOfScan(ctx, scan, err)
}

func (c *Client) restOfScan(ctx context.Context, scan Scan, err error) (Scan, error) {
	for err == nil && scan.Next != "" {
		var more Scan
		query := url.Values{"profile": {scan.Profile}, "cursor": {scan.Next}}
		more, err = call[Scan](ctx, c, http.MethodGet, withQuery(path("catalog", "servers", scan.Server), query))
		if err == nil && more.ID != scan.ID {
			err = errors.New("the server was scanned again while its tools were being read; try again")
		}
		scan.Tools, scan.Next = append(scan.Tools, more.Tools...), more.Next
	}
	return scan, err
}

// KeptTool returns one tool of a server's latest scan.
func (c *Client) KeptTool(ctx context.Context, server, tool, profile string) (CatalogTool, error) {
	query := url.Values{"name": {tool}, "profile": {profile}}
	return call[CatalogTool](ctx, c, http.MethodGet, withQuery(path("catalog", "servers", server, "tool"), query))
}

// Scans lists every server, scanned or not, by name.
func (c *Client) Scans(ctx context.Context) iter.Seq2[ScanSummary, error] {
	return list[ScanSummary](ctx, c, path("catalog", "servers"), nil)
}

// SearchCatalog lists the tools of the kept scans that match, server by server.
func (c *Client) SearchCatalog(ctx context.Context, q CatalogQuery) iter.Seq2[CatalogTool, error] {
	query := url.Values{"q": {q.Text}, "server": {q.Server}, "category": {q.Category}, "severity": {q.Severity}}
	return list[CatalogTool](ctx, c, path("catalog", "tools"), query)
}
