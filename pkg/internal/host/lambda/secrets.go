package lambda

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/awsenv"
)

// secretAge is how long an instance goes on using a secret that was replaced.
const secretAge = time.Minute

// Secrets reads the secrets that the environment names.
type Secrets struct {
	Getenv func(string) string
	Now    func() time.Time

	mu   sync.Mutex
	held map[string]heldSecret
}

type heldSecret struct {
	value string
	read  time.Time
}

// Value returns the secret whose ARN is in variable, or "" if that is not set.
func (s *Secrets) Value(ctx context.Context, variable string) (string, error) {
	if s.Getenv(variable) == "" {
		return "", nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if held, ok := s.held[variable]; ok && s.Now().Sub(held.read) < secretAge {
		return held.value, nil
	}
	secret, err := awsenv.NewSecret(s.Getenv, variable)
	if err != nil {
		return "", err
	}
	value, err := secret.Load(ctx)
	if err != nil {
		return "", err
	}
	if s.held == nil {
		s.held = map[string]heldSecret{}
	}
	s.held[variable] = heldSecret{value: strings.TrimSpace(string(value)), read: s.Now()}
	return s.held[variable].value, nil
}
