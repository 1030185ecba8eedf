package trial

import (
	"cmp"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const (
	defaultLabel = "agent"
	// foreignMarkTime is how long a given mark lasts if none of the policies sets it.
	foreignMarkTime = time.Hour
)

// Given is what someone supposes about a call, as they typed it.
type Given struct {
	// Label is by default the Person, as for a grant made by signing in, or else "agent".
	Label, Person string
	Groups        []string
	// Marked holds the marks that have just been set: NAME, or NAME=VALUE[,VALUE] for one with per.
	Marked []string
}

// Scene returns the scene of a call that meets these policies at now, with its counts empty.
// Its error is a problem.Field.
func (g Given) Scene(now time.Time, policies ...*policy.Policy) (*Scene, error) {
	identity, err := g.identity()
	if err != nil {
		return nil, err
	}
	s := newScene(now)
	s.identity, s.caller = identity, policy.Caller{Person: identity.Person}
	var read []policy.MarkUse
	lasts := map[string]time.Duration{}
	for _, p := range policies {
		for _, use := range p.MarkUses() {
			lasts[use.Name] = max(lasts[use.Name], use.For)
			if use.Reads {
				read = append(read, use)
			}
		}
	}
	for _, text := range g.Marked {
		marks, err := parseMarked(text, read)
		if err != nil {
			return nil, err
		}
		for _, mark := range marks {
			mark.For = cmp.Or(lasts[mark.Name], foreignMarkTime)
			s.suppose(mark)
		}
	}
	return s, nil
}

// identity spells the caller as the store would.
func (g Given) identity() (policy.Identity, error) {
	person := strings.ToLower(strings.TrimSpace(g.Person))
	id := policy.Identity{Label: cmp.Or(strings.TrimSpace(g.Label), person, defaultLabel), Person: person}
	if address, err := mail.ParseAddress(person); person != "" && (err != nil || address.Address != person) {
		return id, problem.Field("person", "the person must be an e-mail address such as name@example.com, not %s", tree.Quote(g.Person))
	}
	for _, group := range g.Groups {
		group = strings.TrimSpace(group)
		switch {
		case person == "":
			return id, problem.Field("groups", "only a person has groups, so give the person too")
		case group == "":
			return id, problem.Field("groups", "a group's name is empty")
		// A directory's name for a group, such as CN=sre,OU=teams, has commas.
		case strings.Contains(group, ",") && !strings.Contains(group, "="):
			return id, problem.Field("groups", "%s looks like several groups; give them one by one", tree.Quote(group))
		}
		id.Groups = append(id.Groups, group)
	}
	return id, nil
}

// parseMarked returns the mark in each scope in which it is read with as many values.
func parseMarked(text string, read []policy.MarkUse) (marks []policy.Mark, err error) {
	name, joined, hasValues := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	var names []string
	wanted := -1
	for _, use := range read {
		if names = append(names, use.Name); use.Name != rules.Loose(name) {
			continue
		}
		var values []string
		if hasValues && use.Values == 1 {
			values = []string{joined} // A single value may have commas.
		} else if hasValues {
			values = strings.Split(joined, ",")
		}
		if wanted = use.Values; len(values) != wanted {
			continue
		}
		key, spelling, ok := policy.MarkFor(use.Name, use.Scope, values...)
		if !ok {
			return nil, problem.Field("marked", "the mark %q cannot be set for %s", use.Name, tree.Quote(joined))
		}
		marks = append(marks, policy.Mark{MarkKey: key, Spelling: spelling})
	}
	slices.Sort(names)
	switch {
	case len(marks) > 0:
		return marks, nil
	case len(names) == 0:
		return nil, problem.Field("marked", "no condition reads the mark %s, or any other", tree.Quote(name))
	case wanted < 0:
		return nil, problem.Field("marked", "no condition reads the mark %s%s", tree.Quote(name), tree.Choices(name, slices.Compact(names)))
	case wanted == 0:
		return nil, problem.Field("marked", `the mark %s is read without "per", so give its name alone`, tree.Quote(name))
	default:
		return nil, problem.Field("marked", `the mark %s is read with "per", so give it as %s=VALUE%s`, tree.Quote(name), name, strings.Repeat(",VALUE", wanted-1))
	}
}
