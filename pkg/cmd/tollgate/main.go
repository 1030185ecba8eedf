// Tollgate is a policy gateway for MCP: the local server, and the command line
// of every deployment.
package main

import (
	"context"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/egress"
	"github.com/tollgate-mcp/tollgate/pkg/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean end; a second ends the process.
	context.AfterFunc(ctx, stop)
	// This serves whatever passes no guard: the API, connect, the sign-in provider and Stripe.
	proxies, _ := egress.ProxiesFromEnv(os.Getenv) // The first request that needs one reports it.
	http.DefaultTransport = proxies.Transport()
	os.Exit(cli.Run(ctx, cli.System{Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}))
}
