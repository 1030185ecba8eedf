package mcp

import "slices"

// Feature is a capability under which a server lists things.
type Feature string

// The features that have lists.
const (
	Tools     Feature = "tools"
	Prompts   Feature = "prompts"
	Resources Feature = "resources"
)

// Features returns all of them.
func Features() []Feature { return []Feature{Tools, Prompts, Resources} }

// PromiseListChanges returns the response to initialize with listChanged set in each of
// the server's features, and those features. Clients heed no change that was not promised.
func (r *Reply) PromiseListChanges() ([]byte, []Feature) {
	var (
		patches  []patch
		features []Feature
	)
	i := slices.IndexFunc(r.members, func(m member) bool { return m.name == "capabilities" })
	if i < 0 {
		return r.Data, nil
	}
	capabilities := r.members[i].span
	for _, feature := range Features() {
		settings, start := find(r.at(capabilities), string(feature))
		if !isObject(settings) {
			continue
		}
		features, start = append(features, feature), capabilities.start+start
		if !isTrue(settings, "listChanged") {
			patches = append(patches, patch{span{start, start + len(settings)}, withListChanged(settings)})
		}
	}
	return patched(r.Data, patches), features
}

func withListChanged(settings []byte) []byte {
	rest := Without(settings, "listChanged")[1:]
	if !slices.Contains(rest, '"') {
		return []byte(`{"listChanged":true}`)
	}
	return append([]byte(`{"listChanged":true,`), rest...)
}

// ListChanged returns the notification that a feature's list has changed, for the stream of
// m, which is nil for a standalone stream. It returns nil if m has not asked for those.
func (m *Message) ListChanged(feature Feature) []byte {
	notification := []byte(`{"jsonrpc":"2.0","method":"notifications/` + string(feature) + `/list_changed"`)
	if m == nil {
		return append(notification, '}')
	}
	if !isTrue(m.Body, "params", "notifications", string(feature)+"ListChanged") {
		return nil
	}
	return slices.Concat(notification, []byte(`,"params":{"_meta":{"`+SubscriptionKey+`":`), m.ID, []byte("}}}"))
}
