package declared

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/mcpjson"
	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
)

const (
	// pollInterval is also how long a file must rest before it is read. The first
	// half of a policy that is being written may be valid, and allow more.
	pollInterval = 250 * time.Millisecond
	// maxFileBytes is above the size of any valid policy.
	maxFileBytes = 4 << 20
)

// checkedServer is a server whose command and policy have been checked.
type checkedServer struct {
	server   mcpjson.Server
	policy   client.PolicyPush
	warnings []string
	// fault says why it cannot start.
	fault error
	// lacksProgram is set if the fault may be mended without an edit.
	lacksProgram bool
}

// answer is what came of asking a person.
type answer struct {
	text  string
	given bool
}

// policyFile is a policy as it was read.
type policyFile struct {
	*source.File
	err error
}

// fingerprints holds the hash of each file that was read or was missing. Content
// is compared, and by polling, because editors, links and mounted volumes change
// files in ways that times and notifications miss.
type fingerprints map[string][sha256.Size]byte

func (f fingerprints) read(path string) ([]byte, error) {
	content, err := readFile(path)
	if f[path] = sha256.Sum256(content); err != nil {
		f[path] = [sha256.Size]byte{1} // A missing file is not an empty one.
	}
	return content, err
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileBytes>>20)
	}
	return content, err
}

// again returns the present fingerprints of the same files.
func (f fingerprints) again() fingerprints {
	now := maps.Clone(f)
	for path := range f {
		if !isPipe(path) {
			_, _ = now.read(path) // A missing file has a fingerprint too.
		}
	}
	return now
}

// read checks every server. It returns the faults that leave something older in force.
func (s *Syncer) read() error {
	s.files, s.checked = fingerprints{}, nil
	errs := []error{s.readConfig()}
	policies := map[string]policyFile{"": {}}
	for _, server := range s.servers {
		if server.Fault != "" {
			s.checked = append(s.checked, checkedServer{server: server, fault: errors.New(server.Fault)})
			continue
		}
		server.Policy = cmp.Or(server.Policy, s.opts.Policy)
		policy, seen := policies[server.Policy]
		if !seen {
			policy.File, policy.err = s.readPolicy(server.Policy)
			policies[server.Policy] = policy
		}
		c := s.check(server, policy)
		if c.fault == nil && policy.err != nil && !slices.Contains(errs, policy.err) {
			errs = append(errs, policy.err)
		}
		s.checked = append(s.checked, c)
	}
	return errors.Join(errs...)
}

// check leaves a server that is served, and whose entry is as it was, its last valid
// policy. Nor does it look again for its program, which may be in the middle of a build.
func (s *Syncer) check(server mcpjson.Server, policy policyFile) checkedServer {
	c := newCheckedServer(server, policy.File)
	before := s.applied[server.Name]
	switch unchanged := reflect.DeepEqual(before.server, server); {
	case unchanged && policy.err != nil:
		return before
	case unchanged:
	case server.Command != "":
		err := checkCommand(server)
		c.fault, c.lacksProgram = errors.Join(err, policy.err), err != nil
	default:
		c.fault = errors.Join(addressOf(server).Check(), policy.err)
	}
	return c
}

// readOnce reads a file. What a pipe gave is kept, since it will not give it again.
// Waiting for a new one would hold up every later edit.
func (s *Syncer) readOnce(path string) ([]byte, error) {
	if content, ok := s.piped[path]; ok {
		return content, nil
	}
	if !isPipe(path) {
		return s.files.read(path)
	}
	if s.control != nil {
		return nil, fmt.Errorf("%s is a pipe or a device, which serve reads only at its start", path)
	}
	content, err := readFile(path)
	if err == nil {
		s.piped[path] = content
	}
	return content, err
}

// isPipe is true of what a shell's <(…) names, and of devices.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

func (s *Syncer) readConfig() error {
	if s.opts.Config == "" {
		return nil
	}
	content, err := s.readOnce(s.opts.Config)
	if err != nil {
		return fmt.Errorf("reading the list of servers: %w", err)
	}
	file, err := mcpjson.Parse(s.opts.Config, content, mcpjson.Sources{LookupEnv: s.opts.LookupEnv, ReadFile: s.readOnce, Ask: s.ask})
	if errors.Is(err, mcpjson.ErrNoList) && s.control != nil {
		// A client takes the list away with its last server.
		file.Warnings, err = []string{err.Error()}, nil
	}
	if err != nil {
		return err
	}
	for _, warning := range file.Warnings {
		s.opts.Log.Warn(warning)
	}
	s.servers = file.Servers
	return nil
}

func (s *Syncer) ask(in mcpjson.Input) (string, bool) {
	got, asked := s.answers[in.ID]
	if !asked && s.opts.Ask != nil {
		got.text, got.given = s.opts.Ask(in)
		s.answers[in.ID] = got
	}
	return got.text, got.given
}

func (s *Syncer) readPolicy(path string) (*source.File, error) {
	text, err := s.readOnce(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	return source.Parse(text, source.Options{Name: path, Include: func(included string) ([]byte, error) {
		included = filepath.FromSlash(included)
		if !filepath.IsAbs(included) {
			included = filepath.Join(filepath.Dir(path), included)
		}
		return s.readOnce(included)
	}})
}

func newCheckedServer(server mcpjson.Server, file *source.File) checkedServer {
	if file == nil {
		return checkedServer{server: server}
	}
	c := checkedServer{server: server, policy: client.PolicyPush{PolicySource: client.NewPolicySource(file.Text, file.Includes)}}
	for _, warning := range file.Warnings {
		c.warnings = append(c.warnings, warning.String())
	}
	return c
}

// Watch applies the files whenever they have been saved, until ctx ends. It
// gives report what each edit has changed.
func (s *Syncer) Watch(ctx context.Context, report func(Changes)) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for before := s.files; len(s.files) > 0 || len(s.failed) > 0; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := s.files.again()
		if s.isDue(now) && maps.Equal(now, before) {
			s.reload(ctx, now, report)
		}
		before = now
	}
}

// isDue reports whether a file has changed, or a program that was missing has come.
func (s *Syncer) isDue(now fingerprints) bool {
	hasCome := func(c checkedServer) bool { return c.lacksProgram && checkCommand(c.server) == nil }
	return s.stale || !maps.Equal(now, s.files) || slices.ContainsFunc(s.checked, hasCome)
}

// reload applies the files if what it reads is what has rested. If one has changed
// since, or is newly named, all wait for another round.
func (s *Syncer) reload(ctx context.Context, rested fingerprints, report func(Changes)) {
	servers := s.servers
	readErr := s.read()
	for path, sum := range s.files {
		if rested[path] != sum {
			s.servers, s.stale = servers, true
			return
		}
	}
	s.stale = false
	changes, err := s.apply(ctx)
	if ctx.Err() != nil {
		return
	}
	report(changes)
	if err = errors.Join(readErr, err); err != nil {
		s.opts.Log.ErrorContext(ctx, "an edit was not applied; what it was to replace stays in force", "error", err)
	}
}
