package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/clientconfig"
	names "github.com/tollgate-mcp/tollgate/pkg/internal/base/alias"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// configRun is one run of `tollgate grant config`.
type configRun struct {
	configFlags
	finder                grantFinder
	name, url, key, alias string
}

func (a *app) grantConfig() *cobra.Command {
	var run configRun
	cmd := a.command("config [GRANT]", "Print a client's configuration for a grant", func(ctx context.Context, args []string) (err error) {
		run.name = strings.Join(args, "")
		if run.key, err = a.agentKey(""); err != nil {
			return err
		}
		grant, err := a.configuredGrant(ctx, &run)
		if err == nil && run.alias != "" {
			grant, err = a.atAlias(ctx, grant, run)
		}
		if err != nil {
			return err
		}
		return a.showConfigs(grant, run)
	})
	run.addTo(cmd)
	run.finder.addTo(cmd)
	cmd.Long += "\n\nThe key is taken from " + clientconfig.KeyVariable + ". With a key, or with the grant's --url, GRANT may be\nleft out, and no member's token is needed."
	cmd.Example = `  TOLLGATE_KEY=tg_… tollgate grant config --client cursor
  TOLLGATE_KEY=tg_… tollgate grant config --client cursor --url https://HOST/mcp/notes
  tollgate grant config ci-bot --client claude-code --key-env NOTES_KEY
  tollgate grant config team/ann --client cursor --alias github`
	cmd.Flags().StringVar(&run.alias, "alias", "", "for a bundle's grant: the entry of only the server with this `ALIAS`, under its own names")
	cmd.Flags().StringVar(&run.url, "url", "", "the grant's `URL`, or with a key the deployment's (default TOLLGATE_URL, or the one that other commands use)")
	return cmd
}

func (a *app) showConfigs(grant client.Grant, run configRun) error {
	if grant.Stopped != "" {
		a.advise("Its key does not work for now: %s.", grant.Standing())
	} else if grant.Status != "" && grant.Status != "active" {
		a.advise("The grant is %s, so its key does not work.", grant.Status)
	}
	if run.keyEnv != "" {
		a.advise("Put the key in the variable %s, where the client is started.", run.keyEnv)
	} else if run.key == "" {
		a.advise("A key is not stored: replace YOUR_KEY, or set %s to have it filled in.", clientconfig.KeyVariable)
	}
	configs := run.configs(grant, cmp.Or(run.key, "YOUR_KEY"))
	if run.client == "" {
		return show(a, configs, func() error { return a.sayConfigs(configs) })
	}
	return show(a, configs[0], func() error { return a.sayFile(configs[0]) })
}

// atAlias turns a bundle's grant into what names the entry for one of its servers. Only a
// member can look the alias up.
func (a *app) atAlias(ctx context.Context, grant client.Grant, run configRun) (client.Grant, error) {
	at, _ := parseGrantURL(grant.URL)
	switch {
	case !names.Valid(run.alias):
		return grant, usagef("--alias takes what comes before the first _ in the name of a bundle's tool")
	case at.alias != "":
		return grant, usagef("the URL ends in an alias already; leave out --alias")
	case grant.Bundle:
		if err := a.checkAlias(ctx, grant.Server, run.alias); err != nil {
			return grant, err
		}
	case !account.IsBundleKey(run.key) && (run.key != "" || grant.ID != ""):
		return grant, usagef("--alias goes with a bundle's grant, and this one is a server's")
	}
	grant.Server, grant.URL = run.alias, grant.URL+"/"+run.alias
	return grant, nil
}

func (a *app) checkAlias(ctx context.Context, name, as string) error {
	c, err := a.client()
	if err != nil {
		return err
	}
	bundle, err := c.Bundle(ctx, name)
	var aliases []string
	for _, server := range bundle.Servers {
		aliases = append(aliases, server.Alias)
	}
	if err != nil || slices.Contains(aliases, as) {
		return err
	}
	return fmt.Errorf("bundle %q has no alias %q; it has %s", name, as, cmp.Or(strings.Join(aliases, ", "), "none"))
}

var grantURL = regexp.MustCompile(`^(https?://[^?#@]+)/mcp/([a-z0-9][a-z0-9_-]*)(?:/([a-z0-9][a-z0-9-]*))?/?$`)

