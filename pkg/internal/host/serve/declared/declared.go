// Package declared keeps a deployment in step with the servers that `serve` is
// given in its flags or file: each has its address or command, its policy file,
// and a grant whose key and counts last across restarts. A bundle of them all, if one
// is asked for, has such a grant too.
//
// An entry that cannot start is reported and disabled, and the others go on. A start
// at which none can stores nothing. Later, a saved file is applied once it has stopped
// changing. A list that cannot be parsed is logged, and leaves the last one in force;
// so does a faulty policy, for each server whose entry is as it was.
package declared

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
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
	// Bundle, unless empty, names a bundle that is to hold all the servers.
	Bundle string
	// MaxProcesses bounds the processes of each command that has no bound of its own.
	MaxProcesses int
	LookupEnv    func(string) (string, bool)
	// Ask, unless nil, gets a value from a person. Only Read calls it, once for each input.
	Ask func(mcpjson.Input) (string, bool)
	Log *slog.Logger
}

// Served is the grant of a server, or of the bundle.
type Served struct {
	client.GrantKey
	// Entry is the server's key in the file, if its name does not show that.
	Entry string `json:"entry,omitempty"`
	// Servers are those of the bundle, but for the ones that have failed.
	Servers []Bundled `json:"servers,omitempty"`
	// Warnings are the bundle's, such as of a rule whose server has left the file.
	Warnings []string `json:"warnings,omitempty"`
	// Outside says why a server is not in the bundle.
	Outside string `json:"outside,omitempty"`
}

// Failure is a server that is not served, and why.
type Failure struct {
	Server string `json:"server"`
	Error  string `json:"error"`
}

// Changes are the servers that have begun to be served, and those that have failed
// or now fail in another way. The bundle is among them whenever its servers have changed.
type Changes struct {
	Grants []Served
	Failed []Failure
}

// Syncer keeps the stored servers in step with the declared ones, and runs their
// commands. Only Transport and HeadersHelper may be called concurrently.
type Syncer struct {
	opts    Options
	control *control.Service
	who     control.Caller

	// servers is the last valid list, and checked what was last read for each.
	servers []mcpjson.Server
	checked []checkedServer
	// applied has the servers that are served.
	applied map[string]checkedServer
	files   fingerprints
	piped   map[string][]byte
	// answers has what a person has typed, by the input's id.
	answers map[string]answer
	// stale is set while files were read that have not been applied.
	stale bool
	// grants has each server's own, and shown those that the caller has been given.
	grants map[string]client.GrantKey
	shown  map[string]Served

	mu sync.Mutex
	// failed says why servers are not served. Their processes are kept for their return.
	failed   map[string]string
	commands map[string]command
	helpers  map[string]helper
	closing  sync.WaitGroup
	// memory is shared by all the commands.
	memory *stdio.Memory
}

// Read reads and checks all the files, and stores and runs nothing. It fails if there
// are servers and none can start. The Syncer must be closed.
func Read(opts Options) (*Syncer, error) {
	s := &Syncer{
		opts: opts, servers: opts.Servers, memory: stdio.NewMemory(),
		applied: map[string]checkedServer{}, piped: map[string][]byte{}, answers: map[string]answer{}, grants: map[string]client.GrantKey{},
		commands: map[string]command{}, helpers: map[string]helper{},
	}
	err := s.read()
	// Waiting for a person would hold up the edits to policies.
	s.opts.Ask = nil
	if err != nil {
		return s, err
	}
	var failures []Failure
	for _, c := range s.checked {
		if c.fault != nil {
			failures = append(failures, Failure{c.server.Name, c.fault.Error()})
		}
	}
	return s, s.errorIfAll(failures)
}

// errorIfAll gives a reason once, though many servers may share a policy.
func (s *Syncer) errorIfAll(failures []Failure) error {
	if len(failures) < len(s.checked) {
		return nil
	}
	var errs []error
	for i, f := range failures {
		if i == 0 || f.Error != failures[i-1].Error {
			errs = append(errs, fmt.Errorf("server %s: %s", f.Server, f.Error))
		}
	}
	return errors.Join(errs...)
}

// Start makes the deployment hold what was read. It fails if there are servers and
// none is served.
func (s *Syncer) Start(ctx context.Context, service *control.Service, who control.Caller) (Changes, error) {
	s.control, s.who = service, who
	if err := s.claimBundle(ctx); err != nil {
		return Changes{}, err
	}
	changes, err := s.apply(ctx)
	return changes, errors.Join(err, s.errorIfAll(changes.Failed))
}

