package control

import (
	"context"
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// RecordNames are the parts of a RecordQuery that name something.
type RecordNames struct {
	Server string `query:"server"`
	Bundle string `query:"bundle"`
	Grant  string `query:"grant"`
	Person string `query:"person"`
	Tool   string `query:"tool"`
	Found  string `query:"found"`
}

// CheckRecordFilter says which names stand for nothing. A server, bundle or grant
// that was removed is known by its records, as far back as one search reads.
func (s *Service) CheckRecordFilter(ctx context.Context, who Caller, in RecordNames) (client.FilterCheck, error) {
	return checkAndRead(ctx, s, who, account.Viewer, func() (client.FilterCheck, error) {
		check := client.FilterCheck{Unknown: []client.ProblemDetail{}}
		for _, part := range []filterPart{
			{"server", in.Server, audit.Filter{Server: in.Server}, s.hasServer, "there is no server %s, and no %s names one"},
			{"bundle", in.Bundle, audit.Filter{Bundle: in.Bundle}, s.hasBundle, "there is no bundle %s, and no %s names one"},
			{"grant", in.Grant, audit.Filter{Grant: in.Grant}, s.hasGrant, "there is no grant %s, and no %s names one"},
			{"person", foldPerson(in.Person), audit.Filter{Person: foldPerson(in.Person)}, s.hasPerson, "there is no person %s, and no %s names one"},
			{"tool", in.Tool, audit.Filter{Tool: in.Tool}, nil, "the tool %s is in no %s"},
			{"found", in.Found, audit.Filter{Found: in.Found}, isFindName, "there is no detector %s, and no %s has a find of a pattern with that name" + adviseFindName(in.Found)},
		} {
			message, err := s.unknownName(ctx, who.tenant.ID, part)
			if err != nil {
				return check, err
			}
			if message != "" {
				check.Unknown = append(check.Unknown, client.ProblemDetail{Field: part.field, Message: message})
			}
		}
		return check, nil
	})
}

type filterPart struct {
	field, name string
	filter      audit.Filter
	// exists is nil for what only records name.
	exists func(ctx context.Context, tenant, name string) (bool, error)
	// unknown is a format for the quoted name and for the records that were searched.
	unknown string
}

// unknownName returns "" for a name that is known.
func (s *Service) unknownName(ctx context.Context, tenant string, part filterPart) (string, error) {
	if part.name == "" {
		return "", nil
	}
	if part.exists != nil {
		if found, err := part.exists(ctx, tenant, part.name); err != nil || found {
			return "", err
		}
	}
	page, err := audit.Search(ctx, s.recordSource(), audit.Query{Tenant: tenant, Filter: part.filter, Limit: 1})
	if err != nil || len(page.Records) > 0 {
		return "", err
	}
	searched := "record"
	if page.Next != "" {
		searched = "recent record"
	}
	return fmt.Sprintf(part.unknown, account.Quoted(part.name), searched), nil
}

// existence reads the error of a look-up. What cannot be a name does not exist.
func existence[T any](_ T, err error) (bool, error) {
	if problem.NotFound.Is(err) || problem.Invalid.Is(err) {
		return false, nil
	}
	return err == nil, err
}

func (s *Service) hasServer(ctx context.Context, tenant, name string) (bool, error) {
	return existence(s.dir.ServerOrBundle(ctx, tenant, name))
}

func (s *Service) hasBundle(ctx context.Context, tenant, name string) (bool, error) {
	return existence(s.dir.Bundle(ctx, tenant, name))
}

func (s *Service) hasPerson(ctx context.Context, tenant, typed string) (bool, error) {
	return existence(s.personAt(ctx, tenant, "person", typed))
}

// hasGrant takes an id, a label, SERVER/LABEL or BUNDLE/LABEL.
func (s *Service) hasGrant(ctx context.Context, tenant, name string) (bool, error) {
	if found, err := existence(s.dir.Grant(ctx, tenant, name)); err != nil || found {
		return found, err
	}
	serverName, label, _ := strings.Cut(name, "/")
	server, err := s.dir.ServerOrBundle(ctx, tenant, serverName)
	if _, err := existence(server, err); err != nil {
		return false, err
	}
	for grant, err := range s.dir.AllGrants(ctx, tenant, "") {
		if err != nil || grant.Label == name || grant.Server == server.ID && grant.Label == label {
			return err == nil, err
		}
	}
	return false, nil
}
