package cli

import (
	"context"
	"log/slog"
	"net/netip"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/clientconfig"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/connect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

func (a *app) connectCommand() *cobra.Command {
	var keyFile string
	cmd := a.command("connect URL", "Be the gateway's stdio end, for clients that can only start commands", func(ctx context.Context, args []string) error {
		address := strings.TrimSpace(args[0])
		if !isWebURL(address) {
			return usagef("the URL must be a grant's, such as https://HOST/mcp/SERVER")
		}
		key, err := a.agentKey(keyFile)
		if err != nil {
			return err
		}
		if key == "" {
			return usagef("give the grant's key in %s, or in a file named by --key-file", clientconfig.KeyVariable)
		}
		if isUnencrypted(address) {
			a.advise("tollgate: the key will cross the network unencrypted; use an https:// address")
		}
		return connect.Run(ctx, connect.Options{URL: address, Key: key, Log: slog.New(slog.NewTextHandler(a.Stderr, nil))}, a.Stdin, a.Stdout)
	})
	cmd.Flags().StringVar(&keyFile, "key-file", "", "a `FILE` that holds the grant's key (default: the key in "+clientconfig.KeyVariable+")")
	return underHeading(groupRun, cmd)
}

// agentKey returns the grant's key that the user has given, or "".
func (a *app) agentKey(file string) (key string, err error) {
	key = a.Getenv(clientconfig.KeyVariable)
	if file != "" {
		if key, err = secretFromFile(file); err != nil {
			return "", err
		}
	}
	key = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(key), "Bearer "))
	if _, ok := account.GrantIDOfKey(key); key != "" && !ok {
		return "", usagef("that is not a grant's key, which starts with %s; check that all of it was copied", account.KeyPrefix)
	}
	return key, nil
}

func isWebURL(raw string) bool {
	u, err := url.Parse(raw)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func isUnencrypted(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" || u.Hostname() == "localhost" {
		return false
	}
	ip, err := netip.ParseAddr(u.Hostname())
	return err != nil || !ip.IsLoopback()
}
