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
}

// fingerprints holds the hash of each file that was read or was missing. Content
// is compared, and by polling, because editors, links and mounted volumes change
// files in ways that times and notifications miss.
type fingerprints map[string][sha256.Size]byte

func (f fingerprints) read(path string) ([]byte, error) {
	content, err := readFile(path)
	f[path] = sha256.Sum256(content)
	return content, err
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxFileBytes))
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

// read keeps every server that has no fault, and returns the faults of the others.
func (s *Syncer) read() error {
	s.files, s.checked = fingerprints{}, nil
	errs := []error{s.readConfig()}
	policies := map[string]*source.File{}
	for _, server := range s.servers {
		server.Policy = cmp.Or(server.Policy, s.opts.Policy)
		file, seen := policies[server.Policy]
		if !seen && server.Policy != "" {
			var err error
			file, err = s.readPolicy(server.Policy)
			policies[server.Policy], errs = file, append(errs, err)
		}
		if err := check(server); err != nil {
			errs = append(errs, fmt.Errorf("server %s: %w", server.Name, err))
		} else if file != nil || server.Policy == "" {
			s.checked = append(s.checked, newCheckedServer(server, file))
		}
	}
	return errors.Join(errs...)
}

func check(server mcpjson.Server) error {
	if server.Command != "" {
		return commandOf(server).Check()
	}
	return addressOf(server).Check()
}

// readOnce reads a file. What a pipe gave is kept, since it will not give it again.
func (s *Syncer) readOnce(path string) ([]byte, error) {
	if content, ok := s.piped[path]; ok {
		return content, nil
	}
	if !isPipe(path) {
		return s.files.read(path)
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
	file, err := mcpjson.Parse(s.opts.Config, content, s.opts.LookupEnv)
	if err != nil {
		return err
	}
	for _, warning := range file.Warnings {
		s.opts.Log.Warn(warning)
	}
	s.servers = file.Servers
	return nil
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
// gives added each grant that is new to this run.
func (s *Syncer) Watch(ctx context.Context, added func(client.GrantKey)) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for before := s.files; len(s.files) > 0; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := s.files.again()
		if (s.stale || !maps.Equal(now, s.files)) && maps.Equal(now, before) {
			s.reload(ctx, now, added)
		}
		before = now
	}
}

// reload applies the files if what it reads is what has rested. If one has changed
// since, or is newly named, all wait for another round.
func (s *Syncer) reload(ctx context.Context, rested fingerprints, added func(client.GrantKey)) {
	servers := s.servers
	readErr := s.read()
	for path, sum := range s.files {
		if rested[path] != sum {
			s.servers, s.stale = servers, true
			return
		}
	}
	s.stale = false
	grants, err := s.apply(ctx)
	for _, grant := range grants {
		added(grant)
	}
	if err = errors.Join(readErr, err); err != nil && ctx.Err() == nil {
		s.opts.Log.ErrorContext(ctx, "an edit was not applied; what it was to replace stays in force", "error", err)
	}
}
