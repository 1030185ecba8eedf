package account

// KeyGrant returns the id of the grant that a key names, if it has a key's form.
func KeyGrant(key string) (id string, ok bool) {
	ids, ok := carriedIDs(key, KeyPrefix, 3)
	return ids[2], ok
}
