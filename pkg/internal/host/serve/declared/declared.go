// Package declared keeps a deployment in step with the servers that `serve` is
// given in its flags or file: each has its address or command, its policy file,
// and a grant whose key and counts last across restarts.
//
// At the start, any fault in the files stops everything before it is stored.
// Later, a saved file is applied once it has stopped changing; a faulty one is
// logged, and leaves in force what it was to replace.
package declared

import (
	"cmp"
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
	Policy string
	// MaxProcesses bounds the processes of each command that has no bound of its own.
	MaxProcesses int
	LookupEnv    func(string) (string, bool)
	Log          *slog.Logger
}

// Syncer keeps the stored servers in step with the declared ones, and runs their
// commands. Only Transport may be called concurrently.
type Syncer struct {
	opts    Options
	control *control.Service
	who     control.Caller

	// servers is the last valid list, and checked what was last read for each.
	servers []mcpjson.Server
	checked []checkedServer
	applied map[string]checkedServer
	files   fingerprints
	piped   map[string][]byte
	// stale is set while files were read that have not been applied.
	stale bool
	// shown holds the ids of the grants that the caller has been given.
	shown map[string]bool

	mu       sync.Mutex
	commands map[string]command
	closing  sync.WaitGroup
	// memory is shared by all the commands.
	memory *stdio.Memory
}

type command struct {
	spec   stdio.Command
	server *stdio.Server
}

// Read reads and checks all the files, and stores nothing. The Syncer must be closed.
func Read(opts Options) (*Syncer, error) {
	s := &Syncer{
		opts: opts, servers: opts.Servers, memory: stdio.NewMemory(),
		applied: map[string]checkedServer{}, piped: map[string][]byte{}, shown: map[string]bool{}, commands: map[string]command{},
	}
	return s, s.read()
}

// Start makes the deployment hold what was read, and returns each server's grant.
func (s *Syncer) Start(ctx context.Context, service *control.Service, who control.Caller) ([]client.GrantKey, error) {
	s.control, s.who = service, who
	return s.apply(ctx)
}

// apply returns the grants that are new to this run.
func (s *Syncer) apply(ctx context.Context) ([]client.GrantKey, error) {
	if len(s.servers) == 0 && s.opts.Config == "" {
		return nil, nil // A plain serve leaves the store as it finds it.
	}
	errs := []error{s.withdraw(ctx)}
	var added []client.GrantKey
	for _, c := range s.checked {
		before, known := s.applied[c.server.Name]
		if reflect.DeepEqual(before, c) {
			continue
		}
		grant, err := s.applyOne(ctx, c)
		if err != nil {
			errs = append(errs, fmt.Errorf("server %s: %w", c.server.Name, err))
			continue
		}
		for _, warning := range c.warnings {
			s.opts.Log.WarnContext(ctx, warning, "server", c.server.Name)
		}
		s.applied[c.server.Name] = c
		if known {
			s.opts.Log.InfoContext(ctx, "reloaded", "server", c.server.Name)
		}
		if !s.shown[grant.ID] {
			s.shown[grant.ID], added = true, append(added, grant)
		}
	}
	return added, errors.Join(errs...)
}

func (s *Syncer) withdraw(ctx context.Context) error {
	var names []string
	listed := map[string]bool{}
	for _, server := range s.servers {
		names, listed[server.Name] = append(names, server.Name), true
	}
	for name := range s.applied {
		if !listed[name] {
			delete(s.applied, name)
			s.setCommand(name, mcpjson.Server{})
			s.opts.Log.InfoContext(ctx, "disabled, as the file no longer lists it", "server", name)
		}
	}
	return s.control.WithdrawDeclared(ctx, s.who, names)
}

func (s *Syncer) applyOne(ctx context.Context, c checkedServer) (client.GrantKey, error) {
	name := c.server.Name
	if !reflect.DeepEqual(s.applied[name].server, c.server) {
		if s.pointsAtItself(ctx, c.server) {
			return client.GrantKey{}, errors.New("its entry holds a key for this very server, so calls would go round for ever; keep the client's file and serve's apart")
		}
		if err := s.control.DeclareServer(ctx, s.who, name, addressOf(c.server)); err != nil {
			return client.GrantKey{}, err
		}
		s.setCommand(name, c.server)
	}
	grant, err := s.control.DeclaredGrant(ctx, s.who, name)
	if err == nil {
		grant.Grant, err = s.applyPolicy(ctx, c, grant.Grant)
	}
	if err != nil {
		return grant, err
	}
	return grant, s.control.RestoreDeclared(ctx, s.who, name)
}

// pointsAtItself spots an entry that was overwritten with the configuration meant
// for the client. A key carries its server's id.
func (s *Syncer) pointsAtItself(ctx context.Context, server mcpjson.Server) bool {
	stored, err := s.control.Server(ctx, s.who, server.Name)
	values := slices.AppendSeq(slices.Collect(maps.Values(server.Headers)), maps.Values(server.Env))
	return err == nil && slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, stored.ID) })
}

// applyPolicy puts the grant under the policy file. When there no longer is one, the
// grant loses the policy that came from it.
func (s *Syncer) applyPolicy(ctx context.Context, c checkedServer, grant client.Grant) (client.Grant, error) {
	if c.server.Policy == "" {
		if grant.Policy == PolicyName {
			return s.control.AttachPolicy(ctx, s.who, grant.ID, "")
		}
		return grant, nil
	}
	if _, err := s.control.PushPolicy(ctx, s.who, c.server.Name, PolicyName, c.policy); err != nil || grant.Policy == PolicyName {
		return grant, err
	}
	return s.control.AttachPolicy(ctx, s.who, grant.ID, PolicyName)
}

func addressOf(server mcpjson.Server) account.Address {
	return account.Address{URL: server.URL, Headers: server.Headers}
}

func commandOf(server mcpjson.Server) stdio.Command {
	return stdio.Command{Program: server.Command, Args: server.Args, Env: server.Env, Dir: server.Dir, NoRoots: server.NoRoots}
}

// setCommand replaces a server's command, or removes it if the entry has none. An
// unchanged command keeps its processes, unless it may have fewer than before.
func (s *Syncer) setCommand(name string, entry mcpjson.Server) {
	spec, most := commandOf(entry), cmp.Or(entry.MaxProcesses, s.opts.MaxProcesses)
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.commands[name]
	if old.server != nil && reflect.DeepEqual(old.spec, spec) && old.server.Grow(most) {
		return
	}
	if old.server != nil {
		s.closing.Go(old.server.Close)
		delete(s.commands, name)
	}
	if spec.Program != "" {
		options := stdio.Options{MaxProcesses: most, Memory: s.memory, Log: s.opts.Log.With("server", name)}
		s.commands[name] = command{spec: spec, server: stdio.New(spec, options)}
	}
}

// Transport returns a grant's way to a command server, or nil.
func (s *Syncer) Transport(server, grant string) http.RoundTripper {
	s.mu.Lock()
	defer s.mu.Unlock()
	if running, ok := s.commands[server]; ok {
		return running.server.For(grant)
	}
	return nil
}

// Close ends the processes of every command.
func (s *Syncer) Close() {
	for name := range s.commands {
		s.setCommand(name, mcpjson.Server{})
	}
	s.closing.Wait()
}