// grantAddress is the URL of a server, a bundle, or one alias of a bundle.
type grantAddress struct{ base, name, alias string }

func parseGrantURL(address string) (_ grantAddress, ok bool) {
	parts := grantURL.FindStringSubmatch(address)
	if parts == nil {
		return grantAddress{}, false
	}
	return grantAddress{parts[1], parts[2], parts[3]}, true
}

// configuredGrant finds the grant with a member's token if there is one, and otherwise
// by its URL or its key. The key may belong to any deployment, so it goes only to an
// address that was given for it.
func (a *app) configuredGrant(ctx context.Context, run *configRun) (_ client.Grant, err error) {
	t := target{URL: strings.TrimSpace(run.url)}
	if t.URL == "" {
		if t, err = a.findTarget(); err != nil {
			return client.Grant{}, err
		}
	}
	switch at, isGrants := parseGrantURL(t.URL); {
	case account.WithoutSecrets(run.name) != run.name:
		return client.Grant{}, usagef("that is a key; give it in %s, where other users cannot read it", clientconfig.KeyVariable)
	case run.url != "" && run.name != "":
		return client.Grant{}, usagef("give either GRANT or --url")
	case at.alias != "" && run.key != "" && !account.IsBundleKey(run.key):
		return client.Grant{}, usagef("the URL ends in a bundle's alias, and %s holds a server's key", clientconfig.KeyVariable)
	case t.Token == "" && isGrants && run.name == "":
		return client.Grant{Server: cmp.Or(at.alias, at.name), URL: strings.TrimSuffix(t.URL, "/")}, nil
	case run.name == "" && run.key == "":
		return client.Grant{}, usagef("give the grant's ID or label, its key in %s, or its --url, which ends in /mcp/SERVER", clientconfig.KeyVariable)
	case run.key != "" && t.URL == "":
		return client.Grant{}, errors.New("a key does not say where its gateway is; add --url with the URL that came with the key")
	case run.key != "" && t.Token == "" && !isGrants:
		return grantOfKey(ctx, t.URL, run)
	}
	return a.grantOfMember(ctx, run)
}

func (a *app) grantOfMember(ctx context.Context, run *configRun) (client.Grant, error) {
	keyed, isKey := account.GrantIDOfKey(run.key)
	if run.name == "" && !isKey {
		return client.Grant{}, fmt.Errorf("%s does not hold an agent's key, or not all of one", clientconfig.KeyVariable)
	}
	c, err := a.client()
	if err != nil {
		return client.Grant{}, err
	}
	id, err := run.finder.find(ctx, c, cmp.Or(run.name, keyed))
	var grant client.Grant
	if err == nil {
		grant, err = c.Grant(ctx, id)
	}
	switch {
	case err != nil && run.name == "":
		return grant, fmt.Errorf("%w\nIf the key is of another deployment or tenant, add --url with the URL that came with it", err)
	case err == nil && run.key != "" && run.keyEnv == "" && id != keyed:
		return grant, fmt.Errorf("%s holds the key of another grant; unset it, or leave GRANT out", clientconfig.KeyVariable)
	}
	return grant, err
}

// grantOfKey asks the deployment, with the key in place of a token.
func grantOfKey(ctx context.Context, address string, run *configRun) (client.Grant, error) {
	c, err := client.New(address, run.key, client.Options{})
	if err != nil {
		return client.Grant{}, err
	}
	holder, err := c.KeyHolder(ctx)
	if err != nil {
		return client.Grant{}, fmt.Errorf("asking %s about the key in %s: %w", c.URL(), clientconfig.KeyVariable, err)
	}
	grant := client.Grant{ID: holder.Grant, Server: holder.Server, Label: holder.Label, URL: holder.URL, Status: holder.Status}
	if !isCalled(grant, cmp.Or(run.name, grant.ID)) || cmp.Or(run.finder.server, grant.Server) != grant.Server {
		return client.Grant{}, fmt.Errorf("%s holds the key of another grant, %s/%s; unset it, or leave GRANT out", clientconfig.KeyVariable, grant.Server, grant.Label)
	}
	return grant, nil
}
