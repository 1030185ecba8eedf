package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/clientconfig"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const onWindows = runtime.GOOS == "windows"

// clientFlag is the value of --client, checked before anything is made.
type clientFlag string

func (f *clientFlag) String() string { return string(*f) }
func (f *clientFlag) Type() string   { return "NAME" }

func (f *clientFlag) Set(name string) error {
	config, err := clientconfig.For(name, clientconfig.Target{})
	*f = clientFlag(config.Client)
	return err
}

func (f *clientFlag) addTo(cmd *cobra.Command) {
	names := clientconfig.Names()
	cmd.Flags().Var(f, "client", "print the configuration of one client: "+strings.Join(names, ", "))
	_ = cmd.RegisterFlagCompletionFunc("client", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}

// configs returns the chosen client's configuration, or every client's.
func (f *clientFlag) configs(grant client.Grant, key string) []clientconfig.Config {
	program, _ := selfPath()
	target := clientconfig.Target{Name: grant.Server, URL: grant.URL, Key: key, Program: program, PowerShell: onWindows}
	if config, err := clientconfig.For(f.String(), target); err == nil {
		return []clientconfig.Config{config}
	}
	return clientconfig.All(target)
}

// selfPath returns this program's absolute path. The one on PATH is preferred,
// since it is often a link that outlasts an upgrade.
func selfPath() (path string, onPath bool) {
	self, err := os.Executable()
	if err != nil {
		return "tollgate", true
	}
	found, _ := exec.LookPath("tollgate")
	mine, mineErr := os.Stat(self)
	theirs, theirsErr := os.Stat(found)
	if mineErr == nil && theirsErr == nil && os.SameFile(mine, theirs) {
		return found, true
	}
	return self, false
}

func (a *app) grantConfig() *cobra.Command {
	var chosen clientFlag
	cmd := a.remote("config [ID]", "Print a client's configuration for a grant", func(ctx context.Context, c *client.Client, args []string) error {
		key, err := a.agentKey("")
		if err != nil {
			return err
		}
		grant, err := configuredGrant(ctx, c, strings.Join(args, ""), key)
		if err != nil {
			return err
		}
		if grant.Status != "active" {
			a.advise("The grant is %s, so its key does not work.", grant.Status)
		}
		if key == "" {
			a.advise("A key is not stored: replace YOUR_KEY, or set %s to have it filled in.", clientconfig.KeyVariable)
		}
		configs := chosen.configs(grant, cmp.Or(key, "YOUR_KEY"))
		if chosen == "" {
			return show(a, configs, func() error { return a.sayConfigs(configs) })
		}
		return show(a, configs[0], func() error { return a.sayFile(configs[0]) })
	})
	cmd.Long = "Print a client's configuration for a grant. The key is taken from " + clientconfig.KeyVariable + ",\nand then the ID may be left out."
	chosen.addTo(cmd)
	return cmd
}

// configuredGrant returns the grant with this id, or the key's.
func configuredGrant(ctx context.Context, c *client.Client, id, key string) (client.Grant, error) {
	keyed, _ := account.GrantIDOfKey(key)
	switch {
	case id == "" && key == "":
		return client.Grant{}, usagef("give the grant's ID, or its key in %s", clientconfig.KeyVariable)
	case strings.HasPrefix(id, account.KeyPrefix):
		return client.Grant{}, usagef("that is a key; give it in %s, where other users cannot read it", clientconfig.KeyVariable)
	case id != "" && key != "" && id != keyed:
		return client.Grant{}, errors.New(clientconfig.KeyVariable + " holds the key of another grant; unset it, or leave the ID out")
	}
	return c.Grant(ctx, cmp.Or(id, keyed))
}

// sayFile keeps standard output for the file's text, so that it can be redirected.
func (a *app) sayFile(c clientconfig.Config) error {
	if c.Command != "" {
		a.advise("Run this for %s:\n\n  %s\n\nOr add this to %s:\n", c.Title, c.Command, c.File)
	} else {
		a.advise("For %s, add this to %s:\n", c.Title, c.File)
	}
	return a.say("%s", strings.TrimSpace(c.Text))
}

// sayConfigs prints each client's shortest form.
func (a *app) sayConfigs(configs []clientconfig.Config) error {
	var errs []error
	for _, c := range configs {
		where, text := "in "+c.File, strings.TrimSpace(c.Text)
		if c.Command != "" {
			where, text = "in a terminal", c.Command
		} else if c.Format == "json" {
			text = oneLine(text)
		}
		errs = append(errs, a.say("%s, %s:\n  %s\n", c.Title, where, strings.ReplaceAll(text, "\n", "\n  ")))
	}
	return errors.Join(errs...)
}

// oneLine removes the indentation of JSON, whose strings hold no line break.
func oneLine(indented string) string {
	var line strings.Builder
	for part := range strings.Lines(indented) {
		line.WriteString(strings.TrimSpace(part))
	}
	return line.String()
}
