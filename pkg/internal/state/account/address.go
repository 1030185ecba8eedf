package account

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
)

// Address is how a server is reached. The URL is sealed with the headers,
// because many servers take their key in the path or the query.
type Address struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
}

func addressPurpose(tenant, server string) string { return "address/" + tenant + "/" + server }

// SetAddress seals address into the server.
func (s *Server) SetAddress(ctx context.Context, ring *secret.Ring, tenant string, address Address) error {
	u, err := url.Parse(address.URL)
	if err != nil {
		return fmt.Errorf("the address of server %s is not a URL", s.Name)
	}
	value, err := json.Marshal(address)
	if err != nil {
		return fmt.Errorf("the address of server %s is not valid text", s.Name)
	}
	if s.Address, err = ring.Seal(ctx, addressPurpose(tenant, s.ID), value); err != nil {
		return fmt.Errorf("sealing the address of server %s: %w", s.Name, err)
	}
	s.Origin, s.HeaderNames = web.Origin(u), slices.Sorted(maps.Keys(address.Headers))
	return nil
}

// OpenAddress returns what SetAddress sealed.
func (s *Server) OpenAddress(ctx context.Context, ring *secret.Ring, tenant string) (Address, error) {
	var address Address
	value, err := ring.Open(ctx, addressPurpose(tenant, s.ID), s.Address)
	if err == nil {
		err = json.Unmarshal(value, &address)
	}
	if err != nil {
		return Address{}, fmt.Errorf("opening the address of server %s: %w", s.Name, err)
	}
	return address, nil
}
