// Package hosted wires the core of a deployment on Lambda, from the variables
// that template.yaml sets. It contacts nothing: the first request does.
package hosted

import (
	"log/slog"
	"os"

	"github.com/tollgate-mcp/tollgate/pkg/internal/awsenv"
	"github.com/tollgate-mcp/tollgate/pkg/internal/build"
	"github.com/tollgate-mcp/tollgate/pkg/internal/core"
)

// Core returns the core on DynamoDB, S3 and Secrets Manager.
func Core(getenv func(string) string) (*core.Core, error) {
	now := build.Clock(getenv)
	backend, err := awsenv.Backend(getenv, now)
	if err != nil {
		return nil, err
	}
	vault, err := awsenv.NewSecret(getenv, "TOLLGATE_ROOT_SECRET")
	if err != nil {
		return nil, err
	}
	return core.New(core.Platform{Store: backend, Vault: vault, Now: now, Log: slog.New(slog.NewJSONHandler(os.Stdout, nil))}, getenv)
}
