package account

import "context"

// ServersAndBundles returns a page of a tenant's servers and bundles together, by name.
func (d Directory) ServersAndBundles(ctx context.Context, tenant, after string, limit int) (Page[Server], error) {
	both := d.servers(tenant)
	both.listed = nil
	return both.list(ctx, "", after, limit)
}
