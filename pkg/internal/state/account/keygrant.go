package account

// GrantIDOfKey returns the id of the grant that a key names, if it has a key's form.
func GrantIDOfKey(key string) (id string, ok bool) {
	ids, ok := carriedIDs(key, KeyPrefix, 3)
	return ids[2], ok
}
