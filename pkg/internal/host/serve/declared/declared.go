// Package declared keeps a deployment in step with the servers that `serve` is
// given in its flags or file: each has its address or command, its policy file,
// and a grant whose key and counts last across restarts.
//
// At the start, any fault in the files stops everything before it is stored.
// Later, a saved file is applied once it has stopped changing; a faulty one is
// logged, and leaves in force what it was to replace.
package declared

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/mcpjson"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/stdio"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// PolicyName is the name under which a server's policy file is pushed.
const PolicyName = control.DeclaredPolicy

// Options say which servers there are: those in Config, or else Servers.
type Options struct {
	Config  string
	Servers []mcpjson.Server
	// Policy is the policy file of each server that names none.
	Policy    string
	LookupEnv func(string) (string, bool)
	Log       *slog.Logger
}

// Keeper owns the declared servers. Only Transport may be called concurrently.
type Keeper struct {
	opts    Options
	control *control.Service
	who     control.Caller

	// servers is the last valid list, and plans what was last read for each.
	servers []mcpjson.Server
	plans   []plan
	applied map[string]plan
	files   fingerprints
	piped   map[string][]byte
	// stale is set while files were read that have not been applied.
	stale bool
	// shown holds the ids of the grants that the caller has been given.
	shown map[string]bool

	mu       sync.Mutex
	commands map[string]command
	closing  sync.WaitGroup
}

type command struct {
	spec   stdio.Command
	server *stdio.Server
}

// Read reads and checks all the files, and stores nothing. The Keeper must be closed.
func Read(opts Options) (*Keeper, error) {
	k := &Keeper{
		opts: opts, servers: opts.Servers,
		applied: map[string]plan{}, piped: map[string][]byte{}, shown: map[string]bool{}, commands: map[string]command{},
	}
	return k, k.read()
}

// Start makes the deployment hold what was read, and returns each server's grant.
func (k *Keeper) Start(ctx context.Context, service *control.Service, who control.Caller) ([]client.GrantKey, error) {
	k.control, k.who = service, who
	return k.apply(ctx)
}

// apply returns the grants that are new to this run.
func (k *Keeper) apply(ctx context.Context) ([]client.GrantKey, error) {
	if len(k.servers) == 0 && k.opts.Config == "" {
		return nil, nil // A plain serve leaves the store as it finds it.
	}
	errs := []error{k.withdraw(ctx)}
	var added []client.GrantKey
	for _, p := range k.plans {
		before, known := k.applied[p.server.Name]
		if reflect.DeepEqual(before, p) {
			continue
		}
		grant, err := k.applyOne(ctx, p)
		if err != nil {
			errs = append(errs, fmt.Errorf("server %s: %w", p.server.Name, err))
			continue
		}
		for _, warning := range p.warnings {
			k.opts.Log.WarnContext(ctx, warning, "server", p.server.Name)
		}
		if k.applied[p.server.Name] = p; known {
			k.opts.Log.InfoContext(ctx, "reloaded", "server", p.server.Name)
		}
		if !k.shown[grant.ID] {
			k.shown[grant.ID], added = true, append(added, grant)
		}
	}
	return added, errors.Join(errs...)
}

func (k *Keeper) withdraw(ctx context.Context) error {
	var names []string
	listed := map[string]bool{}
	for _, s := range k.servers {
		names, listed[s.Name] = append(names, s.Name), true
	}
	for name := range k.applied {
		if !listed[name] {
			delete(k.applied, name)
			k.setCommand(name, stdio.Command{})
			k.opts.Log.InfoContext(ctx, "disabled, as the file no longer lists it", "server", name)
		}
	}
	return k.control.WithdrawDeclared(ctx, k.who, names)
}

func (k *Keeper) applyOne(ctx context.Context, p plan) (client.GrantKey, error) {
	name := p.server.Name
	if !reflect.DeepEqual(k.applied[name].server, p.server) {
		if k.pointsAtItself(ctx, p.server) {
			return client.GrantKey{}, errors.New("its entry holds a key for this very server, so calls would go round for ever; keep the client's file and serve's apart")
		}
		if err := k.control.DeclareServer(ctx, k.who, name, addressOf(p.server)); err != nil {
			return client.GrantKey{}, err
		}
		k.setCommand(name, commandOf(p.server))
	}
	grant, err := k.control.DeclaredGrant(ctx, k.who, name)
	if err == nil {
		grant.Grant, err = k.govern(ctx, p, grant.Grant)
	}
	if err != nil {
		return grant, err
	}
	return grant, k.control.RestoreDeclared(ctx, k.who, name)
}

// pointsAtItself spots an entry that was overwritten with the configuration meant
// for the client. A key carries its server's id.
func (k *Keeper) pointsAtItself(ctx context.Context, s mcpjson.Server) bool {
	stored, err := k.control.Server(ctx, k.who, s.Name)
	values := slices.AppendSeq(slices.Collect(maps.Values(s.Headers)), maps.Values(s.Env))
	return err == nil && slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, stored.ID) })
}

// govern puts the grant under the policy file. When there no longer is one, the
// grant loses the policy that came from it.
func (k *Keeper) govern(ctx context.Context, p plan, grant client.Grant) (client.Grant, error) {
	if p.server.Policy == "" {
		if grant.Policy == PolicyName {
			return k.control.AttachPolicy(ctx, k.who, grant.ID, "")
		}
		return grant, nil
	}
	if _, err := k.control.PushPolicy(ctx, k.who, p.server.Name, PolicyName, p.policy); err != nil || grant.Policy == PolicyName {
		return grant, err
	}
	return k.control.AttachPolicy(ctx, k.who, grant.ID, PolicyName)
}

func addressOf(s mcpjson.Server) account.Address {
	return account.Address{URL: s.URL, Headers: s.Headers}
}

func commandOf(s mcpjson.Server) stdio.Command {
	return stdio.Command{Program: s.Command, Args: s.Args, Env: s.Env, Dir: s.Dir}
}

// setCommand replaces a server's command, or with the zero value removes it. An
// unchanged command keeps its processes.
func (k *Keeper) setCommand(name string, spec stdio.Command) {
	k.mu.Lock()
	defer k.mu.Unlock()
	old := k.commands[name]
	if reflect.DeepEqual(old.spec, spec) {
		return
	}
	if old.server != nil {
		k.closing.Go(old.server.Close)
		delete(k.commands, name)
	}
	if spec.Program != "" {
		k.commands[name] = command{spec: spec, server: stdio.New(spec, stdio.Options{Log: k.opts.Log.With("server", name)})}
	}
}

// Transport returns a grant's way to a command server, or nil.
func (k *Keeper) Transport(server, grant string) http.RoundTripper {
	k.mu.Lock()
	defer k.mu.Unlock()
	if c, ok := k.commands[server]; ok {
		return c.server.For(grant)
	}
	return nil
}

// Close ends the processes of every command.
func (k *Keeper) Close() {
	for name := range k.commands {
		k.setCommand(name, stdio.Command{})
	}
	k.closing.Wait()
}
