package console

import "github.com/tollgate-mcp/tollgate/pkg/client"

func changesPage(req *request) error {
	diff, err := req.svc.DiffServer(req.ctx, req.who, req.server())
	if err != nil {
		return err
	}
	return show(req, "changes", "Changed tools", diff)
}

func pinServer(req *request) error {
	in := client.PinRequest{Review: req.Posted("review"), Seen: req.Posted("seen") != ""}
	if _, err := req.svc.PinServer(req.ctx, req.who, req.server(), in); err != nil {
		return err
	}
	return req.doneAt("servers/"+req.server(), good("These definitions are pinned. A tool that changes is refused until you accept it."), nil)
}

func unpinServer(req *request) error {
	return req.done(good("The server's tools may change freely again."), checkRemoved(req.svc.UnpinServer(req.ctx, req.who, req.server())))
}
