package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/clientconfig"
	"github.com/tollgate-mcp/tollgate/pkg/internal/cli/demo"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/declared"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/mcpjson"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/connect"
)

func (a *app) demoCommand() *cobra.Command {
	var listen string
	cmd := a.command("demo", "See a looping agent stopped, then try the gateway yourself", func(ctx context.Context, _ []string) (err error) {
		folder, err := os.MkdirTemp("", "tollgate-demo-")
		if err != nil {
			return fmt.Errorf("making the demo's folder: %w", err)
		}
		defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
		if listen == "" {
			listen = demoAddress(ctx)
		}
		return a.demo(ctx, folder, listen)
	})
	cmd.Flags().StringVar(&listen, "listen", "", "the address to listen on (default "+serve.DefaultListen+", or a free port if that is taken)")
	return underHeading(groupRun, cmd)
}

func demoAddress(ctx context.Context) string {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", serve.DefaultListen)
	if err != nil || listener.Close() != nil {
		return "127.0.0.1:0"
	}
	return serve.DefaultListen
}

type demoReport struct {
	URL     string       `json:"url"`
	Key     string       `json:"key"`
	Console string       `json:"console"`
	Policy  string       `json:"policy"`
	Loop    demo.Outcome `json:"loop"`
	// redirect points a shell's commands at the demo, if they would go elsewhere.
	redirect string
}

func (a *app) demo(ctx context.Context, folder, listen string) (err error) {
	policy := filepath.Join(folder, "policy.json")
	if err := os.WriteFile(policy, []byte(demo.Policy), 0o600); err != nil {
		return fmt.Errorf("writing the demo's policy: %w", err)
	}
	upstream, stop, err := demo.Upstream(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	opts := serve.Options{Data: filepath.Join(folder, "data"), Listen: listen, Log: slog.New(slog.NewTextHandler(a.Stderr, nil))}
	servers := declared.Options{Policy: policy, Servers: []mcpjson.Server{{Name: "notes", URL: upstream}}}
	defer a.restoreServedLater(ctx, opts.Data)()
	return a.withoutRealDeployment().serve(ctx, opts, servers, func(ctx context.Context, server *serve.Server, served declared.Changes) error {
		outcome, err := demoLoop(ctx, server)
		if err != nil {
			return err
		}
		report := demoReport{URL: served.Grants[0].URL, Key: served.Grants[0].Key, Policy: policy, Loop: outcome, redirect: a.shellLineFor(server)}
		if report.Console, err = consoleLink(ctx, server); err != nil {
			return err
		}
		return show(a, report, func() error { return a.sayDemo(report) })
	})
}

// withoutRealDeployment hides the token and address of the user's real deployment from the demo.
func (a *app) withoutRealDeployment() *app {
	isolated := *a
	isolated.Getenv = func(name string) string {
		if name == "TOLLGATE_TOKEN" || name == "TOLLGATE_PUBLIC_URL" {
			return ""
		}
		return a.Getenv(name)
	}
	return &isolated
}

// restoreServedLater returns a function that hands commands back from the demo's data
// folder to the serve that had them before.
func (a *app) restoreServedLater(ctx context.Context, data string) func() {
	before, _ := a.readUserFile(servedFile) // There may have been none.
	return func() {
		if now, _ := a.readUserFile(servedFile); string(now) == data {
			a.rememberServed(context.WithoutCancel(ctx), string(before))
		}
	}
}

// shellLineFor returns the line that makes a shell's commands act on the demo, or ""
// if they do already. Without it they would change a real deployment.
func (a *app) shellLineFor(server *serve.Server) string {
	if found, err := a.target(); err == nil && found == (target{URL: server.URL, Token: server.Token}) && a.tenant == "" {
		return ""
	}
	if onWindows {
		return fmt.Sprintf("$env:TOLLGATE_URL='%s'; $env:TOLLGATE_TOKEN='%s'; $env:TOLLGATE_TENANT=''\n  ", server.URL, server.Token)
	}
	return fmt.Sprintf("export TOLLGATE_URL='%s' TOLLGATE_TOKEN='%s' TOLLGATE_TENANT=\n  ", server.URL, server.Token)
}

// demoLoop gives the looping agent a key of its own, so the user's is unspent.
func demoLoop(ctx context.Context, server *serve.Server) (demo.Outcome, error) {
	operator, err := server.Operator(ctx)
	if err != nil {
		return demo.Outcome{}, err
	}
	// The console shows a server's tools from its last scan.
	if _, err := server.Control.ScanServer(ctx, operator, "notes", ""); err != nil {
		return demo.Outcome{}, err
	}
	grant, err := server.Control.CreateGrant(ctx, operator, client.NewGrant{Server: "notes", Label: "looping-agent", Policy: declared.PolicyName})
	if err != nil {
		return demo.Outcome{}, err
	}
	return demo.Loop(ctx, connect.Options{URL: server.URL + "/mcp/notes", Key: grant.Key}, server.Deployment.Now)
}

func (a *app) sayDemo(r demoReport) error {
	var runs strings.Builder
	for _, run := range r.Loop.Runs {
		verdict := "allowed"
		if !run.Allowed {
			verdict = "stopped. The agent reads:\n      " + run.Text
		}
		fmt.Fprintf(&runs, "  calls %d to %d: %s\n", run.From, run.To, verdict)
	}
	return a.say(`An agent may call save_session 30 times a minute. This one is stuck in a loop:

%s
The server itself counted %d of the %d calls. The agent then tries delete_all_sessions, and reads:
      %s

The gateway goes on serving. This key is yours, with a limit of its own:

  URL  %s
  Key  %s

Call it from another terminal:

  %s

See every call, check the gateway, or set up a client:

  %s%s logs
  %[9]s doctor
  %[9]s grant create notes my-agent --policy %s

Open the console (the link works once): %s
Edit the policy, which applies when you save it: %s
Ctrl-C ends the demo and removes its data.`,
		runs.String(), r.Loop.Reached, demo.Calls, r.Loop.Deletion, r.URL, r.Key, demoCurl(r), r.redirect, selfCommand(), declared.PolicyName, r.Console, r.Policy)
}

func demoCurl(r demoReport) string {
	curl := "curl"
	if onWindows {
		curl = "curl.exe"
	}
	return clientconfig.Command(onWindows, curl, "-s", r.URL, "-H", "Authorization: Bearer "+r.Key, "-H", "Content-Type: application/json",
		"-d", demo.Request("restore_session", `{"name":"loop"}`))
}

// selfCommand is how a shell can start this program from any folder.
func selfCommand() string {
	path, onPath := selfPath()
	switch {
	case onPath:
		return "tollgate"
	case onWindows:
		return "& " + clientconfig.Command(true, path)
	}
	return clientconfig.Command(false, path)
}
