package billing

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/internal/billing/archive"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// manifest describes a sealed period, with all that is needed to price it again.
type manifest struct {
	Format int       `json:"format"`
	Tenant string    `json:"tenant"`
	From   time.Time `json:"from"`
	// Previous is the key of the manifest of the period sealed before.
	Previous string         `json:"previous,omitzero"`
	Tariff   tariff         `json:"tariff"`
	Parts    []archive.Part `json:"parts"`
	Totals   Totals         `json:"totals"`
	// ByBundle has the totals of the period's first maxBundles bundles, by name.
	ByBundle map[string]Totals `json:"byBundle,omitempty"`
}

func (m *manifest) count(call metered) {
	m.Totals.count(call)
	if own, known := m.ByBundle[call.Bundle]; known || call.Bundle != "" && len(m.ByBundle) < maxBundles {
		own.count(call)
		m.ByBundle[call.Bundle] = own
	}
}

// trim leaves all bundles together the grants, people and tools of ten, since a manifest that is too
// large to read would stop the ledger for good.
func (m *manifest) trim() {
	m.Totals.trim(1)
	shares := (len(m.ByBundle) + 9) / 10
	for _, own := range m.ByBundle {
		own.Servers.trim(maxServers, 1)
		own.Grants.trim(maxGrants/shares, 1)
		own.People.trim(maxPeople/shares, 1)
		own.Tools.trim(maxTools/shares, 1)
		own.Found.trim(1)
	}
}

func (m *manifest) onlyPart() string {
	if len(m.Parts) != 1 {
		return ""
	}
	return m.Parts[0].Key
}

func (b Service) archive() archive.Archive { return archive.Archive{Blobs: b.Store.Blobs} }

func (b Service) putManifest(ctx context.Context, m manifest) (string, error) {
	content, err := json.Marshal(m, json.Deterministic(true))
	if err != nil {
		return "", err
	}
	return b.archive().PutManifest(ctx, m.Tenant, m.From, content)
}

func (b Service) readManifest(ctx context.Context, key string) (manifest, error) {
	content, err := b.archive().Manifest(ctx, key)
	if err != nil {
		return manifest{}, err
	}
	var m manifest
	err = json.Unmarshal(content, &m)
	if m.Format > store.Format {
		err = fmt.Errorf("blob %s: %w", key, store.ErrNewerFormat)
	}
	return m, err
}
