package signin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
)

// Cookie is a sealed value that a browser keeps for the console.
type Cookie struct {
	Value   secret.Box
	Expires time.Time
}

// expiring is the content of a Cookie.
type expiring[T any] struct {
	Value   T         `json:"value"`
	Expires time.Time `json:"expires"`
}

func sealCookie[T any](ctx context.Context, s *Service, purpose string, value T, expires time.Time) (Cookie, error) {
	content, err := json.Marshal(expiring[T]{value, expires})
	if err != nil {
		return Cookie{}, fmt.Errorf("encoding a cookie: %w", err)
	}
	box, err := s.deployment.Ring.Seal(ctx, purpose, content)
	return Cookie{Value: box, Expires: expires}, err
}

func openCookie[T any](ctx context.Context, s *Service, purpose string, box secret.Box) (opened expiring[T], err error) {
	content, err := s.deployment.Ring.Open(ctx, purpose, box)
	if err == nil {
		err = json.Unmarshal(content, &opened)
	}
	if errors.Is(err, secret.ErrForged) || err == nil && !s.control.Now().Before(opened.Expires) {
		err = errSignedOut()
	}
	return opened, err
}
