package awsenv

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
)

// Secret is one secret in Secrets Manager. It caches nothing.
type Secret struct {
	client *secretsmanager.Client
	id     string
}

// NewSecret returns the secret whose name or ARN is in the given variable.
// It sends nothing yet.
func NewSecret(getenv func(string) string, variable string) (*Secret, error) {
	cfg, err := Config(getenv, "SECRETS_MANAGER")
	if err := errors.Join(require(getenv, variable), err); err != nil {
		return nil, err
	}
	return &Secret{client: secretsmanager.NewFromConfig(cfg), id: getenv(variable)}, nil
}

// Load returns the secret's current value.
func (s *Secret) Load(ctx context.Context) ([]byte, error) {
	out, err := s.client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &s.id})
	if err != nil {
		return nil, fmt.Errorf("reading the secret %s: %w", s.id, err)
	}
	if len(out.SecretBinary) > 0 {
		return out.SecretBinary, nil
	}
	return []byte(aws.ToString(out.SecretString)), nil
}

// Save makes value the current one. Secrets Manager has no compare-and-swap:
// of two that save at once, the later wins.
func (s *Secret) Save(ctx context.Context, value []byte) error {
	input := &secretsmanager.PutSecretValueInput{SecretId: &s.id, SecretBinary: value}
	// Text stays readable in AWS's console.
	if utf8.Valid(value) {
		input.SecretBinary, input.SecretString = nil, aws.String(string(value))
	}
	if _, err := s.client.PutSecretValue(ctx, input); err != nil {
		return fmt.Errorf("saving the secret %s: %w", s.id, err)
	}
	return nil
}
