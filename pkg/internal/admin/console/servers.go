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
	case s.Scan.Failure != "":
		return sentence("its last scan failed: " + s.Scan.Failure)
	case s.Scan.Flagged > 0 && !s.Pinned:
		return "Some of its tools' descriptions are suspect. Read them, and pin the server."
	case len(s.Policies) == 0:
		return "It has no policy, so every call is refused."
	}
	return ""
}

func (v *visit) serverRows(paging control.Paging) (client.Page[serverRow], error) {
	servers, err := v.svc.Servers(v.ctx, v.who, paging)
	if err != nil {
		return client.Page[serverRow]{}, err
	}
	scans, err := v.svc.Scans(v.ctx, v.who, paging)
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

func serversPage(v *visit) error {
	rows, err := v.serverRows(v.paging(50))
	if err != nil {
		return err
	}
	return show(v, "servers", "Servers", rows)
}

func serverPage(v *visit) error {
	server, err := v.svc.Server(v.ctx, v.who, v.server())
	if err != nil {
		return err
	}
	scan, err := optional(v.svc.KeptScan(v.ctx, v.who, server.Name, "", v.Query("cursor")))
	if err != nil {
		return err
	}
	return show(v, "server", server.Name, struct {
		client.Server
		Scan client.Scan
	}{server, scan})
}

func scanServer(v *visit) error {
	_, err := v.svc.ScanServer(v.ctx, v.who, v.server(), "")
	return v.done("scanned", err)
}

func changesPage(v *visit) error {
	diff, err := v.svc.DiffServer(v.ctx, v.who, v.server())
	if err != nil {
		return err
	}
	return show(v, "changes", "Changed tools", diff)
}

func pinServer(v *visit) error {
	in := client.PinRequest{Review: v.Posted("review"), Seen: v.Posted("seen") != ""}
	if _, err := v.svc.PinServer(v.ctx, v.who, v.server(), in); err != nil {
		return err
	}
	return v.redirect("servers/"+v.server(), "done", "pinned")
}

func unpinServer(v *visit) error {
	return v.done("unpinned", removed(v.svc.UnpinServer(v.ctx, v.who, v.server())))
}

func serverSettingsPage(v *visit) error {
	server, err := v.svc.Server(v.ctx, v.who, v.server())
	if err != nil {
		return err
	}
	return show(v, "server-settings", "Settings of "+server.Name, server)
}

func saveServer(v *visit) error {
	r := reading{v: v}
	given := func(name string) *int64 {
		if v.Posted(name) == "" {
			return nil
		}
		return new(r.millis(name))
	}
	in := client.ServerChange{URL: v.Posted("url"), Headers: v.postedHeader(), RemoveHeaders: v.r.PostForm["removeHeaders"]}
	in.TimeoutMs, in.ApprovalWaitMs, in.ApprovalTTLMs = given("timeoutMs"), given("approvalWaitMs"), given("approvalTtlMs")
	if r.err != nil {
		return r.err
	}
	changed, err := v.svc.UpdateServer(v.ctx, v.who, v.server(), in)
	if changed.CredentialsDropped {
		return v.done("dropped", err)
	}
	return v.done("saved", err)
}

func switchServer(v *visit) error {
	var in client.ServerChange
	in.Disabled = new(v.Posted("disabled") == "true")
	_, err := v.svc.UpdateServer(v.ctx, v.who, v.server(), in)
	return v.done("saved", err)
}

func authorizeServer(v *visit) error { return v.askConsent(v.server(), "servers/"+v.server()) }

func removeServer(v *visit) error {
	if err := v.confirmed(v.server()); err != nil {
		return err
	}
	if err := removed(v.svc.RemoveServer(v.ctx, v.who, v.server(), true)); err != nil {
		return err
	}
	return v.redirect("servers", "done", "removed")
}
