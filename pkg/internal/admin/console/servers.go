package console

import (
	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
)

// serverRow is a server with the summary of its last scan.
type serverRow struct {
	client.Server
	Scan client.ScanSummary
}

// Trouble says what needs a person, or is empty.
func (s serverRow) Trouble() string {
	switch {
	case s.Disabled:
		return ""
	case s.Status == "needs_authorization":
		return "It needs your consent again."
	case s.Status == "tools_changed":
		return "Its tools have changed, and are refused until someone accepts them."
	case s.WantedScope != "":
		return "It has refused calls for lack of a scope, and needs your consent to that."
	case s.Scan.Failure != "":
		return sentence("its last scan failed: " + s.Scan.Failure)
	case s.Scan.Flagged > 0 && !s.Pinned:
		return "Some of its tools' descriptions are suspect. Read them, and pin the server."
	case len(s.Policies) == 0:
		return "It has no policy, so every call is refused."
	}
	return ""
}

func (req *request) serverRows(paging control.Paging) (client.Page[serverRow], error) {
	servers, err := req.svc.Servers(req.ctx, req.who, paging)
	if err != nil {
		return client.Page[serverRow]{}, err
	}
	scans, err := req.svc.Scans(req.ctx, req.who, paging)
	byName := map[string]client.ScanSummary{}
	for _, scan := range scans.Items {
		byName[scan.Server] = scan
	}
	rows := client.Page[serverRow]{Next: servers.Next}
	for _, server := range servers.Items {
		rows.Items = append(rows.Items, serverRow{server, byName[server.Name]})
	}
	return rows, err
}

func serversPage(req *request) error {
	rows, err := req.serverRows(req.paging(50))
	if err != nil {
		return err
	}
	return show(req, "servers", "Servers", rows)
}

func serverPage(req *request) error {
	server, err := req.svc.Server(req.ctx, req.who, req.server())
	if err != nil {
		return err
	}
	scan, err := optional(req.svc.KeptScan(req.ctx, req.who, server.Name, "", req.Query("cursor")))
	if err != nil {
		return err
	}
	return show(req, "server", server.Name, struct {
		client.Server
		Scan client.Scan
	}{server, scan})
}

func scanServer(req *request) error {
	_, err := req.svc.ScanServer(req.ctx, req.who, req.server(), "")
	return req.done(good("The server was scanned."), err)
}

func serverSettingsPage(req *request) error {
	server, err := req.svc.Server(req.ctx, req.who, req.server())
	if err != nil {
		return err
	}
	return show(req, "server-settings", "Settings of "+server.Name, server)
}

func saveServer(req *request) error {
	r := formReader{req: req}
	given := func(name string) *int64 {
		if req.Posted(name) == "" {
			return nil
		}
		return new(r.millis(name))
	}
	in := client.ServerChange{URL: req.Posted("url"), Headers: req.postedHeader(), RemoveHeaders: req.in.PostForm["removeHeaders"]}
	in.TimeoutMs, in.ApprovalWaitMs, in.ApprovalTTLMs = given("timeoutMs"), given("approvalWaitMs"), given("approvalTtlMs")
	if r.err != nil {
		return r.err
	}
	changed, err := req.svc.UpdateServer(req.ctx, req.who, req.server(), in)
	if changed.CredentialsDropped {
		return req.done(good("Saved. The address has another origin, so the credentials stored before were dropped."), err)
	}
	if changed.Warning != "" {
		return req.done(good("Saved, but an address with /sse mostly speaks only HTTP+SSE, which Lambda cannot relay. Scan the server to find out."), err)
	}
	return req.done(saved(), err)
}

func switchServer(req *request) error {
	var in client.ServerChange
	in.Disabled = new(req.Posted("disabled") == "true")
	_, err := req.svc.UpdateServer(req.ctx, req.who, req.server(), in)
	return req.done(saved(), err)
}

func authorizeServer(req *request) error {
	return req.askConsent(req.server(), "servers/"+req.server())
}

func removeServer(req *request) error {
	if err := req.checkConfirmed(req.server()); err != nil {
		return err
	}
	if err := checkRemoved(req.svc.RemoveServer(req.ctx, req.who, req.server(), true)); err != nil {
		return err
	}
	return req.doneAt("servers", good("Removed."), nil)
}