func (s *Syncer) apply(ctx context.Context) (Changes, error) {
	var changes Changes
	if len(s.servers) == 0 && s.opts.Config == "" {
		return changes, nil // A plain serve leaves the store as it finds it.
	}
	failed := map[string]string{}
	for _, c := range s.checked {
		name, err := c.server.Name, c.fault
		if err == nil {
			err = s.serve(ctx, c)
		}
		if err == nil {
			continue
		}
		failed[name] = err.Error()
		delete(s.applied, name)
		if s.failed[name] != failed[name] {
			changes.Failed = append(changes.Failed, Failure{name, failed[name]})
			s.opts.Log.ErrorContext(ctx, "a server is not served", "server", name, "error", err)
		}
	}
	s.forgetUnlisted(ctx)
	s.mu.Lock()
	s.failed = failed
	s.mu.Unlock()
	grants, err := s.offered(ctx)
	if err == nil {
		changes.Grants = s.unshown(grants)
	}
	// Only now is each under its policy in the bundle too.
	names := slices.Sorted(maps.Keys(s.applied))
	for _, name := range names {
		if restoreErr := s.control.RestoreDeclared(ctx, s.who, name); !problem.NotFound.Is(restoreErr) { // An admin may have removed it.
			err = errors.Join(err, restoreErr)
		}
	}
	return changes, errors.Join(err, s.control.WithdrawDeclared(ctx, s.who, append(names, s.opts.Bundle)))
}

// serve applies a server if it has changed.
func (s *Syncer) serve(ctx context.Context, c checkedServer) error {
	name := c.server.Name
	before, known := s.applied[name]
	known = known || s.failed[name] != ""
	if reflect.DeepEqual(before, c) {
		return nil
	}
	grant, err := s.applyOne(ctx, c)
	if err != nil {
		return err
	}
	for _, warning := range c.warnings {
		s.opts.Log.WarnContext(ctx, warning, "server", name)
	}
	s.applied[name], s.grants[name] = c, grant
	if known {
		s.opts.Log.InfoContext(ctx, "reloaded", "server", name)
	}
	return nil
}

// forgetUnlisted ends what runs for the servers that the file no longer has.
func (s *Syncer) forgetUnlisted(ctx context.Context) {
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(s.applied)), maps.Keys(s.failed)) {
		if !s.lists(name) {
			delete(s.applied, name)
			s.setRunning(name, mcpjson.Server{})
			s.opts.Log.InfoContext(ctx, "disabled, as the file no longer lists it", "server", name)
		}
	}
}

func (s *Syncer) applyOne(ctx context.Context, c checkedServer) (client.GrantKey, error) {
	name := c.server.Name
	if !reflect.DeepEqual(s.applied[name].server, c.server) {
		if err := s.applyEntry(ctx, c.server); err != nil {
			return client.GrantKey{}, err
		}
	}
	grant, err := s.control.DeclaredGrant(ctx, s.who, name)
	if err == nil {
		grant.Grant, err = s.applyPolicy(ctx, c, grant.Grant)
	}
	return grant, err
}

func (s *Syncer) applyEntry(ctx context.Context, server mcpjson.Server) error {
	if err := s.checkNoLoop(ctx, server); err != nil {
		return err
	}
	if err := s.control.DeclareServer(ctx, s.who, server.Name, addressOf(server)); err != nil {
		return err
	}
	s.setRunning(server.Name, server)
	return s.control.DeclareTimeout(ctx, s.who, server.Name, server.Timeout)
}

// checkNoLoop spots an entry that holds the configuration meant for the client. A key
// carries the id of its server or bundle.
func (s *Syncer) checkNoLoop(ctx context.Context, server mcpjson.Server) error {
	const loop = "its entry %s, so calls would go round for ever; keep the client's file and serve's apart"
	values := slices.Concat([]string{server.URL}, server.Words, server.Args, slices.Collect(maps.Values(server.Headers)), slices.Collect(maps.Values(server.Env)))
	holds := func(part string) bool {
		return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value+"/", part) })
	}
	if stored, err := s.control.Server(ctx, s.who, server.Name); err == nil && holds(stored.ID) {
		return fmt.Errorf(loop, "holds a key for this very server")
	}
	if bundle, err := s.control.BundleOutline(ctx, s.who, s.opts.Bundle); err == nil && (holds(bundle.ID) || holds(bundle.Endpoint+"/")) {
		return fmt.Errorf(loop, "points at the bundle "+bundle.Name)
	}
	return nil
}

// applyPolicy puts the grant under the policy file. When there no longer is one, the
// grant loses the policy that came from it.
func (s *Syncer) applyPolicy(ctx context.Context, c checkedServer, grant client.Grant) (client.Grant, error) {
	if c.server.Policy == "" {
		if grant.Policy == PolicyName {
			return s.control.SetStandingPolicy(ctx, s.who, grant.ID, "")
		}
		return grant, nil
	}
	if _, err := s.control.PushPolicy(ctx, s.who, c.server.Name, PolicyName, c.policy); err != nil || grant.Policy == PolicyName {
		return grant, err
	}
	return s.control.SetStandingPolicy(ctx, s.who, grant.ID, PolicyName)
}

func addressOf(server mcpjson.Server) account.Address {
	return account.Address{URL: server.URL, Headers: server.Headers, SSEFirst: server.SSE}
}
