package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/internal/embedded"
)

func (a *app) addLocalCommands(root *cobra.Command) {
	root.AddCommand(a.serveCommand(), a.connectCommand(), a.doctorCommand())
	child(root, "grant").AddCommand(a.grantConfig())
}

func (a *app) serveCommand() *cobra.Command {
	opts := embedded.Options{Getenv: a.Getenv}
	cmd := a.command("serve", "Run a gateway on this machine", func(ctx context.Context, _ []string) (err error) {
		if opts.Data, err = a.dataDir(opts.Data); err != nil {
			return err
		}
		opts.Log = slog.New(slog.NewJSONHandler(a.Stderr, nil))
		server, err := embedded.Open(ctx, opts)
		if err != nil {
			return err
		}
		a.rememberServed(ctx, opts.Data)
		if err = result(a, map[string]string{"url": server.URL}, "Tollgate is listening on %s, with its data in %s.", server.URL, opts.Data); err == nil {
			err = server.Serve(ctx)
		}
		return errors.Join(err, server.Close())
	})
	cmd.Flags().StringVar(&opts.Data, "data", "", "the data folder (default TOLLGATE_DATA, or tollgate/data in your settings folder)")
	cmd.Flags().StringVar(&opts.Listen, "listen", embedded.DefaultListen, "the address to listen on")
	return under(groupRun, cmd)
}
