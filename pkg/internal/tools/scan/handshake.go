package scan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/build"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/tools/risk"
)

// The newest revision of each era.
const (
	legacyVersion = "2025-11-25"
	modernVersion = "2026-07-28"
)

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Title   string `json:"title,omitempty"`
	Website string `json:"websiteUrl,omitempty"`
}

type params struct {
	Cursor       string          `json:"cursor,omitempty"`
	Version      string          `json:"protocolVersion,omitempty"`
	Client       *implementation `json:"clientInfo,omitzero"`
	Capabilities *struct{}       `json:"capabilities,omitzero"`
	Meta         *modernMeta     `json:"_meta,omitzero"`
}

// modernMeta stands in for the handshake on every modern request.
type modernMeta struct {
	Version      string          `json:"io.modelcontextprotocol/protocolVersion"`
	Client       *implementation `json:"io.modelcontextprotocol/clientInfo"`
	Capabilities struct{}        `json:"io.modelcontextprotocol/clientCapabilities"`
}

func self() *implementation { return &implementation{Name: "tollgate-scan", Version: build.Version()} }

// greeting is the result of initialize or of server/discover.
type greeting struct {
	Version      string                    `json:"protocolVersion"`
	Versions     []string                  `json:"supportedVersions"`
	Capabilities map[string]jsontext.Value `json:"capabilities"`
	Instructions string                    `json:"instructions"`
	Server       implementation            `json:"serverInfo"`
	Meta         struct {
		Server implementation `json:"io.modelcontextprotocol/serverInfo"`
	} `json:"_meta"`
}

func (g greeting) claimed() risk.Claimed {
	s := cmp.Or(g.Server, g.Meta.Server)
	return risk.Claimed{Name: s.Name, Title: s.Title, Version: s.Version, Website: s.Website}
}

// open tries the legacy handshake first: a modern server refuses it cleanly,
// while some legacy servers hang or exit on any other first request.
func (s *session) open(ctx context.Context) (greeting, error) {
	g, err := call[greeting](ctx, s, mcp.MethodInitialize, params{Version: legacyVersion, Client: self(), Capabilities: &struct{}{}})
	if err == nil {
		s.version = cmp.Or(g.Version, legacyVersion)
		return g, s.notify(ctx, "notifications/initialized")
	}
	if refused, ok := errors.AsType[*refusal](err); !ok || refused.wantsCredentials() {
		return g, err
	}
	s.version, s.id = modernVersion, ""
	g, modernErr := call[greeting](ctx, s, mcp.MethodDiscover, params{})
	if modernErr != nil {
		if refused, ok := errors.AsType[*refusal](modernErr); ok && refused.wantsCredentials() {
			return g, modernErr
		}
		return g, err
	}
	if !slices.Contains(g.Versions, modernVersion) {
		return g, problem.Upstream.Errorf("the server refused the handshake of MCP %s, and does not speak %s", legacyVersion, modernVersion)
	}
	return g, nil
}
