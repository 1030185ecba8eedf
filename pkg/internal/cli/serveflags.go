package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/declared"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/mcpjson"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/stdio"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// serveFlags say which servers serve is to guard by itself.
type serveFlags struct {
	config, policy, upstream, name, bundle string
	headers, env                           []string
	maxProcesses                           int
	noRoots                                bool
}

func (f *serveFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.upstream, "upstream", "", "guard the MCP server at this `URL`")
	flags.StringVar(&f.config, "config", "", "guard the servers in a client's configuration `FILE`, JSON or TOML")
	flags.StringVar(&f.bundle, "bundle", "", "with --config, put all the servers behind one URL and key, in a bundle of this `NAME`")
	flags.StringVar(&f.policy, "policy", "", "the policy `FILE`, reloaded when saved; with --config, for servers that name none")
	flags.StringVar(&f.name, "name", "default", "the server's name, for --upstream or a command")
	flags.StringArrayVar(&f.headers, "header", nil, "a header for --upstream, as 'Name: value'")
	flags.StringArrayVar(&f.env, "env", nil, "a variable for the command, as NAME=value, or NAME to pass yours on")
	flags.IntVar(&f.maxProcesses, "max-processes", stdio.DefaultProcesses, "run at most `N` processes of a command, half of them for one grant; with --config, for servers that set none")
	flags.BoolVar(&f.noRoots, "no-roots", false, "withhold clients' roots from the command, so that they cannot move it to another folder")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			return usagef("a server's command goes after --, as in: tollgate serve --policy policy.json -- npx -y some-server")
		}
		if cmd.ArgsLenAtDash() == 0 && (len(args) == 0 || args[0] == "") {
			return usagef("the command is missing after --")
		}
		for _, name := range []string{"upstream", "config", "bundle", "policy", "tls-cert", "tls-key"} {
			if flag := flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
				return usagef("--%s is empty", name)
			}
		}
		if err := f.checkProcesses(len(args) > 0, flags.Changed("max-processes")); err != nil {
			return err
		}
		return f.check(len(args) > 0, flags.Changed("name"))
	}
}

func (f *serveFlags) checkProcesses(command, given bool) error {
	switch {
	case f.maxProcesses < 1 || f.maxProcesses > stdio.MostProcesses:
		return usagef("--max-processes must be a whole number from 1 to %d", stdio.MostProcesses)
	case given && !command && f.config == "":
		return usagef("--max-processes goes with --config or a command after --")
	}
	return nil
}

func (f *serveFlags) check(command, named bool) error {
	upstream, config := f.upstream != "", f.config != ""
	single := upstream || command
	switch {
	case upstream && command, single && config:
		return usagef("give only one of --upstream, --config and a command; a --config file can list several servers")
	case !config && f.bundle != "":
		return usagef("--bundle goes with --config FILE, whose servers it puts behind one URL")
	case single && f.policy == "":
		return usagef("give the server a policy with --policy FILE; `tollgate scan` can write one")
	case !single && !config && f.policy != "":
		return usagef("--policy needs a server to guard: --upstream URL, --config FILE, or a command after --")
	case !upstream && len(f.headers) > 0:
		return usagef("--header goes with --upstream; a command takes --env")
	case !command && len(f.env) > 0:
		return usagef("--env goes with a command after --")
	case !command && f.noRoots:
		return usagef(`--no-roots goes with a command after --; in a --config file, give the entry "roots": false`)
	case !single && named:
		return usagef("--name goes with --upstream or a command")
	case f.bundle != "":
		return account.CheckName("bundle", f.bundle)
	}
	return account.CheckName("name", f.name)
}

// servers turns the flags, and the command after --, into the servers to guard.
func (a *app) servers(f serveFlags, command []string) (declared.Options, error) {
	opts := declared.Options{Config: f.config, Bundle: f.bundle, Policy: f.policy, MaxProcesses: f.maxProcesses, LookupEnv: func(name string) (string, bool) {
		value := a.Getenv(name)
		return value, value != ""
	}}
	server := mcpjson.Server{Name: f.name}
	var err error
	switch {
	case len(command) > 0:
		server.Command, server.Args, server.NoRoots = command[0], command[1:], f.noRoots
		server.Env, err = a.variables(f.env)
	case f.upstream != "":
		if server.URL, err = a.expandSecrets(strings.TrimSpace(f.upstream)); err != nil {
			return opts, err
		}
		if !isWebURL(server.URL) {
			return opts, usagef("--upstream must be an address that starts with https:// or http://")
		}
		server.Headers, err = a.headers(f.headers)
	default:
		return opts, nil
	}
	opts.Servers = []mcpjson.Server{server}
	return opts, err
}

// variables reads the values of --env.
func (a *app) variables(entries []string) (map[string]string, error) {
	env := map[string]string{}
	for _, entry := range entries {
		name, value, given := strings.Cut(entry, "=")
		var err error
		switch {
		case name == "":
			err = usagef("--env takes NAME or NAME=value")
		case given:
			env[name], err = a.expandSecrets(value)
		case a.Getenv(name) == "":
			err = usagef("--env names %s, which is not set", name)
		default:
			env[name] = a.Getenv(name)
		}
		if err != nil {
			return nil, err
		}
	}
	return env, nil
}
