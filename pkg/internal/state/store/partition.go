package store

import "strconv"

// Partition names are also the units of access on AWS: the gateway's role may
// write only a tenant's state, values, records and counters. Backends that need
// partitions for the last two name them TENANT#record#N and TENANT#count#NAME.

// System is the partition of what is looked up without a tenant.
const System = "system"

// Config is the partition of what a tenant's administrators set.
func Config(tenant string) string { return tenant + "#config" }

// State is the partition of the documents that calls change.
func State(tenant string) string { return tenant + "#state" }

// Trail is the partition of a tenant's administrative changes.
func Trail(tenant string) string { return tenant + "#trail" }

// Billing is the partition of a tenant's account, ledger and totals.
func Billing(tenant string) string { return tenant + "#billing" }

// Shards is the number of partitions that a tenant's records are spread over,
// and likewise the argument values kept beside them.
const Shards = 8

// Shard returns the shard of a record's id.
func Shard(id string) int {
	var sum int
	for _, c := range []byte(id) {
		sum += int(c)
	}
	return sum % Shards
}

// Values is one of the partitions of a tenant's recorded argument values.
func Values(tenant string, shard int) string { return tenant + "#values#" + strconv.Itoa(shard) }
