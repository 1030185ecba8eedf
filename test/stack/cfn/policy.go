package cfn

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Policy is all that a role allows.
type Policy []Statement

// Statement is one statement of an IAM policy.
type Statement struct {
	Effect    string                         `yaml:"Effect"`
	Action    Patterns                       `yaml:"Action"`
	Resource  Patterns                       `yaml:"Resource"`
	Condition map[string]map[string]Patterns `yaml:"Condition"`
}

// Patterns are IAM patterns, written as one string or a list.
type Patterns []string

// UnmarshalYAML takes either form.
func (p *Patterns) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*p = Patterns{node.Value}
		return nil
	}
	return node.Decode((*[]string)(p))
}

func (p Patterns) match(value string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool { return like(pattern, value) })
}

// like matches as IAM does: * is any text, slashes included.
func like(pattern, value string) bool {
	literal, rest, wild := strings.Cut(pattern, "*")
	value, ok := strings.CutPrefix(value, literal)
	if !ok || !wild {
		return ok && value == ""
	}
	for i := range len(value) + 1 {
		if like(rest, value[i:]) {
			return true
		}
	}
	return false
}

func (s Statement) leadingKeys() Patterns {
	return s.Condition["ForAllValues:StringLike"]["dynamodb:LeadingKeys"]
}

// Allows reports whether one statement covers an action on a resource and, for
// DynamoDB, every partition that the call touches.
func (p Policy) Allows(action, resource string, partitions ...string) bool {
	return slices.ContainsFunc(p, func(s Statement) bool {
		outside := func(key string) bool { return s.Condition != nil && !s.leadingKeys().match(key) }
		return s.Action.match(action) && s.Resource.match(resource) && !slices.ContainsFunc(partitions, outside)
	})
}

// Permission is one action on one pattern of resources and, for DynamoDB, of
// partitions.
type Permission struct{ Action, Resource, Partition string }

// Permissions takes the policy apart.
func (p Policy) Permissions() []Permission {
	var all []Permission
	for _, s := range p {
		partitions := s.leadingKeys()
		if partitions == nil {
			partitions = Patterns{"*"}
		}
		for _, action := range s.Action {
			for _, resource := range s.Resource {
				for _, partition := range partitions {
					all = append(all, Permission{action, resource, partition})
				}
			}
		}
	}
	return all
}

// NeededBy reports whether a call rests on the permission.
func (p Permission) NeededBy(action, resource string, partitions ...string) bool {
	within := func(partition string) bool { return like(p.Partition, partition) }
	return action == p.Action && like(p.Resource, resource) && (len(partitions) == 0 || slices.ContainsFunc(partitions, within))
}

var plainAction = regexp.MustCompile(`^[a-z0-9]+:[A-Za-z]+$`)

// policy reads a role. It refuses what Allows would judge wrongly, and what
// grants more than it names.
func (d *Deployment) policy(id string) (Policy, error) {
	role, err := Properties[struct {
		Managed  []string `yaml:"ManagedPolicyArns"`
		Policies []struct {
			Document struct {
				Statement Policy `yaml:"Statement"`
			} `yaml:"PolicyDocument"`
		} `yaml:"Policies"`
	}](d, id)
	if err != nil {
		return nil, err
	}
	if len(role.Managed) > 0 {
		return nil, fmt.Errorf("%s has managed policies, which grant more than the function needs", id)
	}
	var policy Policy
	for _, inline := range role.Policies {
		policy = append(policy, inline.Document.Statement...)
	}
	for _, s := range policy {
		switch {
		case s.Effect != "Allow" || len(s.Action) == 0 || len(s.Resource) == 0:
			return nil, fmt.Errorf("%s: the stand-in knows only Allow with Action and Resource", id)
		case s.Condition != nil && (len(s.Condition) != 1 || len(s.Condition["ForAllValues:StringLike"]) != 1 || s.leadingKeys() == nil):
			return nil, fmt.Errorf("%s: the stand-in knows no condition but dynamodb:LeadingKeys", id)
		case slices.Contains(s.Resource, "*") || slices.ContainsFunc(s.Action, func(a string) bool { return !plainAction.MatchString(a) }):
			return nil, fmt.Errorf("%s grants a wildcard: %v on %v", id, s.Action, s.Resource)
		}
	}
	return policy, nil
}
