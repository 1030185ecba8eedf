package client

import (
	"context"
	"iter"
	"net/http"
	"time"
)

// Member is a person or program that administers a tenant.
type Member struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Role      string    `json:"role" enum:"viewer,approver,policy_manager,admin"`
	Email     string    `json:"email,omitempty"`
	Created   time.Time `json:"created"`
	Rotations int       `json:"rotations,omitempty" doc:"Grows each time the token is replaced"`
}

// NewMember asks for a member.
type NewMember struct {
	Name  string `json:"name"`
	Role  string `json:"role" doc:"viewer, approver, policy_manager or admin"`
	Email string `json:"email,omitempty" doc:"The address with which the member may sign in to the console"`
}

// MemberChange sets the fields that are not nil.
type MemberChange struct {
	Role  *string `json:"role,omitempty"`
	Email *string `json:"email,omitempty" doc:"Empty removes it"`
}

// MemberToken is a member with a new token.
type MemberToken struct {
	Member
	Token string `json:"token" doc:"Shown only this once"`
}

// AddMember makes a member.
func (c *Client) AddMember(ctx context.Context, member NewMember) (MemberToken, error) {
	return send[MemberToken](ctx, c, http.MethodPost, path("members"), member)
}

// Members lists the tenant's members by name.
func (c *Client) Members(ctx context.Context) iter.Seq2[Member, error] {
	return list[Member](ctx, c, path("members"), nil)
}

// UpdateMember changes the member with this name.
func (c *Client) UpdateMember(ctx context.Context, name string, change MemberChange) (Member, error) {
	return send[Member](ctx, c, http.MethodPatch, path("members", name), change)
}

// RotateMember gives a member a new token and ends the old one.
func (c *Client) RotateMember(ctx context.Context, name string) (MemberToken, error) {
	return call[MemberToken](ctx, c, http.MethodPost, path("members", name, "rotate"))
}

// RemoveMember ends a member's access from the next request on.
func (c *Client) RemoveMember(ctx context.Context, name string) error {
	return remove(ctx, c, path("members", name))
}
