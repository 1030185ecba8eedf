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

// plan is a server whose command and policy have been checked.
type plan struct {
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

// read plans every server that has no fault, and returns the faults of the others.
func (k *Keeper) read() error {
	k.files, k.plans = fingerprints{}, nil
	errs := []error{k.readConfig()}
	policies := map[string]*source.File{}
	for _, s := range k.servers {
		s.Policy = cmp.Or(s.Policy, k.opts.Policy)
		file, seen := policies[s.Policy]
		if !seen && s.Policy != "" {
			var err error
			file, err = k.readPolicy(s.Policy)
			policies[s.Policy], errs = file, append(errs, err)
		}
		if err := check(s); err != nil {
			errs = append(errs, fmt.Errorf("server %s: %w", s.Name, err))
		} else if file != nil || s.Policy == "" {
			k.plans = append(k.plans, newPlan(s, file))
		}
	}
	return errors.Join(errs...)
}

func check(s mcpjson.Server) error {
	if s.Command != "" {
		return commandOf(s).Check()
	}
	return addressOf(s).Check()
}

// readOnce reads a file. What a pipe gave is kept, since it will not give it again.
func (k *Keeper) readOnce(path string) ([]byte, error) {
	if content, ok := k.piped[path]; ok {
		return content, nil
	}
	if !isPipe(path) {
		return k.files.read(path)
	}
	content, err := readFile(path)
	if err == nil {
		k.piped[path] = content
	}
	return content, err
}

// isPipe is true of what a shell's <(…) names, and of devices.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

func (k *Keeper) readConfig() error {
	if k.opts.Config == "" {
		return nil
	}
	content, err := k.readOnce(k.opts.Config)
	if err != nil {
		return fmt.Errorf("reading the list of servers: %w", err)
	}
	file, err := mcpjson.Parse(k.opts.Config, content, k.opts.LookupEnv)
	if err != nil {
		return err
	}
	for _, warning := range file.Warnings {
		k.opts.Log.Warn(warning)
	}
	k.servers = file.Servers
	return nil
}

func (k *Keeper) readPolicy(path string) (*source.File, error) {
	text, err := k.readOnce(path)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	return source.Parse(text, source.Options{Name: path, Include: func(included string) ([]byte, error) {
		if included = filepath.FromSlash(included); !filepath.IsAbs(included) {
			included = filepath.Join(filepath.Dir(path), included)
		}
		return k.readOnce(included)
	}})
}

func newPlan(s mcpjson.Server, file *source.File) plan {
	if file == nil {
		return plan{server: s}
	}
	p := plan{server: s, policy: client.PolicyPush{PolicySource: client.NewPolicySource(file.Text, file.Includes)}}
	for _, warning := range file.Warnings {
		p.warnings = append(p.warnings, warning.String())
	}
	return p
}

// Watch applies the files whenever they have been saved, until ctx ends. It
// gives added each grant that is new to this run.
func (k *Keeper) Watch(ctx context.Context, added func(client.GrantKey)) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for before := k.files; len(k.files) > 0; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := k.files.again()
		if (k.stale || !maps.Equal(now, k.files)) && maps.Equal(now, before) {
			k.reload(ctx, now, added)
		}
		before = now
	}
}

// reload applies the files if what it reads is what has rested. If one has changed
// since, or is newly named, all wait for another round.
func (k *Keeper) reload(ctx context.Context, rested fingerprints, added func(client.GrantKey)) {
	servers := k.servers
	readErr := k.read()
	for path, sum := range k.files {
		if rested[path] != sum {
			k.servers, k.stale = servers, true
			return
		}
	}
	k.stale = false
	grants, err := k.apply(ctx)
	for _, grant := range grants {
		added(grant)
	}
	if err = errors.Join(readErr, err); err != nil && ctx.Err() == nil {
		k.opts.Log.ErrorContext(ctx, "an edit was not applied; what it was to replace stays in force", "error", err)
	}
}
