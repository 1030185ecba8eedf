package client

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Policy is one version of a named policy of a server or bundle.
type Policy struct {
	ID      string    `json:"id" doc:"The same in all versions"`
	Server  string    `json:"server"`
	Name    string    `json:"name"`
	Version int       `json:"version"`
	Hash    string    `json:"hash" doc:"The SHA-256 of the canonical JSON"`
	By      string    `json:"by"`
	At      time.Time `json:"at"`
	// Restores is the version that a rollback copied.
	Restores int `json:"restores,omitempty" doc:"The version that a rollback copied"`
	// Bundle is set when Server names one. At most one of its policies is InForce.
	Bundle  bool `json:"bundle,omitempty" doc:"Set when server names a bundle"`
	InForce bool `json:"inForce,omitempty" doc:"Only for a bundle: its calls have to pass this version of this policy"`
	// Damaged is set only by CheckedPolicies.
	Damaged bool `json:"damaged,omitempty" doc:"In a list with check: its stored JSON or text is missing or altered"`
}

// PolicyDetail is a version with its content.
type PolicyDetail struct {
	Policy
	Text     string          `json:"text" doc:"The file as its author wrote it"`
	Document json.RawMessage `json:"document" doc:"The canonical JSON, with includes folded in"`
}

// PolicySource is a policy as people write it.
type PolicySource struct {
	Text     string            `json:"text" doc:"JSON or YAML"`
	Includes map[string]string `json:"includes,omitempty" doc:"Each included file, by its path from the policy's folder"`
}

// NewPolicySource returns the source of a policy file's text and of the files
// that it includes, by path, as source.File holds them.
func NewPolicySource(text []byte, includes map[string][]byte) PolicySource {
	in := PolicySource{Text: string(text), Includes: map[string]string{}}
	for name, included := range includes {
		in.Includes[name] = string(included)
	}
	return in
}

// PolicyPush makes a source the live version.
type PolicyPush struct {
	PolicySource
	Base *int `json:"base,omitempty" minimum:"0" doc:"The version that was edited, or 0 for a new policy. If another is live, the answer is 409"`
	// BaseID tells the policy that was edited from a later one of its name, whose versions start again at 1.
	BaseID string `json:"baseId,omitempty" doc:"The id of the policy that was edited. If it has been removed, the answer is 409, even if another has its name and version"`
}

// PolicyRollback makes a copy of an earlier version the live one.
type PolicyRollback struct {
	Version int    `json:"version,omitempty" minimum:"0" doc:"By default, the one before the live version"`
	Base    *int   `json:"base,omitempty" minimum:"1" doc:"The version believed to be live. If another is, the answer is 409"`
	BaseID  string `json:"baseId,omitempty" doc:"The id of the policy. If another has its name now, the answer is 409"`
}

// PolicyRemoval says when a policy may be removed. Its zero value removes any version that no grant, bundle or access rule uses.
type PolicyRemoval struct {
	Force  bool   `query:"force" doc:"Deletes it though grants, bundles or access rules use it; the calls that it judged are then refused"`
	Base   int    `query:"base" minimum:"0" doc:"The version believed to be live. If another is, the answer is 409"`
	BaseID string `query:"baseId" doc:"The id of the policy. If another has its name now, the answer is 409"`
}

// PushedPolicy is the live version after a push or a rollback.
type PushedPolicy struct {
	Policy
	Changed  bool            `json:"changed" doc:"False if the live version had this content already"`
	Mended   bool            `json:"mended,omitempty" doc:"True if the stored copy of this content was damaged, and is whole again"`
	Replaced *Policy         `json:"replaced,omitempty"`
	Warnings []PolicyWarning `json:"warnings" nullable:"false"`
}

// PolicyWarning is something valid that is unlikely to be meant.
type PolicyWarning struct {
	File    string `json:"file,omitempty" doc:"The included file, if it is not about the policy's own text"`
	Line    int    `json:"line" doc:"0 for a warning about the policy in a bundle, such as a rule that names no alias"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

// PushPolicy creates a policy or adds a version. An invalid one changes nothing,
// and the Problem's Errors hold every mistake.
func (c *Client) PushPolicy(ctx context.Context, server, name string, in PolicyPush) (PushedPolicy, error) {
	return send[PushedPolicy](ctx, c, http.MethodPut, path("servers", server, "policies", name), in)
}

// Policies lists a server's live policies, by name.
func (c *Client) Policies(ctx context.Context, server string) iter.Seq2[Policy, error] {
	return list[Policy](ctx, c, path("servers", server, "policies"), nil)
}

// CheckedPolicies is Policies that also reads each one's stored content, and sets Damaged.
// An older deployment refuses it; see CannotCheck.
func (c *Client) CheckedPolicies(ctx context.Context, server string) iter.Seq2[Policy, error] {
	return list[Policy](ctx, c, path("servers", server, "policies"), url.Values{"check": flag(true)})
}

// CannotCheck reports whether an error of CheckedPolicies means that the deployment is
// too old for it.
func CannotCheck(err error) bool {
	p, refused := errors.AsType[*Problem](err)
	return refused && p.Status == http.StatusUnprocessableEntity && len(p.Errors) == 1 && p.Errors[0].Field == "check"
}

// Policy returns a version of a policy; 0 is the live one.
func (c *Client) Policy(ctx context.Context, server, name string, version int) (PolicyDetail, error) {
	return call[PolicyDetail](ctx, c, http.MethodGet, withQuery(path("servers", server, "policies", name), url.Values{"version": {strconv.Itoa(version)}}))
}

// PolicyHistory lists a policy's versions, the newest first.
func (c *Client) PolicyHistory(ctx context.Context, server, name string) iter.Seq2[Policy, error] {
	return list[Policy](ctx, c, path("servers", server, "policies", name, "versions"), nil)
}

// RollbackPolicy adds a version with the content of an earlier one.
func (c *Client) RollbackPolicy(ctx context.Context, server, name string, in PolicyRollback) (PushedPolicy, error) {
	return send[PushedPolicy](ctx, c, http.MethodPost, path("servers", server, "policies", name, "rollback"), in)
}

// DeletePolicy removes a policy and its history. If grants, bundles or access rules use it, that
// takes force, and the calls that it judged are then refused.
func (c *Client) DeletePolicy(ctx context.Context, server, name string, force bool) error {
	return c.RemovePolicy(ctx, server, name, PolicyRemoval{Force: force})
}

// RemovePolicy is DeletePolicy that can insist on the version which the caller has seen.
func (c *Client) RemovePolicy(ctx context.Context, server, name string, in PolicyRemoval) error {
	query := url.Values{"force": flag(in.Force), "baseId": {in.BaseID}}
	if in.Base != 0 {
		query.Set("base", strconv.Itoa(in.Base))
	}
	return remove(ctx, c, withQuery(path("servers", server, "policies", name), query))
}
